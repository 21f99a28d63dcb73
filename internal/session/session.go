package session

import (
	"context"
	"database/sql/driver"
	"errors"
	"slices"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql/internal/reuse"
	"github.com/pooledmysql/pooledmysql/internal/sqltext"
)

// A Session is a connection and its state on the server. Only the holder of its
// lease may use it, apart from Holder.
type Session struct {
	// Holder says who has the lease.
	Holder Holder

	group  *Group
	inner  driver.Conn
	server server
	stmts  statements
	keeper keeper

	heldRule *reuse.Rule
	types    reuse.Types    // of the call under way
	private  *reuse.Catalog // set once names may mean other tables here than on other sessions

	heardAt    time.Time       // when its last call ended
	repliedAt  time.Time       // when the reply to its last plain statement began
	brokenOff  context.Context // of the call that was broken off, if one was
	holdsState bool            // the app may depend on this very session
	used       bool            // the app has run something on it
	ranDDL     bool            // in the call under way
	inTx       bool
	readOnlyTx bool
}

func newSession(g *Group, inner driver.Conn) *Session {
	return &Session{group: g, inner: inner, heardAt: time.Now()}
}

// A Call is one statement to run.
type Call struct {
	Text     string
	Args     []driver.NamedValue
	WantRows bool
}

// A Reply holds Rows if the Call wanted them, and else Result.
type Reply struct {
	Result driver.Result
	Rows   driver.Rows
}

// Run runs a call that the app did not prepare. Once its reply has been read,
// Finish must follow, as after every call.
func (s *Session) Run(ctx context.Context, call Call) (Reply, error) {
	keeps := s.group.StmtCache > 0
	// The stock driver refuses a named argument before it looks at the text.
	if len(call.Args) == 0 || s.group.TextFirst || slices.ContainsFunc(call.Args, isNamed) {
		reply, err := s.runText(ctx, call)
		if !errors.Is(err, driver.ErrSkip) || !keeps || len(call.Args) == 0 {
			return reply, err // after ErrSkip, database/sql prepares it
		}
	}
	if !keeps {
		return s.runFresh(ctx, nil, call, sqltext.Classify(call.Text))
	}
	return s.runByRule(ctx, nil, call)
}

func isNamed(arg driver.NamedValue) bool { return arg.Name != "" }

// ran notes what a statement did, or may have done, to the session.
func (s *Session) ran(effect sqltext.Effect, reply Reply, err error) {
	s.used = true
	if reply.Rows != nil {
		s.stmts.reading++
	}
	if effect == 0 {
		if err == nil {
			s.repliedAt = time.Now()
		}
		return
	}
	s.holdsState = s.holdsState || effect&sqltext.HoldsState != 0
	s.ranDDL = s.ranDDL || effect&sqltext.ChangesSchema != 0
	if effect&sqltext.ChangesSession != 0 {
		s.stmts.sessionChanged()
		if effect&sqltext.HoldsState != 0 { // as USE, SET NAMES and a temporary table do
			s.private, s.server.charset = new(reuse.Catalog), ""
		}
	}
	if effect&sqltext.CountsRows != 0 {
		s.group.countsRows.Store(true)
	}
	if effect&sqltext.Begins != 0 {
		s.inTx = true
	}
	if effect&sqltext.Ends != 0 && err == nil {
		s.inTx = false
	}
}

// Begin starts a transaction. EndTx must follow its end.
func (s *Session) Begin(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	tx, err := begin(ctx, s.inner, opts)
	if err == nil {
		s.inTx, s.readOnlyTx = true, opts.ReadOnly
	}
	return tx, err
}

// EndTx notes that the transaction has ended.
func (s *Session) EndTx() { s.inTx, s.readOnlyTx = false, false }

// Finish ends a call whose outcome was err, and reports whether the call was
// broken off, by a cancel, a timeout or the network. The server may then still
// be working on it, and the session must be closed.
func (s *Session) Finish(ctx context.Context, err error) (brokenOff bool) {
	s.heardAt = time.Now()
	if s.ranDDL {
		s.ranDDL = false
		reuse.SchemaChanged()
	}
	if err != nil && ServerError(err) == nil && !errors.Is(err, driver.ErrBadConn) && !s.Valid() {
		s.brokenOff = context.WithoutCancel(ctx)
		return true
	}
	s.yieldIfAsked()
	s.stmts.endCall(s.heardAt, err)
	return false
}

// Reset readies the session for its next holder.
func (s *Session) Reset() {
	s.stmts.endLease(s.heardAt)
	s.Holder.Start(nil)
}

// Silent returns the time since the session's last call.
func (s *Session) Silent() time.Duration { return time.Since(s.heardAt) }

// HoldsState reports whether the app has left something on this session, such as
// a setting or a lock, that a new one would lack.
func (s *Session) HoldsState() bool { return s.holdsState || s.inTx }

// Checker returns the connection's converter of arguments, or nil.
func (s *Session) Checker() driver.NamedValueChecker {
	checker, _ := s.inner.(driver.NamedValueChecker)
	return checker
}

// ServerError returns the server's own error, if that is what err is.
func ServerError(err error) *mysql.MySQLError {
	e, _ := errors.AsType[*mysql.MySQLError](err)
	return e
}
