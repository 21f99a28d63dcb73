package sqltext

// The statements and clauses that Scan knows.

func (s *scanner) selectStatement() {
	s.shape.Select = true
	s.accept("DISTINCT")
	s.list(s.output)
	s.expect("FROM")
	s.source()
	for s.join() {
	}
	s.where()
	if s.accept("GROUP") {
		s.expect("BY")
		s.list(s.constantExpression)
	}
	if s.accept("HAVING") {
		s.constantExpression()
	}
	s.orderAndLimit()
	s.locking()
}

func (s *scanner) insert() {
	s.shape.Insert = true
	s.accept("IGNORE")
	s.accept("INTO")
	s.shape.Tables = append(s.shape.Tables, s.table())
	var columns []Column
	if s.accept("(") {
		s.list(func() { columns = append(columns, s.target()) })
		s.expect(")")
	}
	if s.acceptAny("VALUES", "VALUE") {
		s.list(func() { s.row(columns) })
	} else {
		s.expect("SET")
		s.list(s.assignment)
	}
	if s.accept("AS") {
		s.name()
	}
	if s.accept("ON") {
		s.expect("DUPLICATE", "KEY", "UPDATE")
		s.list(s.assignment)
	}
	s.returning()
}

func (s *scanner) update() {
	s.accept("IGNORE")
	s.source()
	s.expect("SET")
	s.list(s.assignment)
	s.where()
	s.orderAndLimit()
}

func (s *scanner) delete() {
	s.expect("FROM")
	s.source()
	s.where()
	s.orderAndLimit()
	s.returning()
}

func (s *scanner) table() Table {
	t := Table{Name: s.name()}
	if s.accept(".") {
		t = Table{Schema: t.Name, Name: s.nameAfterDot()}
	}
	return t
}

// source reads a table with its alias and index hints.
func (s *scanner) source() {
	t := s.table()
	t.Alias = s.alias()
	s.shape.Tables = append(s.shape.Tables, t)
	for s.acceptAny("USE", "FORCE", "IGNORE") {
		s.acceptAny("INDEX", "KEY")
		s.expect("(")
		s.list(func() { s.name() })
		s.expect(")")
	}
}

func (s *scanner) alias() string {
	if s.accept("AS") || s.atName() {
		return s.name()
	}
	return ""
}

// join reads one more table of a FROM clause, and reports whether there was one.
func (s *scanner) join() bool {
	switch {
	case s.acceptAny("LEFT", "RIGHT"):
		s.shape.OuterJoin = true
		s.accept("OUTER")
		s.expect("JOIN")
	case s.acceptAny("INNER", "CROSS"):
		s.expect("JOIN")
	case !s.acceptAny("JOIN", ","):
		return false
	}
	s.source()
	if s.accept("ON") {
		s.expression()
	} else if s.accept("USING") {
		s.expect("(")
		s.list(func() { s.name() })
		s.expect(")")
	}
	return true
}

// output reads one item of a select list.
func (s *scanner) output() {
	if !s.accept("*") {
		before := s.named
		if s.constantExpression(); s.named > before+1 {
			s.shape.Combines = true
		}
		s.alias()
	}
}

func (s *scanner) returning() {
	if s.accept("RETURNING") {
		s.list(s.output)
	}
}

func (s *scanner) where() {
	if s.accept("WHERE") {
		s.expression()
	}
}

func (s *scanner) orderAndLimit() {
	if s.accept("ORDER") {
		s.expect("BY")
		s.list(func() {
			s.constantExpression()
			s.acceptAny("ASC", "DESC")
		})
	}
	if s.accept("LIMIT") {
		s.count()
		if s.acceptAny(",", "OFFSET") {
			s.count()
		}
	}
}

func (s *scanner) count() {
	switch s.tok.Kind {
	case Placeholder:
		s.shape.Params = append(s.shape.Params, Param{Use: Limit})
	case Number:
	default:
		s.giveUp()
	}
	s.advance()
}

func (s *scanner) locking() {
	switch {
	case s.accept("LOCK"):
		s.expect("IN", "SHARE", "MODE")
	case !s.accept("FOR"):
		return
	case !s.acceptAny("UPDATE", "SHARE"):
		s.giveUp()
	}
	if s.accept("OF") {
		s.list(func() { s.table() })
	}
	if s.accept("SKIP") {
		s.expect("LOCKED")
	} else {
		s.accept("NOWAIT")
	}
}

// row reads one row of VALUES. With no columns listed, the position tells.
func (s *scanner) row(columns []Column) {
	s.expect("(")
	position := 0
	s.list(func() {
		p := Param{Use: Stored, Position: position}
		if position < len(columns) {
			p.Column = columns[position]
		} else if columns != nil {
			s.giveUp()
		}
		if !s.accept("DEFAULT") {
			s.meet(s.expression(), p)
		}
		position++
	})
	s.expect(")")
}

func (s *scanner) assignment() {
	target := s.target()
	s.expect("=")
	if s.accept("DEFAULT") {
		return
	}
	value := s.expression()
	if value.kind == increment && value.column.Name == target.Name {
		s.shape.Params[value.param] = Param{Use: Added, Column: value.column}
	}
	s.meet(value, Param{Use: Stored, Column: target})
}

// target reads a column that is written to.
func (s *scanner) target() Column {
	c := s.column()
	if c.Name == "" {
		s.giveUp()
	}
	return c
}
