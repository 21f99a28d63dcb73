package pooledmysql

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A poolKey is a DSN key of ours.
type poolKey struct {
	name  string
	parse func(value string) (Option, error)
}

var poolKeys = []poolKey{
	newKey("poolMax", parseCount, WithMax),
	newKey("poolMin", parseCount, WithMin),
	newKey("poolIdleTTL", parseDuration, WithIdleTTL),
	newKey("poolMaxLifetime", parseDuration, WithMaxLifetime),
	newKey("poolAcquireTimeout", parseDuration, WithAcquireTimeout),
	newKey("poolStallTimeout", parseDuration, WithStallTimeout),
	newKey("poolMaxWaiters", parseCount, WithMaxWaiters),
	newKey("poolStmtCache", parseCount, WithStmtCache),
	newKey("poolKill", parseBool, WithKill),
	newKey("poolName", parseName, WithName),
	newKey("poolLeakWarn", parseDuration, WithLeakWarn),
	newKey("poolBudget", parseName, func(name string) Option { return func(s *settings) { s.budgetName = name } }),
	newKey("poolBudgetMax", parseCount, func(n int) Option { return func(s *settings) { s.budgetMax = &n } }),
}

func newKey[T any](name string, parse func(string) (T, error), option func(T) Option) poolKey {
	return poolKey{name, func(value string) (Option, error) {
		v, err := parse(strings.TrimSpace(value))
		if err != nil {
			return nil, fmt.Errorf("pooledmysql: %s %w", name, err)
		}
		return option(v), nil
	}}
}

// The messages leave the value out: a slip in a DSN can put a password anywhere.

func parseCount(value string) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil {
		return 0, errors.New("must be a whole number, such as 10")
	}
	return n, nil
}

func parseDuration(value string) (time.Duration, error) {
	d, err := time.ParseDuration(value)
	if err != nil {
		return 0, errors.New("must be a duration with a unit, such as 500ms, 30s or 5m, or 0 for off")
	}
	return d, nil
}

func parseBool(value string) (bool, error) {
	b, err := strconv.ParseBool(strings.ToLower(value))
	if err != nil {
		return false, errors.New("must be true or false")
	}
	return b, nil
}

func parseName(value string) (string, error) {
	if value == "" {
		return "", errors.New("is empty; give a name or leave the key out")
	}
	return value, nil
}

func isPoolKey(key string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(key)), "pool")
}

// takeParams moves our keys out of params, since the stock driver would send
// them to the server.
func (s *settings) takeParams(params map[string]string) error {
	seen := map[string]string{}
	for _, typed := range slices.Sorted(maps.Keys(params)) {
		if !isPoolKey(typed) {
			continue
		}
		i := slices.IndexFunc(poolKeys, func(k poolKey) bool { return strings.EqualFold(k.name, strings.TrimSpace(typed)) })
		if i < 0 {
			return unknownKey(typed)
		}
		key, value := poolKeys[i], params[typed]
		if earlier, ok := seen[key.name]; ok && earlier != value {
			return fmt.Errorf("pooledmysql: %s is given twice, with different values; keep one", key.name)
		}
		seen[key.name] = value
		opt, err := key.parse(value)
		if err != nil {
			return err
		}
		opt(s)
		delete(params, typed)
	}
	return nil
}

// telltales are words that other pools' settings have, and the key that each
// points to. The first that matches counts.
var telltales = [][2]string{
	{"budgetsize", "poolBudgetMax"}, {"lifetime", "poolMaxLifetime"}, {"minidle", "poolMin"}, {"minsize", "poolMin"},
	{"idle", "poolIdleTTL"}, {"ttl", "poolIdleTTL"}, {"cache", "poolStmtCache"}, {"poolsize", "poolMax"},
}

func unknownKey(typed string) error {
	folded := strings.NewReplacer("_", "", "-", "", ".", "").Replace(strings.ToLower(typed))
	names := make([]string, len(poolKeys))
	nearest, most := "", len("pool")
	for i, key := range poolKeys {
		names[i] = key.name
		n, lower := 0, strings.ToLower(key.name)
		for n < min(len(folded), len(lower)) && folded[n] == lower[n] {
			n++
		}
		if n > most {
			nearest, most = fmt.Sprintf("did you mean %s? ", key.name), n
		}
	}
	if i := slices.IndexFunc(telltales, func(t [2]string) bool { return strings.Contains(folded, t[0]) }); i >= 0 {
		nearest = fmt.Sprintf("did you mean %s? ", telltales[i][1])
	}
	return fmt.Errorf("pooledmysql: unknown DSN key %q; %sthe pool's keys are %s", typed, nearest, strings.Join(names, ", "))
}
