package sqltext

import (
	"errors"
	"fmt"
)

// Shape is what a plain read or write does with its placeholders.
type Shape struct {
	Select    bool
	Insert    bool // or REPLACE
	OuterJoin bool
	Combines  bool // an item of the result is computed from several columns
	Tables    []Table
	Params    []Param // one for each placeholder, in order
}

// Table is a table as a statement names it. Schema and Alias may be empty.
type Table struct{ Schema, Name, Alias string }

// Param says which column a placeholder meets, and how.
type Param struct {
	Use      Use
	Column   Column // empty for a limit, and in an INSERT that lists no columns
	Position int    // the column's place in a row of VALUES
}

// Column is a column as a statement names it. Schema and Table may be empty.
type Column struct{ Schema, Table, Name string }

// Use is the way a placeholder meets its column.
type Use uint8

// The uses that Scan knows.
const (
	Compared Use = iota + 1 // col = ?, col IN (?), col BETWEEN ? AND ?
	Pattern                 // col LIKE ?
	Stored                  // SET col = ?, VALUES (?)
	Added                   // SET col = col + ?, and likewise with -
	Limit                   // LIMIT ? OFFSET ?
)

var (
	errAmbiguous = errors.New("its quoting depends on sql_mode or the character set")
	errEffect    = errors.New("it is not a plain read or write")
	errIndirect  = errors.New("a placeholder does not meet a column directly")
	errDeep      = errors.New("it is nested too deeply")
	errLongList  = errors.New("an IN list is too long")
)

// Scan returns the shape of a single SELECT, INSERT, REPLACE, UPDATE or DELETE
// in which every placeholder meets a column directly. It knows a small part of
// SQL on purpose, and its error, which holds no literal, says where it gave up.
func Scan(text string) (*Shape, error) {
	if Classify(text) != 0 {
		return nil, errEffect
	}
	s := scanner{Lexer: NewLexer(text, 0)}
	s.advance()
	switch {
	case s.accept("SELECT"):
		s.selectStatement()
	case s.accept("INSERT") || s.accept("REPLACE"):
		s.insert()
	case s.accept("UPDATE"):
		s.update()
	case s.accept("DELETE"):
		s.delete()
	default:
		s.giveUp()
	}
	if s.accept(";"); s.tok.Kind != End {
		s.giveUp()
	}
	if s.Ambiguous() {
		return nil, errAmbiguous
	}
	for _, p := range s.shape.Params {
		if p.Use == 0 {
			s.fail(errIndirect)
		}
	}
	if s.err != nil {
		return nil, s.err
	}
	return &s.shape, nil
}

// scanner is a recursive-descent parser. After its first error it sees only the
// end of the text, so no rule needs to check for one.
type scanner struct {
	Lexer
	tok   Token
	shape Shape
	depth int
	named int // how many columns the expressions so far have named
	err   error
}

func (s *scanner) advance() {
	for s.err == nil {
		if s.tok = s.Next(); s.tok.Kind != Comment {
			return
		}
	}
}

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err, s.tok = err, Token{}
	}
}

func (s *scanner) giveUp() {
	if s.err != nil {
		return
	}
	what := "a literal, a hint or the end of the text"
	if s.tok.Kind == Word || s.tok.Kind == Symbol || s.tok.Kind == Variable || s.tok.Kind == Placeholder {
		what = fmt.Sprintf("%q", Redact(s.Text(s.tok), 64))
	}
	s.fail(fmt.Errorf("the scan stops at %s (byte %d)", what, s.tok.Start))
}

func (s *scanner) accept(want string) bool {
	ok := s.Is(s.tok, want)
	if ok {
		s.advance()
	}
	return ok
}

func (s *scanner) acceptAny(wants ...string) bool {
	for _, want := range wants {
		if s.accept(want) {
			return true
		}
	}
	return false
}

func (s *scanner) expect(wants ...string) {
	for _, want := range wants {
		if !s.accept(want) {
			s.giveUp()
		}
	}
}

// list reads one or more items with commas between them.
func (s *scanner) list(item func()) {
	for item(); s.accept(","); {
		item()
	}
}

// reserved holds the words that must not be mistaken for a column or an alias.
var reserved = wordTable[bool]{}.add(true, `ALL AND AS ASC BETWEEN BINARY CASE COLLATE CROSS DEFAULT DELAYED
	DESC DISTINCT DISTINCTROW DIV DUAL EXCEPT EXISTS FETCH FOR FORCE FROM GROUP HAVING HIGH_PRIORITY IGNORE IN
	INNER INTERSECT INTERVAL INTO IS JOIN LATERAL LEFT LIKE LIMIT LOCK LOW_PRIORITY MOD NATURAL NOT ON OR
	ORDER OVER PARTITION PROCEDURE REGEXP RETURNING RIGHT RLIKE SELECT SET SQL_BIG_RESULT SQL_BUFFER_RESULT
	SQL_CACHE SQL_NO_CACHE SQL_SMALL_RESULT STRAIGHT_JOIN UNION USE USING VALUES WHERE WINDOW WITH XOR
	CURRENT_ROLE CURRENT_TIME CURRENT_USER LOCALTIME LOCALTIMESTAMP UTC_TIME`)

func (s *scanner) atName() bool {
	if s.tok.Kind != Word {
		return s.tok.Kind == Backquoted
	}
	_, isReserved := reserved.find(s.Text(s.tok))
	return !isReserved && !isDigit(s.text[s.tok.Start])
}

func (s *scanner) name() string {
	if !s.atName() {
		s.giveUp()
	}
	return s.nameAfterDot()
}

// nameAfterDot reads a name where even a reserved word is one.
func (s *scanner) nameAfterDot() string {
	name := s.Name(s.tok)
	if name == "" || s.tok.Kind == DoubleQuoted {
		s.giveUp()
	}
	s.advance()
	return name
}
