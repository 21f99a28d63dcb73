package reuse

import (
	"database/sql/driver"
	"encoding/json"
	"time"
)

// Types has one code for each argument of a call. A statement is reused only
// for calls whose Types are equal.
type Types []byte

// The codes.
const (
	argNull     = 'n'
	argInt      = 'i'
	argUint     = 'u'
	argBool     = 'b'
	argFloat    = 'f'
	argString   = 's' // or bytes, which are sent alike
	argTime     = 't'
	argZeroTime = 'z' // sent as 0000-00-00, which a server may not take for a date
	argOther    = '?'
)

// TypesOf returns the Types of args, in buf's memory if there is room.
func TypesOf(args []driver.NamedValue, buf Types) Types {
	buf = buf[:0]
	for i := range min(len(args), maxParams+1) {
		buf = append(buf, typeOf(args[i].Value))
	}
	return buf
}

func typeOf(v driver.Value) byte {
	switch v := v.(type) {
	case nil:
		return argNull
	case int64:
		return argInt
	case uint64:
		return argUint
	case bool:
		return argBool
	case float64:
		return argFloat
	case string:
		return argString
	case []byte:
		if v == nil {
			return argNull
		}
		return argString
	case json.RawMessage:
		return typeOf([]byte(v))
	case time.Time:
		if v.IsZero() {
			return argZeroTime
		}
		return argTime
	}
	return argOther
}
