package soak_test

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/batch"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

// ceiling is the highest maximum that a pool or the budget is ever given.
const ceiling = 16

// A fleet is one pool on its own and three under a budget.
type fleet struct {
	apps            []*app
	budget          *pooledmysql.Budget
	alone, budgeted sockets
	addr            atomic.Value // the string that new dials go to
}

// An app is one sql.DB and what lives as long as it does.
type app struct {
	*sql.DB
	tag      int // which each of its sessions holds in @tag
	pool     *pooledmysql.Pool
	insert   *sql.Stmt
	writer   *batch.Writer
	progress atomic.Int64 // jobs that succeeded
}

func openFleet(t *testing.T, s *dbtest.Server, addr string) *fleet {
	budget, err := pooledmysql.NewBudget("", ceiling)
	must(t, err)
	f := &fleet{budget: budget}
	f.addr.Store(addr)
	t.Cleanup(f.close)
	for tag, params := range [][]string{
		{},
		{"poolMin=1"},
		{"interpolateParams=true", "poolIdleTTL=200ms"},
		{"poolStmtCache=2", "poolMaxLifetime=2s"},
	} {
		// Commit takes no context, so only readTimeout ends one whose reply was dropped.
		cfg := s.Config(append(params, "readTimeout=10s", fmt.Sprint("@tag=", tag))...)
		counted := &f.alone
		opts := []pooledmysql.Option{pooledmysql.WithMax(ceiling), pooledmysql.WithLogger(slog.New(slog.DiscardHandler))}
		if tag > 0 {
			counted, opts = &f.budgeted, append(opts, pooledmysql.WithBudget(budget))
		}
		cfg.DialFunc = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return counted.dial(ctx, network, f.addr.Load().(string))
		}
		connector, err := pooledmysql.NewConnector(cfg, opts...)
		must(t, err)
		a := &app{DB: sql.OpenDB(connector), tag: tag, pool: connector.Pool()}
		a.insert, err = a.Prepare(insertNumber)
		must(t, err)
		a.writer, err = batch.New(a.DB, insertNumber, batch.WithConnections(2))
		must(t, err)
		f.apps = append(f.apps, a)
	}
	return f
}

func (f *fleet) close() {
	for _, a := range f.apps {
		a.writer.Close()
		a.Close()
	}
	f.budget.Close()
}

// sockets counts those that its dial has opened.
type sockets struct {
	mu         sync.Mutex
	open, peak int
}

func (s *sockets) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	s.add(1)
	return socket{conn.(*net.TCPConn), sync.OnceFunc(func() { s.add(-1) })}, nil
}

func (s *sockets) add(n int) (open, peak int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open += n
	s.peak = max(s.peak, s.open)
	return s.open, s.peak
}

func (s *sockets) count() (open, peak int) { return s.add(0) }

type socket struct {
	*net.TCPConn
	closed func()
}

func (s socket) Close() error {
	s.closed()
	return s.TCPConn.Close()
}
