package pooledmysql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/pooledmysql/pooledmysql/internal/session"
	"github.com/pooledmysql/pooledmysql/pool"
)

// The ways in which the wait for a connection fails, for [errors.Is]. A wait that
// the caller's context ends matches that context's error instead.
var (
	// ErrStalled means that no connection was lent or used for poolStallTimeout:
	// the holders have leaked their connections or wait for each other.
	ErrStalled = pool.ErrStalled
	// ErrTimeout means that the caller waited for poolAcquireTimeout.
	ErrTimeout = pool.ErrTimeout
	// ErrQueueFull means that poolMaxWaiters callers were waiting already.
	ErrQueueFull = pool.ErrQueueFull
	// ErrClosed means that the pool is closed or shutting down.
	ErrClosed = pool.ErrClosed
)

// A Pool is the connections behind one sql.DB. It is safe for concurrent use.
type Pool struct {
	conns    *pool.Pool[*session.Session]
	sessions session.Group
	budget   *Budget

	name      string
	address   string
	logger    *slog.Logger
	leakWarn  time.Duration
	observers observers

	warnHidden sync.Once
	unregister sync.Once
}

// registry holds the names of the open pools and budgets.
var registry = struct {
	sync.Mutex
	pools   map[string]*Pool
	budgets map[string]*Budget
}{pools: map[string]*Pool{}, budgets: map[string]*Budget{}}

// PoolOf returns the pool behind db.
func PoolOf(db *sql.DB) (*Pool, error) {
	if d, ok := db.Driver().(Driver); ok && d.pool != nil {
		return d.pool, nil
	}
	return nil, fmt.Errorf("pooledmysql: the driver of this sql.DB is %T; if that wraps pooledmysql, set poolName and use Lookup", db.Driver())
}

// Lookup returns the open pool whose poolName is name.
func Lookup(name string) (*Pool, error) {
	registry.Lock()
	defer registry.Unlock()
	if p := registry.pools[name]; p != nil {
		return p, nil
	}
	return nil, fmt.Errorf("pooledmysql: no open pool has poolName %q", name)
}

func newPool(s settings, sessions session.Config) (*Pool, error) {
	registry.Lock()
	defer registry.Unlock()
	if registry.pools[s.name] != nil {
		return nil, fmt.Errorf("pooledmysql: poolName %q is taken by an open pool; close that one or choose another name", s.name)
	}
	budget, err := s.findBudgetLocked()
	if err != nil {
		return nil, err
	}
	p := &Pool{name: s.name, address: s.address, logger: s.logger, leakWarn: s.leakWarn, budget: budget}
	sessions.Log, sessions.Kill, sessions.StmtCache = p.log, s.kill, s.stmtCache
	cfg := pool.Config[*session.Session]{
		Dial:        p.dial,
		Close:       p.sessions.CloseSession,
		Check:       checkIdle,
		Limits:      s.Limits,
		DialTimeout: s.dialTimeout,
		Server:      s.address,
		Full:        session.Full,
		Describe:    describeHolder,
		// The stock driver has neither limit by default, so a sequential program
		// may count on its USE or SET for ever.
		Spare: func(conn *session.Session, why pool.Reason) bool {
			set := s.ttlSet
			if why == pool.Lifetime {
				set = s.lifetimeSet
			}
			return !set && conn.HoldsState()
		},
	}
	if budget != nil {
		cfg.Budget, sessions.KillBudget = budget.conns, budget.joinLocked(s.address)
	}
	p.sessions.Config = sessions
	if p.conns, err = pool.New(cfg); err != nil { // the settings are sound, so it is the budget
		budget.leaveLocked(s.address)
		return nil, fmt.Errorf("pooledmysql: poolMin does not fit in the budget: %w", err)
	}
	if s.name != "" {
		registry.pools[s.name] = p
	}
	return p, nil
}

func (p *Pool) dial(ctx context.Context) (*session.Session, error) {
	start := time.Now()
	s, err := p.sessions.Dial(ctx)
	if err == nil {
		p.observers.each(func(o *Observer) func(time.Duration) { return o.Dial }, start)
	}
	return s, err
}

func checkIdle(ctx context.Context, s *session.Session) error {
	s.Unpark()
	defer s.Park()
	return s.Check(ctx)
}

// acquire returns a lease on a connection that the server has not closed. It
// replaces stale ones itself, because database/sql tries only three times.
func (p *Pool) acquire(ctx context.Context) (lease, error) {
	var start time.Time
	if p.observers.active() {
		start = time.Now()
	}
	for stale := 0; stale == 0 || stale <= p.conns.Stats().Max; stale++ {
		l, err := p.conns.Acquire(ctx)
		if err != nil {
			return l, err
		}
		l.Conn().Unpark()
		if l.Conn().JustReplied() || l.Conn().Peek(ctx) {
			if !start.IsZero() {
				p.observers.each(func(o *Observer) func(time.Duration) { return o.Wait }, start)
			}
			return l, nil
		}
		l.Discard()
	}
	return lease{}, errors.Join(errors.New("pooledmysql: the server closes connections as soon as they open"), driver.ErrBadConn)
}

func (p *Pool) log() *slog.Logger {
	logger := p.logger
	if logger == nil {
		logger = slog.Default()
	}
	return logger.With(slog.Group("pooledmysql", "pool", p.name))
}

// Name returns poolName, which may be empty.
func (p *Pool) Name() string { return p.name }

// Budget returns the budget that the pool shares, or nil.
func (p *Pool) Budget() *Budget { return p.budget }

// SetMax changes the maximum, and never blocks. Raising it serves waiters at
// once. Lowering it closes idle connections at once and busy ones as they
// return. It fails if n is below 1 or below the minimum.
func (p *Pool) SetMax(n int) error { return p.conns.SetMax(n) }

// SetMin changes the minimum, which opens in the background. It fails if n is
// negative, above the maximum, or more than the pool's budget has left.
func (p *Pool) SetMin(n int) error { return p.conns.SetMin(n) }

// Drain replaces every connection, idle ones at once and busy ones as they
// return. New dials resolve the address again. It never blocks.
func (p *Pool) Drain() { p.conns.Drain() }

// Ready waits until the minimum is open, for a readiness probe. With a minimum
// of 0 it returns at once. If ctx ends first, the error also gives the last dial
// failure.
func (p *Pool) Ready(ctx context.Context) error { return p.conns.Ready(ctx) }

// Shutdown fails new callers with [ErrClosed], serves those who already wait,
// and closes the pool once every lease has returned. If ctx ends first, it closes
// the pool all the same and returns the context's error.
func (p *Pool) Shutdown(ctx context.Context) error {
	defer p.close()
	return p.conns.Shutdown(ctx)
}

func (p *Pool) close() {
	p.conns.Close()
	p.sessions.Close()
	p.unregister.Do(func() {
		registry.Lock()
		defer registry.Unlock()
		delete(registry.pools, p.name)
		p.budget.leaveLocked(p.address)
	})
}
