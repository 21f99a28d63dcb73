package sqltext

// The expressions that Scan knows. Division, AVG, GROUP_CONCAT and || are left
// out because the server fixes their meaning from session settings when it
// prepares, and a trigger can change a setting unseen.

const (
	maxDepth = 50
	maxList  = 999 // MariaDB rewrites a longer IN list as a subquery
)

var (
	functions = wordTable[bool]{}.add(true, `ABS CHAR_LENGTH COALESCE CONCAT COUNT CURRENT_TIMESTAMP IFNULL
		LENGTH LOWER MAX MIN NOW SUM UPPER UTC_TIMESTAMP VALUES`)
	constants = wordTable[bool]{}.add(true, `CURRENT_DATE CURRENT_TIMESTAMP FALSE NULL TRUE UTC_DATE UTC_TIMESTAMP`)
)

// operand is what an expression turned out to be.
type operand struct {
	kind   operandKind
	column Column
	param  int // an index into Shape.Params
}

type operandKind uint8

const (
	computed operandKind = iota
	bareColumn
	bareParam
	increment // a column plus or minus a placeholder
)

// meet records p as the use of o, if o is a placeholder. One that is never
// met keeps the zero Use, which fails the scan.
func (s *scanner) meet(o operand, p Param) {
	if o.kind == bareParam {
		s.shape.Params[o.param] = p
	}
}

// constantExpression reads an expression that may hold no placeholder: there it
// would shape the result, or could meet an alias that looks like a column.
func (s *scanner) constantExpression() {
	before := len(s.shape.Params)
	if s.expression(); len(s.shape.Params) > before {
		s.fail(errIndirect)
	}
}

func (s *scanner) expression() operand {
	if s.depth++; s.depth > maxDepth {
		s.fail(errDeep)
		return operand{}
	}
	o := s.negation()
	for s.acceptAny("AND", "OR") {
		s.negation()
		o = operand{}
	}
	s.depth--
	return o
}

func (s *scanner) negation() operand {
	if s.accept("NOT") {
		s.predicate()
		return operand{}
	}
	return s.predicate()
}

func (s *scanner) predicate() operand {
	left := s.sum()
	if s.comparison() {
		right := s.sum()
		s.compare(left, Compared, right)
		s.compare(right, Compared, left)
		return operand{}
	}
	if s.accept("IS") {
		if s.accept("NOT"); !s.acceptAny("NULL", "TRUE", "FALSE") {
			s.giveUp()
		}
		return operand{}
	}
	switch not := s.accept("NOT"); {
	case s.accept("IN"):
		var items []operand
		s.expect("(")
		s.list(func() { items = append(items, s.sum()) })
		s.expect(")")
		if len(items) > maxList {
			s.fail(errLongList)
		}
		s.compare(left, Compared, items...)
	case s.accept("BETWEEN"):
		low := s.sum()
		s.expect("AND")
		s.compare(left, Compared, low, s.sum())
	case s.accept("LIKE"):
		s.compare(left, Pattern, s.primary())
		if s.accept("ESCAPE") {
			s.primary()
		}
	case not:
		s.giveUp()
	default:
		return left
	}
	return operand{}
}

// compare lets placeholders meet a column, unless anything else stands among
// them and has a say in the type of the comparison.
func (s *scanner) compare(column operand, use Use, others ...operand) {
	for _, o := range others {
		if column.kind != bareColumn || o.kind != bareParam {
			return
		}
	}
	for _, o := range others {
		s.meet(o, Param{Use: use, Column: column.column})
	}
}

// comparison moves past a comparison operator, if there is one.
func (s *scanner) comparison() bool {
	if s.tok.Kind != Symbol {
		return false
	}
	rest := s.text[s.tok.Start:]
	for _, op := range [...]string{"<=>", "<=", ">=", "<>", "!=", "=", "<", ">"} {
		if len(rest) >= len(op) && rest[:len(op)] == op {
			for range len(op) {
				s.advance()
			}
			return true
		}
	}
	return false
}

func (s *scanner) sum() operand {
	o := s.primary()
	for {
		additive := s.acceptAny("+", "-")
		if !additive && !s.accept("*") {
			return o
		}
		if next := s.primary(); additive && o.kind == bareColumn && next.kind == bareParam {
			o = operand{kind: increment, column: o.column, param: next.param}
		} else {
			o = operand{}
		}
	}
}

func (s *scanner) primary() operand {
	switch {
	case s.tok.Kind == Placeholder:
		s.shape.Params = append(s.shape.Params, Param{})
		s.advance()
		return operand{kind: bareParam, param: len(s.shape.Params) - 1}
	case s.tok.Kind == Number || s.tok.Kind == String || s.tok.Kind == DoubleQuoted:
		s.advance()
	case s.accept("-"):
		s.number()
	case s.accept("INTERVAL"):
		s.number()
		s.name()
	case s.accept("("):
		s.expression()
		s.expect(")")
	case s.tok.Kind == Word && s.callOrConstant():
	default:
		if c := s.column(); c.Name != "" {
			s.named++
			return operand{kind: bareColumn, column: c}
		}
	}
	return operand{}
}

func (s *scanner) number() {
	if s.tok.Kind != Number {
		s.giveUp()
	}
	s.advance()
}

// callOrConstant reads a call or a word such as NULL, if one comes next.
func (s *scanner) callOrConstant() bool {
	word, ahead := s.Text(s.tok), s.Lexer
	if !ahead.Is(ahead.NextCode(), "(") {
		_, constant := constants.find(word)
		if constant {
			s.advance()
		}
		return constant
	}
	if _, known := functions.find(word); !known {
		s.giveUp()
	}
	s.advance()
	s.expect("(")
	s.accept("DISTINCT")
	if !s.accept("*") && !s.Is(s.tok, ")") {
		s.list(s.constantExpression)
	}
	s.expect(")")
	return true
}

// column reads a name of up to three parts. For "t.*" it returns no name.
func (s *scanner) column() Column {
	c := Column{Name: s.name()}
	for c.Schema == "" && s.accept(".") {
		if s.accept("*") {
			return Column{}
		}
		c = Column{Schema: c.Table, Table: c.Name, Name: s.nameAfterDot()}
	}
	return c
}
