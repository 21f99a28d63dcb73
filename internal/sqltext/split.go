package sqltext

import (
	"errors"
	"strings"
)

// Insert is an INSERT or REPLACE of one row, cut so that the row can be repeated.
type Insert struct {
	Table        Table
	Ignore       bool
	Placeholders int // all of them are in the row

	head, row, tail string
}

// Repeat returns the statement with n copies of its row. With one, that is the
// text it was cut from.
func (in *Insert) Repeat(n int) string {
	return in.head + in.row + strings.Repeat(","+in.row, n-1) + in.tail
}

var errPlaceholderName = errors.New("a placeholder stands for a name")

// SplitInsert finds the row of an INSERT or REPLACE. It refuses a statement
// that may not do for many rows what it does for each, with an error that gives
// the cause and holds no literal.
func SplitInsert(text string) (*Insert, error) {
	if err := checkTokens(text); err != nil {
		return nil, err
	}
	s := splitter{classifier{Lexer: NewLexer(text, 0)}}
	s.advance()
	in := &Insert{}
	if err := s.head(in); err != nil {
		return nil, err
	}
	start := s.tok.Start
	s.accept("ROW")
	placeholders, end := s.parentheses()
	if end == 0 {
		return nil, errors.New("VALUES is not followed by a row in parentheses")
	}
	if s.accept("AS") { // the row's alias, whose list of names would look like a call
		if err := s.alias(); err != nil {
			return nil, err
		}
	}
	unaliased := text[:end] + " " + text[s.tok.Start:]
	if err := s.tail(); err != nil {
		return nil, err
	}
	if Classify(unaliased) != 0 {
		return nil, errors.New("it uses a user variable, a stored function or the session's state, which rows would share")
	}
	in.Placeholders, in.head, in.row, in.tail = placeholders, text[:start], text[start:end], text[end:]
	if !typesAreFixed(in.row) {
		return nil, errors.New("a placeholder inside an expression could be read as another type beside other rows: " +
			"cast it to a number, string or time, as in FROM_UNIXTIME(CAST(? AS SIGNED))")
	}
	return in, nil
}

// takesString holds functions whose first argument is read as a string in any case.
var takesString = wordTable[bool]{}.add(true,
	`FROM_BASE64 INET6_ATON INET_ATON LOWER ST_GEOMFROMTEXT ST_GEOMFROMWKB UNHEX UPPER UUID_TO_BIN`)

// typesAreFixed reports whether each placeholder of row is a whole value, is cast,
// or is passed to a function that takes a string. MySQL infers a type for each
// placeholder, but when any argument does not suit its own, takes them all from
// the arguments instead. That changes what other expressions compute.
func typesAreFixed(row string) bool {
	l := NewLexer(row, 0)
	var function, before Token // the two tokens ahead of t
	depth := 0
	for t := l.NextCode(); t.Kind != End; function, before, t = before, t, l.NextCode() {
		switch {
		case l.Is(t, "("):
			depth++
		case l.Is(t, ")"):
			depth--
		case t.Kind == Placeholder:
			ahead := l
			after := ahead.NextCode()
			first, last := l.Is(before, "("), l.Is(after, ",") || l.Is(after, ")")
			_, asString := takesString.find(l.Text(function))
			whole := depth == 1 && (first || l.Is(before, ",")) && last
			cast := first && l.Is(function, "CAST") && l.Is(after, "AS") && !l.Is(ahead.NextCode(), "JSON")
			if fixed := whole || cast || first && last && asString; !fixed {
				return false
			}
		}
	}
	return true
}

// checkTokens refuses what may stand nowhere in the statement.
func checkTokens(text string) error {
	l := NewLexer(text, 0)
	for t := l.Next(); t.Kind != End; t = l.Next() {
		switch {
		case l.Ambiguous():
			return errAmbiguous
		case t.Kind == Unterminated:
			return errors.New("a quote or comment never closes")
		case t.Kind == Executable || t.Kind == Unclear:
			return errors.New("it has an executable comment or other syntax that servers read differently")
		case l.Is(t, "SELECT") || l.Is(t, "TABLE"):
			return errors.New("it has a SELECT or a subquery")
		case l.Is(t, "RAND"):
			if ahead := l; l.Is(ahead.NextCode(), "(") && !l.Is(ahead.NextCode(), ")") {
				return errors.New("it has a seeded RAND, whose sequence would run on from row to row")
			}
		}
	}
	return nil
}

type splitter struct{ classifier }

// head reads up to the row, and notes the table and IGNORE.
func (s *splitter) head(in *Insert) error {
	if !s.accept("INSERT") && !s.accept("REPLACE") {
		return errors.New("it is not an INSERT or a REPLACE")
	}
	if s.accept("DELAYED") {
		return errors.New("DELAYED answers before the row is written")
	}
	s.accept("LOW_PRIORITY")
	s.accept("HIGH_PRIORITY")
	in.Ignore = s.accept("IGNORE")
	s.accept("INTO")
	in.Table = Table{Name: s.Name(s.tok)}
	if s.advance(); in.Table.Name != "" && s.accept(".") {
		in.Table = Table{Schema: in.Table.Name, Name: s.Name(s.tok)}
		s.advance()
	}
	if in.Table.Name == "" {
		return errors.New("it names no table")
	}
	var inPartitions int
	if s.accept("PARTITION") {
		inPartitions, _ = s.parentheses()
	}
	if inColumns, _ := s.parentheses(); inPartitions+inColumns > 0 {
		return errPlaceholderName
	}
	if !s.accept("VALUES") && !s.accept("VALUE") {
		return errors.New("it has no VALUES: write it as (a, b) VALUES (?, ?)")
	}
	return nil
}

// parentheses passes over a group in parentheses. It returns how many
// placeholders that holds and where it ends, which is 0 if there is no whole group.
func (s *splitter) parentheses() (placeholders, end int) {
	if !s.accept("(") {
		return 0, 0
	}
	for depth := 1; !s.atEnd(); s.advance() {
		switch {
		case s.tok.Kind == Placeholder:
			placeholders++
		case s.atSymbol('('):
			depth++
		case s.atSymbol(')'):
			if depth--; depth == 0 {
				end = s.tok.End
				s.advance()
				return placeholders, end
			}
		}
	}
	return placeholders, 0
}

func (s *splitter) alias() error {
	if s.Name(s.tok) == "" {
		return errors.New("AS is not followed by a name")
	}
	s.advance()
	if n, _ := s.parentheses(); n > 0 {
		return errPlaceholderName
	}
	return nil
}

// tail checks what follows the row and its alias.
func (s *splitter) tail() error {
	if s.atSymbol(',') {
		return errors.New("it has more than one row")
	}
	if !s.atEnd() && !s.Is(s.tok, "ON") && !s.Is(s.tok, "RETURNING") {
		return errors.New("its row is followed by neither an alias nor ON DUPLICATE KEY UPDATE")
	}
	for ; !s.atEnd(); s.advance() {
		if s.tok.Kind == Placeholder {
			return errors.New("a placeholder is outside the row: refer to the row's value with VALUES(column) or a row alias")
		}
		if s.Is(s.tok, "RETURNING") {
			return errors.New("it has RETURNING, and callers get no rows back")
		}
	}
	if s.advance(); s.tok.Kind != End {
		return errors.New("it is more than one statement")
	}
	return nil
}
