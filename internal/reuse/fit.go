package reuse

import (
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pooledmysql/pooledmysql/internal/sqltext"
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

// A family is a set of column types that treat arguments alike.
type family uint8

const (
	otherFamily family = iota
	integers
	decimals
	floats
	texts
	enums
	dates
	documents
	families
)

func familyOf(columnType string) family {
	switch strings.ToLower(columnType) {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		return integers
	case "decimal":
		return decimals
	case "float", "double":
		return floats
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext",
		"binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		return texts
	case "enum":
		return enums
	case "date", "datetime", "timestamp":
		return dates
	case "json":
		return documents
	}
	return otherFamily
}

// fitting lists the codes that fit each family, for each use. An entry belongs
// here only once the differential test covers it.
var fitting = [...][families]string{
	sqltext.Compared: {otherFamily: "", integers: "niub", decimals: "niubf", floats: "nf", texts: "ns", enums: "ns", dates: "ntz"},
	sqltext.Stored:   {otherFamily: "n", integers: "niub", decimals: "niubf", floats: "nf", texts: "ns", enums: "ns", dates: "ntz", documents: "ns"},
	sqltext.Pattern:  {texts: "ns"},
	sqltext.Added:    {integers: "i", decimals: "if", floats: "f"},
	sqltext.Limit:    {otherFamily: "iu"},
}

var (
	errNotLookedUp = errors.New("a table has not been looked up")
	errArgCount    = errors.New("the arguments do not match the placeholders")
)

// fit returns why a call does not fit the columns of its tables, or nil.
func fit(shape *sqltext.Shape, tables []*columns, types Types) error {
	if len(types) != len(shape.Params) {
		return errArgCount
	}
	for _, t := range tables {
		if t == nil {
			return errNotLookedUp
		}
		if t.unfit != nil {
			return t.unfit
		}
	}
	for i, p := range shape.Params {
		f, found := otherFamily, p.Use == sqltext.Limit
		if !found {
			f, found = familyMet(p, shape.Tables, tables)
		}
		if !found || strings.IndexByte(fitting[p.Use][f], types[i]) < 0 {
			return misfitError(i + 1)
		}
	}
	return nil
}

// familyMet returns the family of the column that p meets, unless it is in doubt.
func familyMet(p sqltext.Param, names []sqltext.Table, tables []*columns) (met family, found bool) {
	if p.Column.Name == "" {
		if row := tables[0].row; p.Position < len(row) {
			return row[p.Position], true
		}
		return otherFamily, false
	}
	column := strings.ToLower(p.Column.Name)
	for i, t := range names {
		name := t.Name
		if t.Alias != "" {
			name = t.Alias
		}
		f, has := tables[i].byName[column]
		if !has || p.Column.Table != "" && !strings.EqualFold(p.Column.Table, name) {
			continue
		}
		if found && f != met {
			return otherFamily, false
		}
		met, found = f, true
	}
	return met, found
}

type misfitError int

func (e misfitError) Error() string {
	return fmt.Sprintf("the type of argument %d does not fit its column", int(e))
}
