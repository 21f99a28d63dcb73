package batch_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql/batch"
)

// server is a fake whose one table has one column. It keeps transactions apart, and
// lets a test hold or fail any statement.
type server struct {
	db *sql.DB

	mu         sync.Mutex
	hook       hook
	committed  []any
	inserts    [][]any // the arguments of every INSERT that arrived
	texts      map[string]bool
	maxPacket  int64
	dialErr    error
	busy, peak int // connections in an INSERT
}

// A hook runs ahead of each statement that writes or ends a transaction.
type hook func(ctx context.Context, verb string, values []any) error

// errReplyLost from a hook lets the statement run, and then breaks the connection.
var errReplyLost = errors.New("reply lost")

func serverError(number uint16, state, message string) error {
	return &mysql.MySQLError{Number: number, SQLState: [5]byte([]byte(state)), Message: message}
}

func newServer(t *testing.T) *server {
	s := &server{texts: map[string]bool{}, maxPacket: 64 << 20}
	s.db = sql.OpenDB(s)
	t.Cleanup(func() { s.db.Close() })
	return s
}

func (s *server) writer(t *testing.T, opts ...batch.Option) *batch.Writer {
	w, err := batch.New(s.db, "INSERT INTO t VALUES (?)", opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Close() })

	// A Writer's first batch starts with a statement of one row. Get past it.
	hook := s.hook
	s.hook = nil
	wantError(t, errors.Join(s.together(t, w, 4)...), nil, false)
	s.hook, s.committed, s.inserts, s.peak = hook, nil, nil, 0
	return w
}

// bubble runs test on fake time. It fails if a goroutine outlives the test.
func bubble(t *testing.T, test func(t *testing.T, s *server)) {
	synctest.Test(t, func(t *testing.T) { test(t, newServer(t)) })
}

func (s *server) setHook(h hook) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = h
}

func (s *server) rows() []any {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.committed)
}

// occupy takes every connection, so that rows queue until release is called.
func (s *server) occupy(t *testing.T) (release func()) {
	s.db.SetMaxOpenConns(1)
	conn, err := s.db.Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return func() {
		s.db.SetMaxOpenConns(0)
		conn.Close()
	}
}

// holdUntil returns a hook that holds statements with that verb until gate closes.
func holdUntil(gate <-chan struct{}, held string) hook {
	return func(ctx context.Context, verb string, _ []any) error {
		if verb != held {
			return nil
		}
		select {
		case <-gate:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// start calls Exec on a goroutine of its own, and waits until that blocks.
func start(ctx context.Context, w *batch.Writer, value any) <-chan error {
	outcome := make(chan error, 1)
	go func() { outcome <- w.Exec(ctx, value) }()
	synctest.Wait()
	return outcome
}

// together writes the values 0 to n-1, which all queue before the first is sent.
func (s *server) together(t *testing.T, w *batch.Writer, n int) []error {
	release := s.occupy(t)
	errs := make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { errs[i] = w.Exec(context.Background(), i) })
	}
	synctest.Wait()
	release()
	wg.Wait()
	return errs
}

func (s *server) Driver() driver.Driver { return nil }

func (s *server) Connect(context.Context) (driver.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &conn{s: s}, s.dialErr
}

type conn struct {
	driver.Conn
	s            *server
	inTx, broken bool
	pending      []any
}

type stmt struct{ driver.Stmt }

func (stmt) Close() error { return nil }

func (c *conn) Prepare(string) (driver.Stmt, error)      { return stmt{}, nil }
func (c *conn) CheckNamedValue(*driver.NamedValue) error { return nil }
func (c *conn) Close() error                             { return nil }
func (c *conn) IsValid() bool                            { return !c.broken }

func (c *conn) Ping(context.Context) error {
	if c.broken {
		return driver.ErrBadConn
	}
	return nil
}

func (c *conn) ExecContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Result, error) {
	if c.broken {
		return nil, driver.ErrBadConn
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	verb, _, _ := strings.Cut(text, " ")
	var values []any
	for _, arg := range args {
		values = append(values, arg.Value)
	}
	if len(values) != strings.Count(text, "?") {
		panic("the arguments do not match the text")
	}
	err := c.runHook(ctx, text, verb, values)
	if err != nil && !errors.Is(err, errReplyLost) {
		c.broken = ctx.Err() != nil
		if errors.Is(err, &mysql.MySQLError{Number: 1213}) {
			c.inTx, c.pending = false, nil
		}
		return nil, err
	}
	c.apply(text, values)
	if c.broken = err != nil; c.broken {
		return nil, mysql.ErrInvalidConn
	}
	return driver.ResultNoRows, nil
}

func (c *conn) runHook(ctx context.Context, text, verb string, values []any) error {
	s := c.s
	s.mu.Lock()
	hook := s.hook
	if verb == "INSERT" {
		s.inserts, s.texts[text] = append(s.inserts, values), true
		s.busy++
		s.peak = max(s.peak, s.busy)
		defer func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.busy--
		}()
	}
	s.mu.Unlock()
	if hook == nil {
		return nil
	}
	return hook(ctx, verb, values)
}

func (c *conn) apply(text string, values []any) {
	c.pending = append(c.pending, values...)
	switch text {
	case "START TRANSACTION":
		c.inTx = true
	case "COMMIT":
		c.inTx = false
	case "ROLLBACK":
		c.inTx, c.pending = false, nil
	}
	if !c.inTx {
		c.s.mu.Lock()
		defer c.s.mu.Unlock()
		c.s.committed, c.pending = append(c.s.committed, c.pending...), nil
	}
}

func (c *conn) QueryContext(_ context.Context, text string, _ []driver.NamedValue) (driver.Rows, error) {
	switch {
	case strings.Contains(text, "information_schema"):
		return &rows{[]driver.Value{"BASE TABLE", "InnoDB", true, false, false, false}}, nil
	case strings.Contains(text, "@@autocommit"):
		return &rows{[]driver.Value{true, false, true, false, c.s.maxPacket}}, nil
	case strings.Contains(text, "@@sql_mode"):
		return &rows{[]driver.Value{true, false}}, nil
	}
	return &rows{}, nil
}

// rows has one row, or none.
type rows struct{ row []driver.Value }

func (r *rows) Columns() []string { return make([]string, len(r.row)) }
func (r *rows) Close() error      { return nil }

func (r *rows) Next(dest []driver.Value) error {
	if r.row == nil {
		return io.EOF
	}
	copy(dest, r.row)
	r.row = nil
	return nil
}
