package sqltext

import "strings"

// Effect says what running a text may do beyond reading and writing rows. The
// zero Effect is a plain read or write.
type Effect uint8

// A text of several statements can have both Begins and Ends. It leaves no
// transaction open if it succeeds, and may leave one if it fails.
const (
	// ChangesSession means that statements prepared earlier on this session may
	// no longer answer as fresh ones would.
	ChangesSession Effect = 1 << iota
	// HoldsState means that the program may later depend on this very session.
	HoldsState
	// ChangesSchema means that tables or privileges may change for every session.
	ChangesSchema
	// Begins means that the text opens a transaction.
	Begins
	// Ends means that the text commits or rolls back, and opens no transaction after that.
	Ends
	// CountsRows means that the text sets up or reads FOUND_ROWS().
	CountsRows
)

// opaque is the effect of code that we cannot see into.
const opaque = ChangesSession | HoldsState

// Classify returns the effects that text may have under any sql_mode, erring
// towards too many. It takes linear time and does not allocate.
func Classify(text string) Effect {
	c := classifier{Lexer: NewLexer(text, 0)}
	effect := c.statements()
	if c.Ambiguous() {
		for _, mode := range [...]Mode{ANSIQuotes, NoBackslashEscapes} {
			c = classifier{Lexer: NewLexer(text, mode)}
			effect |= c.statements()
		}
	}
	return effect
}

type classifier struct {
	Lexer
	tok Token
}

func (c *classifier) advance() { c.tok = c.NextCode() }

// accept moves past the current token if it is want.
func (c *classifier) accept(want string) bool {
	ok := c.Is(c.tok, want)
	if ok {
		c.advance()
	}
	return ok
}

func (c *classifier) atSymbol(b byte) bool { return c.tok.Kind == Symbol && c.text[c.tok.Start] == b }
func (c *classifier) atEnd() bool          { return c.tok.Kind == End || c.atSymbol(';') }

func (c *classifier) statements() (effect Effect) {
	first := true
	for c.advance(); c.tok.Kind != End; c.advance() {
		if c.atEnd() {
			continue
		}
		e := c.statement()
		if c.tok.Kind == Unterminated {
			break // the server refuses this statement
		}
		if !first {
			e |= ChangesSession
		}
		if e&Begins != 0 {
			effect &^= Ends
		}
		effect, first = effect|e, false
	}
	return effect
}

// verb is the family of a statement, told by its first word.
type verb uint8

const (
	verbOther verb = iota
	verbQuery
	verbShow
	verbInsert
	verbHarmless
	verbMaintain
	verbCreate
	verbDefine
	verbExecute
	verbSet
	verbBegin
	verbStart
	verbFinish
	verbXA
)

var verbs = wordTable[verb]{}.
	add(verbQuery, "SELECT UPDATE DELETE WITH TABLE VALUES DO EXPLAIN DESCRIBE DESC").
	add(verbShow, "SHOW").
	add(verbInsert, "INSERT REPLACE").
	add(verbHarmless, "SAVEPOINT RELEASE KILL HELP CHECKSUM").
	add(verbMaintain, "ANALYZE OPTIMIZE REPAIR CHECK UNLOCK DEALLOCATE").
	add(verbCreate, "CREATE").
	add(verbDefine, "ALTER DROP RENAME TRUNCATE GRANT REVOKE").
	add(verbExecute, "EXECUTE").
	add(verbSet, "SET").
	add(verbBegin, "BEGIN").
	add(verbStart, "START").
	add(verbFinish, "COMMIT ROLLBACK").
	add(verbXA, "XA")

// statement reads one statement, and stops at its end.
func (c *classifier) statement() Effect {
	if c.tok.Kind == Executable || c.tok.Kind == Unclear {
		return opaque | ChangesSchema | c.skip()
	}
	if c.atSymbol('(') {
		return c.expressions()
	}
	v, _ := verbs.find(c.Text(c.tok))
	if v == verbQuery {
		return c.expressions()
	}
	if c.tok.Kind == Word {
		c.advance()
	}
	switch v {
	case verbShow:
		if c.accept("WARNINGS") || c.accept("ERRORS") || c.accept("COUNT") {
			return HoldsState | c.skip()
		}
		return c.expressions()
	case verbInsert:
		return c.insert()
	case verbHarmless:
		return c.skip()
	case verbMaintain:
		return ChangesSession | c.skip()
	case verbCreate:
		return c.create()
	case verbDefine:
		if c.accept("TEMPORARY") {
			return ChangesSession | c.skip()
		}
		return ChangesSession | ChangesSchema | c.skip()
	case verbExecute: // how migrations run conditional DDL
		return opaque | ChangesSchema | c.skip()
	case verbSet:
		if c.accept("STATEMENT") { // MariaDB's SET STATEMENT … FOR statement
			for !c.atEnd() && !c.accept("FOR") {
				c.advance()
			}
			if !c.Is(c.tok, "SET") {
				return opaque | c.statement()
			}
		}
	case verbBegin:
		if c.accept("WORK"); c.atEnd() {
			return Begins
		}
		return opaque | ChangesSchema | c.skip() // a compound statement
	case verbStart:
		if c.accept("TRANSACTION") {
			return Begins | c.skip()
		}
	case verbFinish:
		c.accept("WORK")
		switch {
		case c.accept("TO"):
			return c.skip()
		case c.accept("AND") && c.accept("CHAIN"):
			return Begins | c.skip()
		}
		return Ends | c.skip()
	case verbXA:
		switch {
		case c.accept("START") || c.accept("BEGIN"):
			return Begins | c.skip()
		case c.accept("COMMIT") || c.accept("ROLLBACK"):
			return Ends | c.skip()
		}
		return c.skip()
	}
	return opaque | c.skip()
}

// insert passes over "INTO t (", which looks like a call.
func (c *classifier) insert() Effect {
	for c.tok.Kind == Word || c.tok.Kind == Backquoted || c.tok.Kind == DoubleQuoted || c.atSymbol('.') {
		if c.Is(c.tok, "SELECT") || c.Is(c.tok, "SET") {
			break
		}
		c.advance()
	}
	return c.expressions()
}

func (c *classifier) create() Effect {
	if c.accept("OR") {
		c.accept("REPLACE")
	}
	if c.accept("TEMPORARY") {
		return opaque | c.skip()
	}
	effect := ChangesSession | ChangesSchema
	if !c.accept("TABLE") {
		return effect | c.skip()
	}
	for !c.atEnd() && c.tok.Kind != Unclear && c.tok.Kind != Unterminated && !c.Is(c.tok, "SELECT") {
		c.advance()
	}
	return effect | c.expressions()
}

// skip passes over the rest of a statement whose effect is already known.
func (c *classifier) skip() (effect Effect) {
	for ; !c.atEnd() && c.tok.Kind != Unterminated; c.advance() {
		if c.tok.Kind == Unclear { // more statements may hide in it
			effect = opaque | ChangesSchema
		}
	}
	return effect
}

// expressions searches the rest of a statement for variables and calls.
func (c *classifier) expressions() (effect Effect) {
	var before, prev Token
	for ; !c.atEnd(); c.advance() {
		switch c.tok.Kind {
		case Unterminated:
			return effect
		case Unclear:
			effect |= opaque | ChangesSchema
		case Executable:
			effect |= opaque
		case Variable:
			// Of the system's, @@warning_count and @@error_count tell of the last statement.
			if name := c.Text(c.tok); at(name, 1) != '@' || strings.EqualFold(name[max(len(name)-6, 0):], "_count") {
				effect |= HoldsState
			}
		case Word:
			if c.Is(c.tok, "SQL_CALC_FOUND_ROWS") {
				effect |= HoldsState | CountsRows
			}
		case Symbol:
			if c.atSymbol('(') && !c.Is(before, "AS") { // an alias can list columns
				effect |= c.call(prev, c.Is(before, "."))
			}
		}
		before, prev = prev, c.tok
	}
	return effect
}

// call returns the effect of name followed by "(".
func (c *classifier) call(name Token, qualified bool) Effect {
	switch name.Kind {
	case Word:
		if effect, known := beforeParen.find(c.Text(name)); known && !qualified {
			return effect
		}
		return opaque
	case Backquoted, DoubleQuoted:
		return opaque
	}
	return 0
}
