package session

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/pooledmysql/pooledmysql/internal/sqltext"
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
	keeps := s.group.StmtCache > 0
	if purpose == Again && (keeps || s.IsMock()) {
		return Stmt{Text: text}, nil
	}
	p, err := s.prepare(ctx, text)
	if err != nil {
		return Stmt{}, err
	}
	if purpose == Lasting && keeps {
		s.group.lasting.add(text)
		if p.lasting = s.group.lasting.sole(text); p.lasting != nil {
			s.stmts.keep(text, p, s.group.StmtCache)
			return Stmt{Text: text}, nil
		}
	}
	s.stmts.lend(p)
	return Stmt{Text: text, own: p}, nil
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
	if st.own != nil {
		return s.execute(ctx, st.own, call)
	}
	if s.group.StmtCache == 0 { // a mock, which expects one Prepare and has had it
		if reply, err := runText(ctx, s.inner, call); !errors.Is(err, driver.ErrSkip) {
			return reply, err
		}
	}
	p := s.stmts.kept(st.Text)
	if p != nil && !p.lasting.repeated.Load() {
		return s.execute(ctx, p, call)
	}
	p, err := s.prepare(ctx, st.Text)
	if err != nil {
		return Reply{}, err
	}
	if p.lasting = s.group.lasting.sole(st.Text); p.lasting != nil {
		s.stmts.keep(st.Text, p, s.group.StmtCache)
	} else {
		s.stmts.lend(p)
		st.own = p
	}
	return s.execute(ctx, p, call)
}

// CloseStmt lets go of st, without I/O.
func (s *Session) CloseStmt(st *Stmt) {
	if st.own != nil {
		s.stmts.giveBack(st.own)
	}
}

// runPrepared runs a call with arguments that the app did not prepare.
func (s *Session) runPrepared(ctx context.Context, call Call) (Reply, error) {
	p, err := s.prepare(ctx, call.Text)
	if err != nil {
		return Reply{}, err
	}
	s.stmts.drop(p)
	return s.execute(ctx, p, call)
}

func (s *Session) prepare(ctx context.Context, text string) (*prepared, error) {
	stmt, err := prepare(ctx, s.inner, text)
	if err != nil {
		return nil, err
	}
	return &prepared{stmt: stmt, effect: sqltext.Classify(text)}, nil
}

func (s *Session) execute(ctx context.Context, p *prepared, call Call) (Reply, error) {
	if want := p.stmt.NumInput(); want >= 0 && want != len(call.Args) {
		return Reply{}, fmt.Errorf("sql: expected %d arguments, got %d", want, len(call.Args)) // as database/sql says it
	}
	reply, err := runStmt(ctx, p.stmt, call)
	s.ran(p.effect, reply, err)
	return reply, err
}
