// Package budgets judges budgets by a real server's own counts.
package budgets

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// A service has tenants that share one budget, named after its own account.
type service struct {
	*testing.T
	server  *dbtest.Server
	size    int
	tenants []*tenant

	// A server's list of sessions lags behind closes, so the most that were ever
	// open at once is counted at the sockets.
	sockets atomic.Pointer[gauge]
}

// A tenant is a sql.DB with an account and a schema of its own.
type tenant struct {
	*sql.DB
	account *dbtest.Server
	pool    *pooledmysql.Pool
}

// each runs test, in parallel with others, on a service for each flavour.
func each(t *testing.T, size int, test func(s *service)) {
	t.Helper()
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, server *dbtest.Server) {
		s := &service{T: t, server: server, size: size}
		s.sockets.Store(new(gauge))
		test(s)
	})
}

func (s *service) dsn(account *dbtest.Server, addr string, params ...string) string {
	return account.DSNVia(addr, append(params, fmt.Sprintf("poolBudget=%s&poolBudgetMax=%d", s.server.User, s.size))...)
}

func (s *service) addTenant(params ...string) *tenant {
	s.Helper()
	account := s.server.NewAccount(s)
	return s.open(account, s.dsn(account, account.Addr, params...))
}

func (s *service) addTenants(n int) {
	s.Helper()
	for range n {
		s.addTenant()
	}
}

func (s *service) open(account *dbtest.Server, dsn string) *tenant {
	s.Helper()
	cfg, err := mysql.ParseDSN(dsn)
	s.must(err)
	cfg.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
		return s.sockets.Load().dial(ctx, network, addr)
	}
	connector, err := pooledmysql.NewConnector(cfg)
	s.must(err)
	t := &tenant{sql.OpenDB(connector), account, connector.Pool()}
	s.Cleanup(func() { s.must(t.Close()) })
	s.tenants = append(s.tenants, t)
	return t
}

func (s *service) budget() *pooledmysql.Budget { return s.tenants[0].pool.Budget() }

func (s *service) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *service) hold(t *tenant) *sql.Conn {
	s.Helper()
	conn, err := t.Conn(s.Context())
	s.must(err)
	s.Cleanup(func() { _ = conn.Close() })
	return conn
}

// load keeps n callers working on t until stop is called or the test ends.
func (s *service) load(t *tenant, n int) (stop func()) {
	var stopped atomic.Bool
	var callers sync.WaitGroup
	for range n {
		callers.Go(func() {
			for !stopped.Load() && !s.Failed() {
				if _, err := t.Exec("DO SLEEP(0.002)"); err != nil {
					s.Error(err)
				}
			}
		})
	}
	stop = func() {
		stopped.Store(true)
		callers.Wait()
	}
	s.Cleanup(stop)
	return stop
}

// sessions returns how many sessions the server has for all the tenants.
func (s *service) sessions() int {
	s.Helper()
	users := "''"
	for _, t := range s.tenants {
		users += ", '" + t.account.User + "'"
	}
	return s.server.Int(s, "SELECT COUNT(*) FROM information_schema.processlist WHERE user IN ("+users+")")
}

func (s *service) awaitSessions(n int) {
	s.Helper()
	dbtest.Eventually(s, fmt.Sprint("the server has ", n, " sessions"), func() bool { return s.sessions() == n })
}

func (s *service) awaitWaiters(n int) {
	s.Helper()
	dbtest.Eventually(s, fmt.Sprint(n, " callers wait"), func() bool { return s.budget().Stats().Waiting == n })
}

func (s *service) expectPeak(want int) {
	s.Helper()
	g := s.sockets.Load()
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.peak != want {
		s.Errorf("%d sockets were open at once, want %d", g.peak, want)
	}
}

// A gauge counts the sockets that it has dialed and that are still open.
type gauge struct {
	mu         sync.Mutex
	open, peak int
}

func (g *gauge) add(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.open += n
	g.peak = max(g.peak, g.open)
}

func (g *gauge) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	g.add(1)
	return socket{conn.(*net.TCPConn), sync.OnceFunc(func() { g.add(-1) })}, nil
}

type socket struct {
	*net.TCPConn
	closed func()
}

func (s socket) Close() error {
	s.closed() // first, since Close wakes a reader who may free the slot
	return s.TCPConn.Close()
}
