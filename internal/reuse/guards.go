package reuse

import (
	"database/sql/driver"
	"encoding/json"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pooledmysql/pooledmysql/internal/sqltext"
)

// A guard limits the values of one argument whose type fits. The others make the
// server retype the parameter, or fail in other words on a second run.
type guard struct {
	arg    int
	allows func(driver.Value) bool
}

type guards []guard

func (gs guards) check(args []driver.NamedValue) error {
	for _, g := range gs {
		if !g.allows(args[g.arg].Value) {
			return misfitError(g.arg + 1)
		}
	}
	return nil
}

// guardFor returns nil if every value will do.
func guardFor(use sqltext.Use, f family, code byte) func(driver.Value) bool {
	switch {
	case code == argInt && use == sqltext.Limit:
		return func(v driver.Value) bool { return v.(int64) >= 0 }
	case code == argTime:
		return isOrdinaryTime
	case code != argString:
		return nil
	case f == narrowTexts:
		return func(v driver.Value) bool { return bytesBelow(v, utf8.RuneSelf) }
	case f == basicTexts:
		return isBasicUTF8
	case f == decimals:
		return isPlainDecimal
	}
	return nil
}

// These leave a day for any time zone. Beyond them a time may be no valid date
// once it is rounded, and MySQL then compares it as something else.
var (
	firstTime = time.Date(1, 1, 2, 0, 0, 0, 0, time.UTC)
	lastTime  = time.Date(9999, 12, 30, 0, 0, 0, 0, time.UTC)
)

func isOrdinaryTime(v driver.Value) bool {
	t := v.(time.Time)
	return !t.Before(firstTime) && !t.After(lastTime)
}

func bytesOf(v driver.Value) []byte {
	if raw, ok := v.(json.RawMessage); ok {
		return raw
	}
	b, _ := v.([]byte)
	return b
}

func bytesBelow(v driver.Value, limit byte) bool {
	s, _ := v.(string)
	return allBelow(s, limit) && allBelow(bytesOf(v), limit)
}

func allBelow[T string | []byte](s T, limit byte) bool {
	for i := range len(s) {
		if s[i] >= limit {
			return false
		}
	}
	return true
}

func isBasicUTF8(v driver.Value) bool {
	const fourByteLead = 0xF0
	s, _ := v.(string)
	return bytesBelow(v, fourByteLead) && utf8.ValidString(s) && utf8.Valid(bytesOf(v))
}

// isPlainDecimal accepts strings such as "-12.50" that any DECIMAL parameter holds exactly.
func isPlainDecimal(v driver.Value) bool {
	s, _ := v.(string)
	whole, fraction, dotted := strings.Cut(strings.TrimPrefix(s, "-"), ".")
	return isDigits(whole, 35) && (!dotted || isDigits(fraction, 30))
}

func isDigits(s string, most int) bool {
	return s != "" && len(s) <= most && strings.Trim(s, "0123456789") == ""
}
