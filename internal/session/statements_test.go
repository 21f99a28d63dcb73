package session

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-sql-driver/mysql"
)

// A preparingConn counts its open statements, and has one table.
type preparingConn struct {
	driver.Conn
	open      int
	lookUpErr error
}

func (c *preparingConn) Prepare(string) (driver.Stmt, error) {
	c.open++
	return &countedStmt{conn: c}, nil
}

func (c *preparingConn) ExecContext(context.Context, string, []driver.NamedValue) (driver.Result, error) {
	return driver.ResultNoRows, nil
}

func (c *preparingConn) QueryContext(_ context.Context, text string, _ []driver.NamedValue) (driver.Rows, error) {
	if strings.HasPrefix(text, "SHOW CREATE") {
		return &oneRow{"t", "CREATE TABLE `t` (`id` int, `s` blob)"}, c.lookUpErr
	}
	return &oneRow{}, nil
}

type countedStmt struct {
	driver.Stmt
	conn *preparingConn
}

func (s *countedStmt) NumInput() int { return -1 }
func (s *countedStmt) Close() error  { s.conn.open--; return nil }

func (s *countedStmt) ExecContext(context.Context, []driver.NamedValue) (driver.Result, error) {
	return driver.ResultNoRows, nil
}

type oneRow []driver.Value

func (r *oneRow) Columns() []string { return make([]string, len(*r)) }
func (r *oneRow) Close() error      { return nil }

func (r *oneRow) Next(dest []driver.Value) error {
	if copy(dest, *r) == 0 {
		return io.EOF
	}
	*r = nil
	return nil
}

func newPreparingSession() (*Session, *preparingConn) {
	conn := new(preparingConn)
	s := newSession(&Group{StmtCache: 8, Log: slog.Default}, conn)
	s.server.run = "run"
	return s, conn
}

var update = Call{
	Text: "UPDATE t SET s = ? WHERE id = ? LIMIT ?",
	Args: []driver.NamedValue{{Value: "a"}, {Value: int64(1)}, {Value: int64(1)}},
}

// leaseFor runs call n times, each in a lease of its own, and returns the first error.
func (s *Session) leaseFor(call Call, n int) (err error) {
	for i := 0; i < n && err == nil; i++ {
		s.Unpark()
		_, err = s.Run(context.Background(), call)
		s.Finish(context.Background(), err)
		s.Reset()
		s.Park()
	}
	return err
}

func TestAHitDoesNotAllocate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newPreparingSession()
		defer s.delist()
		_ = s.leaseFor(update, 4)
		if n := testing.AllocsPerRun(99, func() { _ = s.leaseFor(update, 1) }); n != 0 || s.group.StmtHits.Load() != 100 {
			t.Errorf("%v allocations, %d hits", n, s.group.StmtHits.Load())
		}
	})
}

func TestColdStatementsAreClosedOnIdleAndOnBusySessions(t *testing.T) {
	for name, sweep := range map[string]func(*Session){
		"idle": func(s *Session) { s.stmts.closeCold() },
		"busy": func(s *Session) { _ = s.leaseFor(Call{Text: "DO 1"}, 1) },
	} {
		synctest.Test(t, func(t *testing.T) {
			s, conn := newPreparingSession()
			defer s.delist()
			_ = s.leaseFor(update, 4)
			for _, want := range []int{1, 0} {
				time.Sleep(coldAfter / 2)
				if sweep(s); conn.open != want {
					t.Errorf("%s: %d statements are open, want %d", name, conn.open, want)
				}
			}
		})
	}
}

func TestALookUpThatEndsTheTransactionFailsTheCall(t *testing.T) {
	for state, fails := range map[string]bool{"40001": true, "XA102": true, "70100": true, "42000": false} {
		synctest.Test(t, func(t *testing.T) {
			s, conn := newPreparingSession()
			conn.lookUpErr = &mysql.MySQLError{SQLState: [5]byte([]byte(state))}
			if err := s.leaseFor(update, 5); errors.Is(err, conn.lookUpErr) != fails || conn.open != 0 {
				t.Errorf("state %s: got %v, with %d statements open", state, err, conn.open)
			}
		})
	}
}

func TestAGroupWithoutSessionsHoldsNothingThatTheyLearned(t *testing.T) {
	s, _ := newPreparingSession()
	g := s.group
	_ = s.leaseFor(update, 5)
	if runtime.GC(); g.rule.rule.Value() == nil {
		t.Error("the rule went while its session was open")
	}
	s.delist()
	if runtime.GC(); g.rule.rule.Value() != nil {
		t.Error("the rule outlived its session")
	}
}

// The pool's default TTL and lifetime spare a session that holds state.
func TestASettingHoldsStateWithOrWithoutArguments(t *testing.T) {
	for _, c := range []struct {
		call Call
		want bool
	}{
		{Call{Text: "USE other"}, true},
		{Call{Text: "SET time_zone = '+01:00'"}, true},
		{Call{Text: "SET time_zone = ?", Args: update.Args[:1]}, true},
		{update, false},
	} {
		s, _ := newPreparingSession()
		if err := s.leaseFor(c.call, 1); err != nil || s.HoldsState() != c.want {
			t.Errorf("%s: holds state: %t, error: %v", c.call.Text, s.HoldsState(), err)
		}
	}
}
