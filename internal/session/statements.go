package session

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/pooledmysql/pooledmysql/internal/sqltext"
)

// The server's errors that concern a prepared statement.
const (
	errTableAccessDenied  = 1142
	errColumnAccessDenied = 1143
	errUnknownStatement   = 1243
	errTooManyStatements  = 1461
	errNeedsReprepare     = 1615
)

// A Purpose is why database/sql prepares a statement.
type Purpose uint8

// The purposes.
const (
	// Private is for a statement that ends with its lease: that of a Tx or Conn.
	Private Purpose = iota
	// Lasting is for the app's DB.Prepare, whose sql.Stmt outlives the lease.
	Lasting
	// Again is for a use of such a sql.Stmt, which database/sql prepares anew on
	// every checkout.
	Again
)

// A Stmt is a statement as one lease sees it.
type Stmt struct {
	Text string
	own  *prepared // a server statement that only this Stmt uses, if it has one
}

// Prepare returns a statement. Finish must follow.
func (s *Session) Prepare(ctx context.Context, text string, purpose Purpose) (Stmt, error) {
	st, keeps := Stmt{Text: text}, s.group.StmtCache > 0
	if purpose == Again && (keeps || s.IsMock()) {
		return st, nil
	}
	p, err := s.prepare(ctx, text)
	if err != nil {
		return st, err
	}
	if purpose == Lasting && keeps {
		err = s.keepLasting(ctx, &st, p, s.group.lasting.add(text), !s.used)
	} else {
		s.letGo(&st, p)
	}
	return st, err
}

// letGo makes p a statement that is not kept. It is st's until st is closed or the
// lease ends, or if st is nil, closes when the call under way ends.
func (s *Session) letGo(st *Stmt, p *prepared) {
	if p.place != nil {
		s.stmts.take(p)
	}
	if st == nil {
		s.stmts.drop(p)
		return
	}
	s.stmts.lend(p)
	st.own = p
}

// Inner returns the driver's statement if st has one of its own, else nil.
func (st *Stmt) Inner() driver.Stmt {
	if st.own == nil {
		return nil
	}
	return st.own.stmt
}

// RunStmt runs st.
func (s *Session) RunStmt(ctx context.Context, st *Stmt, call Call) (Reply, error) {
	if st.own == nil && s.group.StmtCache > 0 {
		return s.runLasting(ctx, st, call)
	}
	if st.own == nil { // a mock, which expects one Prepare and has had it
		if reply, err := s.runText(ctx, call); !errors.Is(err, driver.ErrSkip) {
			return reply, err
		}
		p, err := s.prepare(ctx, st.Text)
		if err != nil {
			return Reply{}, err
		}
		s.letGo(st, p)
	}
	return s.execute(ctx, st.own, call)
}

// CloseStmt lets go of st, without I/O.
func (s *Session) CloseStmt(st *Stmt) {
	if st.own != nil {
		s.stmts.giveBack(st.own)
	}
}

// RowsClosed notes that the rows of a reply have been closed.
func (s *Session) RowsClosed() { s.stmts.reading-- }

func (s *Session) runText(ctx context.Context, call Call) (Reply, error) {
	reply, err := runText(ctx, s.inner, call)
	if !errors.Is(err, driver.ErrSkip) {
		s.ran(sqltext.Classify(call.Text), reply, err)
	}
	return reply, err
}

func (s *Session) prepare(ctx context.Context, text string) (*prepared, error) {
	return s.prepareAs(ctx, text, sqltext.Classify(text))
}

func (s *Session) prepareAs(ctx context.Context, text string, effect sqltext.Effect) (*prepared, error) {
	stmt, err := s.prepareMakingRoom(ctx, text)
	if err != nil {
		return nil, err
	}
	return &prepared{stmt: stmt, effect: effect, changes: s.stmts.changes}, nil
}

// execute runs p, and once more if the server had lost it.
func (s *Session) execute(ctx context.Context, p *prepared, call Call) (Reply, error) {
	s.stmts.current = p
	if want := p.stmt.NumInput(); want >= 0 && want != len(call.Args) {
		return Reply{}, fmt.Errorf("sql: expected %d arguments, got %d", want, len(call.Args)) // as database/sql says it
	}
	reply, err := runStmt(ctx, p.stmt, call)
	if err != nil {
		reply, err = s.recover(ctx, p, call, err)
	}
	s.ran(p.effect, reply, err)
	return reply, err
}

// recover deals with the failures of p that a fresh statement would not have had.
func (s *Session) recover(ctx context.Context, p *prepared, call Call, err error) (Reply, error) {
	e := ServerError(err)
	if e == nil {
		return Reply{}, err
	}
	switch e.Number {
	case errTableAccessDenied, errColumnAccessDenied:
		// Once a grant is narrowed, a prepare is refused in other words than a run.
		if p.permit != nil {
			if refusal := s.prepareAgain(ctx, p, call.Text); refusal != nil {
				err = refusal
			}
		}
	case errUnknownStatement, errNeedsReprepare:
		// Stored code raises these too, perhaps after it has written, and a SIGNAL
		// has a state of its own. After a USE, the text could name other tables.
		inside := p.effect&sqltext.ChangesSession != 0 || e.SQLState != [5]byte{} && string(e.SQLState[:]) != "HY000"
		if !inside && (p.owner.sole() || p.changes == s.stmts.changes) {
			if err = s.prepareAgain(ctx, p, call.Text); err == nil {
				return runStmt(ctx, p.stmt, call)
			}
		}
		s.stmts.evict(p)
	}
	return Reply{}, err
}

func (s *Session) prepareAgain(ctx context.Context, p *prepared, text string) error {
	fresh, err := s.prepareAs(ctx, text, p.effect)
	if err != nil {
		return err
	}
	p.stmt, fresh.stmt, p.changes = fresh.stmt, p.stmt, fresh.changes
	if p.closed { // to make room just now
		fresh, p.closed = p, false
	}
	s.stmts.drop(fresh)
	return nil
}
