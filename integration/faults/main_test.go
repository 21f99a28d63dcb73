// Package faults_test breaks calls, connections and servers under the pool, and
// judges the outcome by what the server itself reports.
package faults_test

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
	"github.com/pooledmysql/pooledmysql/integration/internal/relay"
)

const (
	// patience bounds a call that should not wait at all. It is under the
	// server's 50 s limit on a lock wait, which would hide a missing kill.
	patience = 30 * time.Second
	// pastTrust is longer than a connection may be silent and be lent unchecked.
	pastTrust = 1100 * time.Millisecond

	update      = "UPDATE items SET n = n + 1 WHERE id = 3"
	updateFirst = "UPDATE items SET n = 1 WHERE id = 1"
	insert      = "INSERT INTO items (n) VALUES (0)"
)

func TestMain(m *testing.M) {
	_ = mysql.SetLogger(&mysql.NopLogger{}) // fails only on nil
	dbtest.Main(m)
}

// An app is a sql.DB, its pool and what the pool has logged.
type app struct {
	*sql.DB
	pool *pooledmysql.Pool
	log  *logBuffer
}

func open(t *testing.T, cfg *mysql.Config, opts ...pooledmysql.Option) app {
	t.Helper()
	log := new(logBuffer)
	c, err := pooledmysql.NewConnector(cfg, append(opts, pooledmysql.WithLogger(slog.New(slog.NewTextHandler(log, nil))))...)
	must(t, err)
	a := app{sql.OpenDB(c), c.Pool(), log}
	t.Cleanup(func() { a.Close() })
	return a
}

// relayed starts a relay to s, and returns settings that dial through it.
func relayed(t *testing.T, s *dbtest.Server, params ...string) (*relay.Relay, *mysql.Config) {
	r, cfg := relay.Start(t, s.Addr), s.Config(params...)
	cfg.Addr = r.Addr()
	return r, cfg
}

// beforeWrite has the connections of cfg show each request to see.
func beforeWrite(cfg *mysql.Config, see func(request []byte)) {
	cfg.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return watchedSocket{conn.(*net.TCPConn), see}, nil
	}
}

type watchedSocket struct {
	*net.TCPConn
	see func([]byte)
}

func (s watchedSocket) Write(p []byte) (int, error) {
	s.see(p)
	return s.TCPConn.Write(p)
}

// warm leaves n connections idle.
func (a app) warm(t *testing.T, n int) {
	t.Helper()
	for range n {
		conn := a.conn(t)
		defer conn.Close()
		must(t, conn.PingContext(t.Context()))
	}
}

func (a app) conn(t *testing.T) *sql.Conn {
	t.Helper()
	conn, err := a.Conn(patient(t))
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func (a app) begin(t *testing.T) *sql.Tx {
	t.Helper()
	tx, err := a.BeginTx(t.Context(), nil)
	must(t, err)
	return tx
}

// wantKills waits for the pending kills, and checks how they ended.
func (a app) wantKills(t *testing.T, kills, failures int64) {
	t.Helper()
	var s pooledmysql.Stats
	dbtest.Eventually(t, "the kills end", func() bool {
		s = a.pool.Stats()
		return s.Kills+s.KillFailures >= kills+failures
	})
	if s.Kills != kills || s.KillFailures != failures {
		t.Fatalf("%d kills and %d failures, want %d and %d; log:\n%s", s.Kills, s.KillFailures, kills, failures, a.log)
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// A caller is a sql.DB, Tx or Conn.
type caller interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func exec(ctx context.Context, c caller, query string, args ...any) error {
	_, err := c.ExecContext(ctx, query, args...)
	return err
}

func sessionID(t *testing.T, c caller) (id int64) {
	t.Helper()
	must(t, c.QueryRowContext(patient(t), "SELECT CONNECTION_ID()").Scan(&id))
	return id
}

// createItems makes a table of three rows, with n = 0 in each.
func createItems(t *testing.T, s *dbtest.Server) {
	t.Helper()
	s.Exec(t, "DROP TABLE IF EXISTS items")
	s.Exec(t, "CREATE TABLE items (id INT PRIMARY KEY AUTO_INCREMENT, n INT NOT NULL)")
	s.Exec(t, "INSERT INTO items VALUES (1, 0), (2, 0), (3, 0)")
}

// lockLastItem makes the table and locks its last row, until unlock is called.
func lockLastItem(t *testing.T, s *dbtest.Server) (unlock func()) {
	t.Helper()
	createItems(t, s)
	tx, err := s.Admin.BeginTx(t.Context(), nil)
	must(t, err)
	must(t, tx.QueryRow("SELECT n FROM items WHERE id = 3 FOR UPDATE").Scan(new(int)))
	return func() { must(t, tx.Rollback()) }
}

// updates counts the updates applied. It queues behind any that still wait.
func updates(t *testing.T, s *dbtest.Server) int {
	t.Helper()
	return s.Int(t, "SELECT SUM(n) FROM items FOR UPDATE")
}

func inserts(t *testing.T, s *dbtest.Server) int {
	t.Helper()
	return s.Int(t, "SELECT COUNT(*) FROM items WHERE id > 3")
}

// working counts the account's sessions that run update, a locking read or a
// sleep. A statement is listed for a moment after its reply, so a test sets up
// with none of those.
func working(t *testing.T, s *dbtest.Server) int {
	t.Helper()
	return s.Int(t, `SELECT COUNT(*) FROM information_schema.processlist
		WHERE user = ? AND command <> 'Prepare' AND info REGEXP 'n [+] 1|FOR UPDATE|SLEEP'`, s.User)
}

// block starts call and waits until the server works on it. cancel cancels it
// and returns its error.
func block(t *testing.T, s *dbtest.Server, call func(context.Context) error) (cancel func() error) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	before, wait := working(t, s), background(t, func() error { return call(ctx) })
	dbtest.Eventually(t, "the call reaches the server", func() bool { return working(t, s) > before })
	return func() error {
		t.Helper()
		stop()
		return wait()
	}
}

func background(t *testing.T, call func() error) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return func() error {
		t.Helper()
		select {
		case err := <-done:
			return err
		case <-time.After(patience):
			t.Fatal("the call does not return")
			return nil
		}
	}
}

// repeat has n callers repeat call until stop, which waits for them.
func repeat(t *testing.T, n int, call func()) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	for range n {
		callers.Go(func() {
			for ctx.Err() == nil {
				call()
			}
		})
	}
	t.Cleanup(callers.Wait)
	return func() {
		cancel()
		callers.Wait()
	}
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func serverError(number uint16) error { return &mysql.MySQLError{Number: number} }

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
