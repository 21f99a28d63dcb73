package reuse

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pooledmysql/pooledmysql/internal/sqltext"
)

// A family is a set of column types that treat arguments alike.
type family uint8

const (
	otherFamily family = iota
	integers
	decimals
	floats
	binaries
	texts       // in a character set that has every character
	basicTexts  // in utf8mb3
	narrowTexts // in any other character set
	dates
	documents
	families
)

// familyOf returns the family of a column type. charset matters only to text.
func familyOf(columnType, charset string) family {
	switch strings.ToLower(columnType) {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		return integers
	case "decimal":
		return decimals
	case "float", "double":
		return floats
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		return binaries
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum":
		return textsIn(charset)
	case "date", "datetime", "timestamp":
		return dates
	case "json":
		return documents
	}
	return otherFamily
}

func textsIn(charset string) family {
	switch charset {
	case "utf8mb4":
		return texts
	case "utf8mb3", "utf8":
		return basicTexts
	}
	return narrowTexts
}

// fitting lists the codes that fit each family, for each use. An entry belongs
// here only once the differential test covers it.
var fitting = [...][families]string{
	sqltext.Compared: {
		integers: "niub", decimals: "niubfs", floats: "nfi", dates: "ntz",
		binaries: "ns", texts: "ns", basicTexts: "ns", narrowTexts: "ns",
	},
	sqltext.Stored: {
		integers: "niub", decimals: "niubfs", floats: "nfi", dates: "ntz",
		binaries: "ns", texts: "ns", basicTexts: "ns", narrowTexts: "ns", documents: "ns", otherFamily: "n",
	},
	sqltext.Pattern: {binaries: "ns", texts: "ns", basicTexts: "ns", narrowTexts: "ns"},
	sqltext.Added:   {integers: "i", decimals: "ifs", floats: "fi"},
	sqltext.Limit:   {otherFamily: "iu"},
}

var (
	errNotLookedUp = errors.New("a table has not been looked up")
	errArgCount    = errors.New("the arguments do not match the placeholders")
	errByClock     = errors.New("it inserts into a partitioned table that has a DEFAULT CURRENT_TIMESTAMP")
)

// fit returns why calls of these types do not fit the columns of their tables.
// If they do, the guards say which values do not. charset is the connection's.
func fit(shape *sqltext.Shape, tables []*columns, types Types, charset string) (guards, error) {
	if len(types) != len(shape.Params) {
		return nil, errArgCount
	}
	for _, t := range tables {
		if t == nil {
			return nil, errNotLookedUp
		}
		if t.unfit != nil {
			return nil, t.unfit
		}
		if t.byClock && shape.Insert {
			return nil, errByClock
		}
	}
	var gs guards
	for i, p := range shape.Params {
		f, found := otherFamily, p.Use == sqltext.Limit
		if !found {
			f, found = familyMet(p, shape.Tables, tables)
		}
		if !found || strings.IndexByte(fitting[p.Use][f], types[i]) < 0 {
			return nil, misfitError(i + 1)
		}
		if (f == texts || f == basicTexts) && p.Use != sqltext.Stored {
			f = max(f, textsIn(charset)) // the narrower of the two
		}
		if allows := guardFor(p.Use, f, types[i]); allows != nil {
			gs = append(gs, guard{i, allows})
		}
	}
	return gs, nil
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
	return fmt.Sprintf("argument %d does not fit its column", int(e))
}
