// Package libraries runs the libraries that apps use over the driver, on real servers. Each
// is opened by the code that docs/libraries.md shows.
package libraries

import (
	"database/sql"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

const (
	poolMax = 4
	workers = 12 // more than any limit, so that callers queue
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// An app is a service that has moved over, perhaps with its old tuning left in.
type app struct {
	*dbtest.Server
	maxOpen int
}

// each runs test on both servers: with no SetMaxOpenConns, with one below poolMax, which
// takes over the queue, and with one above it, which makes two queues.
func each(t *testing.T, test func(*testing.T, app)) {
	t.Helper()
	for _, maxOpen := range []int{0, poolMax - 1, poolMax + 2} {
		t.Run(fmt.Sprint("SetMaxOpenConns=", maxOpen), func(t *testing.T) {
			dbtest.Each(t, func(t *testing.T, s *dbtest.Server) { test(t, app{s, maxOpen}) })
		})
	}
}

func (a app) dsn(params ...string) string {
	return a.DSN(append(params, "parseTime=true", fmt.Sprint("poolMax=", poolMax))...)
}

// open returns a plain handle, for the libraries that take one.
func (a app) open(t *testing.T, params ...string) *sql.DB {
	t.Helper()
	db, err := sql.Open("pooledmysql", a.dsn(params...))
	check(t, err)
	a.adopt(t, db, poolOf(t, db))
	return db
}

// adopt gives db the old tuning, and closes it when the test ends, by when every lease must
// have returned.
func (a app) adopt(t *testing.T, db *sql.DB, pool *pooledmysql.Pool) {
	if a.maxOpen > 0 {
		db.SetMaxOpenConns(a.maxOpen)
		db.SetMaxIdleConns(a.maxOpen)
		db.SetConnMaxLifetime(time.Hour)
	}
	t.Cleanup(func() {
		defer db.Close()
		dbtest.Eventually(t, "every lease has returned", func() bool { return pool.Stats().InUse == 0 })
	})
}

func poolOf(t *testing.T, db *sql.DB) *pooledmysql.Pool {
	t.Helper()
	pool, err := pooledmysql.PoolOf(db)
	check(t, err)
	return pool
}

// together runs work in n goroutines.
func together(t *testing.T, n int, work func(worker int) error) {
	t.Helper()
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			if err := work(i); err != nil {
				t.Errorf("worker %d: %v", i, err)
			}
		})
	}
	wg.Wait()
}

// wantNoChurn checks, on the server's count, that no connection had to be replaced.
func (a app) wantNoChurn(t *testing.T) {
	t.Helper()
	if n := a.Connects(t); n > poolMax {
		t.Errorf("the server saw %d logins from a pool of %d", n, poolMax)
	}
}

// here returns its caller's file and line, as a Holder ends with them.
func here() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("(%s:%d)", file, line)
}

func wantHolder(t *testing.T, holders []pooledmysql.Holder, line, statement string) {
	t.Helper()
	if len(holders) != 1 || !strings.HasSuffix(holders[0].Caller, line) || holders[0].Statement != statement {
		t.Errorf("got the holders %+v, want one at %s that ran %q", holders, line, statement)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// expect is want for a worker, which returns its errors.
func expect[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s: got %v, want %v", what, got, want)
	}
	return nil
}
