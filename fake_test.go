package pooledmysql_test

import (
	"context"
	"database/sql/driver"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
)

// A fakeServer is a driver.Connector that keeps a log of what reaches it. Its
// connections are numbered from 1, and each query returns that number. The
// statement "SLEEP 1s" takes that long, and "BAD" fails with driver.ErrBadConn.
type fakeServer struct {
	mu      sync.Mutex
	conns   []*fakeConn
	log     []string
	dialErr error

	dialTime, closeTime time.Duration
}

func (s *fakeServer) Connect(ctx context.Context) (driver.Conn, error) {
	if err := sleep(ctx, s.dialTime); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dialErr != nil {
		return nil, s.dialErr
	}
	c := &fakeConn{server: s, id: len(s.conns) + 1}
	s.conns = append(s.conns, c)
	return c, nil
}

func (s *fakeServer) Driver() driver.Driver { return s }

func (s *fakeServer) Open(string) (driver.Conn, error) { return s.Connect(context.Background()) }

func (s *fakeServer) refuse(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dialErr = err
}

// restart ends every connection without telling its client.
func (s *fakeServer) restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.conns {
		c.stale = true
	}
}

func (s *fakeServer) dials() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.conns)
}

func (s *fakeServer) open() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.conns {
		if !c.closed {
			n++
		}
	}
	return n
}

// heard returns the log, whose entries read "1: COMMIT".
func (s *fakeServer) heard() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.log)
}

func sleep(ctx context.Context, d time.Duration) error {
	if d == 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

type fakeConn struct {
	server        *fakeServer
	id            int
	stale, closed bool // guarded by server.mu
	calls         int  // unguarded, so that the race detector sees two users at once
}

func (c *fakeConn) usable() bool {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	return !c.stale && !c.closed
}

func (c *fakeConn) send(ctx context.Context, text string) error {
	c.calls++
	if text == "BAD" || !c.usable() {
		return driver.ErrBadConn
	}
	c.server.mu.Lock()
	c.server.log = append(c.server.log, fmt.Sprintf("%d: %s", c.id, text))
	c.server.mu.Unlock()
	d, _ := time.ParseDuration(strings.TrimPrefix(text, "SLEEP "))
	err := sleep(ctx, d)
	if err != nil { // the stock driver can only close the socket
		c.markClosed()
	}
	return err
}

func (c *fakeConn) markClosed() {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.closed = true
}

func (c *fakeConn) Close() error {
	c.calls++
	time.Sleep(c.server.closeTime)
	c.markClosed()
	return nil
}

func (c *fakeConn) IsValid() bool {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	return !c.closed
}

func (c *fakeConn) ResetSession(context.Context) error {
	if !c.usable() {
		return driver.ErrBadConn
	}
	return nil
}

func (c *fakeConn) Ping(ctx context.Context) error { return c.ResetSession(ctx) }

func (c *fakeConn) ExecContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Result, error) {
	if len(args) > 0 {
		return nil, driver.ErrSkip
	}
	return driver.RowsAffected(1), c.send(ctx, text)
}

func (c *fakeConn) QueryContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Rows, error) {
	if _, err := c.ExecContext(ctx, text, args); err != nil {
		return nil, err
	}
	return &fakeRows{value: int64(c.id)}, nil
}

func (c *fakeConn) Prepare(text string) (driver.Stmt, error) {
	return fakeStmt{c, text}, c.send(context.Background(), "PREPARE "+text)
}

func (c *fakeConn) Begin() (driver.Tx, error) { return c, c.send(context.Background(), "BEGIN") }
func (c *fakeConn) Commit() error             { return c.send(context.Background(), "COMMIT") }
func (c *fakeConn) Rollback() error           { return c.send(context.Background(), "ROLLBACK") }

type fakeStmt struct {
	conn *fakeConn
	text string
}

func (s fakeStmt) NumInput() int { return strings.Count(s.text, "?") }
func (s fakeStmt) Close() error  { return s.conn.send(context.Background(), "CLOSE "+s.text) }

func (s fakeStmt) Exec([]driver.Value) (driver.Result, error) {
	return s.conn.ExecContext(context.Background(), s.text, nil)
}

func (s fakeStmt) Query([]driver.Value) (driver.Rows, error) {
	return s.conn.QueryContext(context.Background(), s.text, nil)
}

type fakeRows struct {
	value int64
	read  bool
}

func (r *fakeRows) Columns() []string { return []string{"id"} }
func (r *fakeRows) Close() error      { return nil }

func (r *fakeRows) Next(dest []driver.Value) error {
	if r.read {
		return io.EOF
	}
	dest[0], r.read = r.value, true
	return nil
}
