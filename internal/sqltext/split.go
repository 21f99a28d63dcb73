package sqltext

import (
	"errors"
	"strings"
)

// Insert is an INSERT or REPLACE of one row, cut so that the row can be repeated.
type Insert struct {
	Table        Table
	Placeholders int // all of them are in the row

	head, row, tail string
}

// Repeat returns the statement with n copies of its row. With one, that is the
// text it was cut from.
func (in *Insert) Repeat(n int) string {
	return in.head + in.row + strings.Repeat(","+in.row, n-1) + in.tail
}

// SplitInsert finds the row of an INSERT or REPLACE. It refuses a statement
// that may not do for many rows what it does for each, with an error that gives
// the cause and holds no literal.
func SplitInsert(text string) (*Insert, error) {
	if err := checkTokens(text); err != nil {
		return nil, err
	}
	s := splitter{classifier{Lexer: NewLexer(text, 0)}}
	s.advance()
	table, err := s.head()
	if err != nil {
		return nil, err
	}
	start := s.tok.Start
	s.accept("ROW")
	placeholders, end := s.parentheses()
	if end == 0 {
		return nil, errors.New("VALUES is not followed by a row in parentheses")
	}
	if err := s.tail(); err != nil {
		return nil, err
	}
	if Classify(text) != 0 {
		return nil, errors.New("it uses a user variable, a stored function or the session's state, which rows would share")
	}
	return &Insert{table, placeholders, text[:start], text[start:end], text[end:]}, nil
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
		}
	}
	return nil
}

type splitter struct{ classifier }

// head reads up to the row, and returns the table.
func (s *splitter) head() (Table, error) {
	if !s.accept("INSERT") && !s.accept("REPLACE") {
		return Table{}, errors.New("it is not an INSERT or a REPLACE")
	}
	if s.accept("DELAYED") {
		return Table{}, errors.New("DELAYED answers before the row is written")
	}
	for _, optional := range [...]string{"LOW_PRIORITY", "HIGH_PRIORITY", "IGNORE", "INTO"} {
		s.accept(optional)
	}
	table := Table{Name: s.Name(s.tok)}
	if s.advance(); s.accept(".") {
		table = Table{Schema: table.Name, Name: s.Name(s.tok)}
		s.advance()
	}
	if table.Name == "" {
		return Table{}, errors.New("it names no table")
	}
	var inPartitions int
	if s.accept("PARTITION") {
		inPartitions, _ = s.parentheses()
	}
	if inColumns, _ := s.parentheses(); inPartitions+inColumns > 0 {
		return Table{}, errors.New("a placeholder stands for a name")
	}
	if !s.accept("VALUES") && !s.accept("VALUE") {
		return Table{}, errors.New("it has no VALUES: write it as (a, b) VALUES (?, ?)")
	}
	return table, nil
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
	return 0, 0
}

// tail checks what follows the row.
func (s *splitter) tail() error {
	if s.atSymbol(',') {
		return errors.New("it has more than one row")
	}
	if !s.atEnd() && !s.Is(s.tok, "AS") && !s.Is(s.tok, "ON") && !s.Is(s.tok, "RETURNING") {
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
