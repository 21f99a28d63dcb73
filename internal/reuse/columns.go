package reuse

import (
	"cmp"
	"errors"
	"hash/maphash"
	"strings"

	"github.com/pooledmysql/pooledmysql/internal/sqltext"
)

// columns is what a table's definition says. It never changes.
type columns struct {
	byName map[string]family // by the name in lower case
	row    []family          // in the order of an INSERT that lists no columns; nil if in doubt
	digest uint64            // of the definition, which tells when the table has been altered
	unfit  error             // why no statement on this table is reused

	// byClock says that the clock may choose a new row's partition. MySQL 9 goes
	// on sending a statement's rows to the partition of its first run.
	byClock bool
}

var (
	unreadable = &columns{unfit: errors.New("SHOW CREATE TABLE fails on one of its tables")}
	notBase    = &columns{unfit: errors.New("it uses a view or a temporary table")}
	notASCII   = &columns{unfit: errors.New("a column's character set does not extend ASCII")}
)

// same reports whether c and other come from one usable definition.
func (c *columns) same(other *columns) bool {
	return other.unfit == nil && c.digest == other.digest && c.byClock == other.byClock
}

// parseColumns reads the text that SHOW CREATE TABLE gives.
func parseColumns(create string) *columns {
	// Whatever the session's sql_mode, the server writes strings in single quotes
	// with backslash escapes, so double quotes can only be a name's.
	lex := sqltext.NewLexer(create, sqltext.ANSIQuotes)
	if !lex.Is(lex.Next(), "CREATE") || !lex.Is(lex.Next(), "TABLE") {
		return notBase
	}
	tok := lex.Next()
	for tok.Kind != sqltext.End && !lex.Is(tok, "(") {
		tok = lex.Next()
	}
	c := &columns{byName: map[string]family{}}
	tableCharset := defaultCharset(create)
	for tok.Kind != sqltext.End && !lex.Is(tok, ")") {
		if tok = lex.Next(); tok.Kind == sqltext.Word && opensKey(lex.Text(tok)) {
			break
		}
		name, columnType := strings.ToLower(lex.Name(tok)), lex.Text(lex.Next())
		if _, twice := c.byName[name]; twice || name == "" {
			return unreadable
		}
		var charset string
		tok, charset = restOfColumn(&lex)
		charset = cmp.Or(charset, tableCharset)
		f := familyOf(columnType, charset)
		if f == narrowTexts && !extendsASCII(charset) {
			return notASCII
		}
		c.byName[strings.Clone(name)], c.row = f, append(c.row, f)
	}
	if tok.Kind == sqltext.End {
		return unreadable
	}
	// What follows the columns changes with every insert: AUTO_INCREMENT=n.
	body := create[:tok.Start]
	if c.digest = maphash.String(seed, body+tableCharset); strings.Contains(body, "INVISIBLE") {
		c.row = nil
	}
	// MariaDB, which has no such fault, writes the default in lower case.
	c.byClock = strings.Contains(body, "DEFAULT CURRENT_TIMESTAMP") && strings.Contains(create[tok.Start:], "PARTITION BY")
	return c
}

// extendsASCII reports whether a server takes ASCII as it is for text in charset.
// If not it converts arguments, literals and even numbers, and differently on a
// statement's later runs.
func extendsASCII(charset string) bool {
	switch charset {
	case "ucs2", "utf16", "utf16le", "utf32", "sjis", "swe7":
		return false
	}
	return true
}

// opensKey reports whether word starts the items that follow the columns. The
// server writes these in upper case, and quotes a column that is named like one.
func opensKey(word string) bool {
	switch word {
	case "PRIMARY", "UNIQUE", "KEY", "FULLTEXT", "SPATIAL", "VECTOR", "CONSTRAINT", "PERIOD":
		return true
	}
	return false
}

// defaultCharset returns the table's character set, or "" under an sql_mode that
// leaves the table's options out.
func defaultCharset(create string) string {
	_, options, _ := strings.Cut(create, "\n) ") // no string holds a bare line break
	_, charset, _ := strings.Cut(options, " DEFAULT CHARSET=")
	if end := strings.IndexAny(charset, " \n"); end >= 0 {
		return charset[:end]
	}
	return charset
}

// restOfColumn returns the comma or parenthesis that ends a column, or the End,
// and the column's own character set if it has one.
func restOfColumn(lex *sqltext.Lexer) (end sqltext.Token, charset string) {
	for depth := 0; ; {
		switch tok := lex.Next(); {
		case tok.Kind == sqltext.End, depth == 0 && (lex.Is(tok, ",") || lex.Is(tok, ")")):
			return tok, charset
		case depth == 0 && lex.Is(tok, "CHARACTER") && lex.Is(lex.Next(), "SET"):
			charset = lex.Name(lex.Next())
		case lex.Is(tok, "("):
			depth++
		case lex.Is(tok, ")"):
			depth--
		}
	}
}
