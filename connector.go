package pooledmysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql/internal/callsite"
	"github.com/pooledmysql/pooledmysql/internal/session"
)

// A Connector serves one sql.DB from one [Pool]. Pass it to [database/sql.OpenDB].
type Connector struct {
	pool       *Pool
	closeInner func() error
}

var (
	_ driver.Connector = (*Connector)(nil)
	_ io.Closer        = (*Connector)(nil)
)

// NewConnector returns a Connector that dials with cfg, so that what a DSN cannot
// hold, such as TLS, DialFunc and BeforeConnect, applies. Pool keys in
// cfg.Params count as they do in a DSN, and opts override them.
func NewConnector(cfg *mysql.Config, opts ...Option) (*Connector, error) {
	if cfg == nil {
		return nil, errors.New("pooledmysql: NewConnector needs a Config")
	}
	cfg = cfg.Clone()
	s := defaults()
	if err := s.takeParams(cfg.Params); err != nil {
		return nil, err
	}
	if err := s.apply(opts); err != nil {
		return nil, err
	}
	inner, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, fmt.Errorf("pooledmysql: %w", err)
	}
	s.address, s.dialTimeout = cfg.Addr, cfg.Timeout
	return newConnector(s, session.Config{
		Connector: inner, Stock: true, Identify: true, TextFirst: cfg.InterpolateParams, RejectReadOnly: cfg.RejectReadOnly,
	})
}

// Wrap returns a Connector that pools the connections of any other, such as a
// tracing wrapper's or a mock's. It sends no SQL of its own and keeps no
// statements unless [WithKill] or [WithStmtCache] asks for it, so a mock's
// expectations hold. Closing it closes inner too, if that is an [io.Closer].
func Wrap(inner driver.Connector, opts ...Option) (*Connector, error) {
	if inner == nil {
		return nil, errors.New("pooledmysql: Wrap needs a Connector")
	}
	s := defaults()
	s.kill, s.stmtCache = false, 0
	if err := s.apply(opts); err != nil {
		return nil, err
	}
	return newConnector(s, session.Config{Connector: inner, Identify: s.kill || s.stmtCache > 0, TextFirst: true})
}

func newConnector(s settings, cfg session.Config) (*Connector, error) {
	p, err := newPool(s, cfg)
	if err != nil {
		return nil, err
	}
	c := &Connector{pool: p, closeInner: func() error { return nil }}
	if closer, ok := cfg.Connector.(io.Closer); ok {
		c.closeInner = sync.OnceValue(closer.Close)
	}
	return c, nil
}

// Connect waits its turn for a lease, and returns the handle that holds it.
func (c *Connector) Connect(ctx context.Context) (driver.Conn, error) {
	h := &conn{pool: c.pool}
	if err := h.checkOut(ctx, callsite.Here()); err != nil {
		return nil, err
	}
	return h, nil
}

// Driver returns a [Driver] through which [PoolOf] finds the pool.
func (c *Connector) Driver() driver.Driver { return Driver{c.pool} }

// Pool returns the connector's pool.
func (c *Connector) Pool() *Pool { return c.pool }

// Close closes the pool; sql.DB.Close calls it. It waits up to a second for
// pending kills. Connections in use close when they return.
func (c *Connector) Close() error {
	c.pool.close()
	return c.closeInner()
}
