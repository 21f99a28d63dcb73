// Package pooling judges the pool by a real server's own counts.
package pooling

import (
	"database/sql"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
	"github.com/pooledmysql/pooledmysql/integration/internal/relay"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// An app is a sql.DB that reaches an account of its own through a relay.
type app struct {
	*testing.T
	db     *sql.DB
	pool   *pooledmysql.Pool
	server *dbtest.Server
	relay  *relay.Relay
}

// each runs test, in parallel with others, on an app for each flavour.
func each(t *testing.T, params string, test func(a app)) {
	t.Helper()
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		t.Parallel()
		test(open(t, s, params))
	})
}

func open(t *testing.T, s *dbtest.Server, params string) app {
	t.Helper()
	a := app{T: t, server: s, relay: relay.Start(t, s.Addr)}
	var err error
	a.db, err = sql.Open("pooledmysql", s.DSNVia(a.relay.Addr(), params))
	a.must(err)
	t.Cleanup(func() { a.must(a.db.Close()) })
	a.pool, err = pooledmysql.PoolOf(a.db)
	a.must(err)
	return a
}

func (a app) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a app) work() {
	if _, err := a.db.Exec("DO SLEEP(0.002)"); err != nil {
		a.Error(err)
	}
}

// burst has n callers work the given number of times each.
func (a app) burst(n, times int) {
	var callers sync.WaitGroup
	for range n {
		callers.Go(func() {
			for range times {
				a.work()
			}
		})
	}
	callers.Wait()
}

// load keeps n callers working until the test ends.
func (a app) load(n int) {
	var stopped atomic.Bool
	var callers sync.WaitGroup
	for range n {
		callers.Go(func() {
			for !stopped.Load() && !a.Failed() {
				a.work()
			}
		})
	}
	a.Cleanup(func() {
		stopped.Store(true)
		callers.Wait()
	})
}

// hold takes n connections at once, and returns the function that gives them back.
func (a app) hold(n int) (release func()) {
	a.Helper()
	conns := make([]*sql.Conn, n)
	for i := range conns {
		var err error
		conns[i], err = a.db.Conn(a.Context())
		a.must(err)
	}
	return func() {
		for _, conn := range conns {
			a.must(conn.Close())
		}
	}
}

func (a app) awaitSessions(n int) {
	a.Helper()
	dbtest.Eventually(a, fmt.Sprint("the server has ", n, " sessions"), func() bool { return a.server.Sessions(a) == n })
}

func (a app) awaitStats(what string, cond func(pooledmysql.Stats) bool) {
	a.Helper()
	dbtest.Eventually(a, what, func() bool { return cond(a.pool.Stats()) })
}

func (a app) expectLogins(want int) {
	a.Helper()
	if got := a.server.Connects(a); got != want {
		a.Errorf("the server saw %d logins, want %d", got, want)
	}
}
