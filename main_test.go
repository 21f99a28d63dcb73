package pooledmysql_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/go-sql-driver/mysql"
	"go.uber.org/goleak"

	"github.com/pooledmysql/pooledmysql"
)

// nowhere starts a DSN whose dials fail with errNowhere, and touch no network.
const nowhere = "app:hunter2@nowhere(db)/shop"

var errNowhere = errors.New("there is no server")

func TestMain(m *testing.M) {
	mysql.RegisterDialContext("nowhere", func(context.Context, string) (net.Conn, error) { return nil, errNowhere })
	goleak.VerifyTestMain(m)
}

// A rig is a sql.DB over a fake server.
type rig struct {
	*testing.T
	*sql.DB
	server *fakeServer
	pool   *pooledmysql.Pool
	log    *logBuffer
}

// bubble runs test on a new rig, on synctest's clock.
func bubble(t *testing.T, test func(r rig), opts ...pooledmysql.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newRig(t, new(fakeServer), nil, opts...)) })
}

// newRig puts above, unless it is nil, between database/sql and the driver.
func newRig(t *testing.T, server *fakeServer, above func(driver.Connector) driver.Connector, opts ...pooledmysql.Option) rig {
	t.Helper()
	log := new(logBuffer)
	c, err := pooledmysql.Wrap(server, append(opts, pooledmysql.WithLogger(slog.New(slog.NewTextHandler(log, nil))))...)
	must(t, err)
	top := driver.Connector(c)
	if above != nil {
		top = above(c)
	}
	db := sql.OpenDB(top)
	t.Cleanup(func() { must(t, errors.Join(db.Close(), c.Close())) })
	return rig{t, db, server, c.Pool(), log}
}

func (r rig) exec(text string, args ...any) {
	r.Helper()
	if _, err := r.Exec(text, args...); err != nil {
		r.Errorf("%s: %v", text, err)
	}
}

// hold takes a connection and uses it once.
func (r rig) hold() *sql.Conn {
	r.Helper()
	conn, err := r.Conn(r.Context())
	must(r, err)
	r.Cleanup(func() { _ = conn.Close() })
	must(r, conn.PingContext(r.Context()))
	return conn
}

// stats returns the pool's state once all its background work is blocked.
func (r rig) stats() pooledmysql.Stats {
	synctest.Wait()
	return r.pool.Stats()
}

// background starts call, lets it run until it blocks, and returns its outcome.
func background(call func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	synctest.Wait()
	return done
}

type querier interface {
	QueryRowContext(context.Context, string, ...any) *sql.Row
}

// connectionOf returns the number of the connection that q runs a query on.
func connectionOf(tb testing.TB, q querier) (id int) {
	tb.Helper()
	must(tb, q.QueryRowContext(tb.Context(), "SELECT id").Scan(&id))
	return id
}

func open(tb testing.TB, dsn string) (*sql.DB, *pooledmysql.Pool) {
	tb.Helper()
	db, err := sql.Open("pooledmysql", dsn)
	must(tb, err)
	tb.Cleanup(func() { must(tb, db.Close()) })
	p, err := pooledmysql.PoolOf(db)
	must(tb, err)
	return db, p
}

func openError(dsn string) error {
	db, err := sql.Open("pooledmysql", dsn)
	if err == nil {
		_ = db.Close()
	}
	return err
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

func (b *logBuffer) lines() int { return strings.Count(b.String(), "\n") }

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// first is for calls whose failure would make the test meaningless.
func first[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errOf[T any](_ T, err error) error { return err }

func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func is(tb testing.TB, err, want error) {
	tb.Helper()
	if !errors.Is(err, want) {
		tb.Fatalf("got error %v, want %v", err, want)
	}
}

func contains(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("%q lacks %q", text, part)
		}
	}
}

// says checks that err is an error whose text has every part.
func says(tb testing.TB, err error, parts ...string) {
	tb.Helper()
	if err == nil {
		tb.Errorf("no error; want one that says %q", parts)
		return
	}
	contains(tb, err.Error(), parts...)
}
