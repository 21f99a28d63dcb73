package pooledmysql

import (
	"errors"
	"fmt"
	"log/slog"
	"time"
	"unicode/utf8"

	"github.com/pooledmysql/pooledmysql/pool"
)

type settings struct {
	pool.Limits
	ttlSet, lifetimeSet bool // by the app, which then gets no exceptions to them

	address     string // empty under Wrap
	dialTimeout time.Duration
	stmtCache   int
	kill        bool
	name        string
	leakWarn    time.Duration
	logger      *slog.Logger

	budget     *Budget
	budgetName string
	budgetMax  *int
}

func defaults() settings {
	return settings{
		Max:          100,             // under MySQL's default limit of 151
		IdleTTL:      3 * time.Minute, // under the idle limits of common load balancers
		MaxLifetime:  30 * time.Minute,
		StallTimeout: 30 * time.Second,
		stmtCache:    256,
		kill:         true,
	}
}

// An Option sets one of a pool's settings. Zero turns off a duration, the limit
// on waiters or the statement cache.
type Option func(*settings)

// WithMax is poolMax: the most connections open or being opened. One more may be
// open while cancelled queries are being killed. The default is 100.
func WithMax(n int) Option { return func(s *settings) { s.Max = n } }

// WithMin is poolMin: how many connections are kept ready. The default is 0.
func WithMin(n int) Option { return func(s *settings) { s.Min = n } }

// WithIdleTTL is poolIdleTTL: connections above the minimum close when idle this
// long. The default, 3 minutes, spares the last-used connection while it holds
// session state; a TTL that is set does not.
func WithIdleTTL(d time.Duration) Option {
	return func(s *settings) { s.IdleTTL, s.ttlSet = d, true }
}

// WithMaxLifetime is poolMaxLifetime: connections retire by this age, never
// while in use. The default, 30 minutes, spares as [WithIdleTTL]'s does.
func WithMaxLifetime(d time.Duration) Option {
	return func(s *settings) { s.MaxLifetime, s.lifetimeSet = d, true }
}

// WithAcquireTimeout is poolAcquireTimeout: the longest wait for a connection,
// after which the call fails with [ErrTimeout]. It is off by default.
func WithAcquireTimeout(d time.Duration) Option { return func(s *settings) { s.AcquireTimeout = d } }

// WithStallTimeout is poolStallTimeout: waiters fail with [ErrStalled] once, for
// this long, no connection was lent or used. The default is 30 seconds.
func WithStallTimeout(d time.Duration) Option { return func(s *settings) { s.StallTimeout = d } }

// WithMaxWaiters is poolMaxWaiters: callers past this many waiters fail at once
// with [ErrQueueFull]. It is off by default.
func WithMaxWaiters(n int) Option { return func(s *settings) { s.MaxWaiters = n } }

// WithStmtCache is poolStmtCache: the most prepared statements that each
// connection keeps. The default is 256, and 0 under [Wrap].
func WithStmtCache(n int) Option { return func(s *settings) { s.stmtCache = n } }

// WithKill is poolKill: whether a cancelled query is ended on the server. The
// default is true, and false under [Wrap].
func WithKill(kill bool) Option { return func(s *settings) { s.kill = kill } }

// WithName is poolName: the pool's name for [Lookup], logs and metrics. No two
// open pools can share one.
func WithName(name string) Option { return func(s *settings) { s.name = name } }

// WithLeakWarn is poolLeakWarn: a lease held this long is logged, once, with its
// holder. It is off by default.
func WithLeakWarn(d time.Duration) Option { return func(s *settings) { s.leakWarn = d } }

// WithLogger sets where the pool logs. The default is [slog.Default].
func WithLogger(logger *slog.Logger) Option { return func(s *settings) { s.logger = logger } }

// WithBudget is poolBudget: the pool's connections count towards b.
func WithBudget(b *Budget) Option {
	return func(s *settings) { s.budget, s.budgetName, s.budgetMax = b, "", nil }
}

// apply applies opts and checks the outcome. The messages name the DSN keys.
func (s *settings) apply(opts []Option) error {
	for _, opt := range opts {
		opt(s)
	}
	for _, setting := range []struct {
		key      string
		negative bool
	}{
		{"poolMin", s.Min < 0}, {"poolIdleTTL", s.IdleTTL < 0}, {"poolMaxLifetime", s.MaxLifetime < 0},
		{"poolAcquireTimeout", s.AcquireTimeout < 0}, {"poolStallTimeout", s.StallTimeout < 0},
		{"poolMaxWaiters", s.MaxWaiters < 0}, {"poolStmtCache", s.stmtCache < 0}, {"poolLeakWarn", s.leakWarn < 0},
	} {
		if setting.negative {
			return fmt.Errorf("pooledmysql: %s is negative; use 0 to turn it off", setting.key)
		}
	}
	switch {
	case s.Max < 1:
		return fmt.Errorf("pooledmysql: poolMax is %d and must be at least 1; there is no unlimited pool", s.Max)
	case s.Min > s.Max:
		return fmt.Errorf("pooledmysql: poolMin (%d) is above poolMax (%d); lower poolMin or raise poolMax", s.Min, s.Max)
	case s.budgetMax != nil && s.budgetName == "":
		return errors.New("pooledmysql: poolBudgetMax needs poolBudget, the name of the budget")
	case !utf8.ValidString(s.name) || !utf8.ValidString(s.budgetName):
		return errors.New("pooledmysql: poolName and poolBudget must be valid UTF-8")
	}
	return nil
}
