package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"net"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/relay"
)

// poolSize is the limit on connections, where a case names no other.
const poolSize = 10

// A contender is one way of doing a case's work.
type contender struct {
	name      string
	ours      bool
	unlimited bool   // database/sql's pool is left at its defaults
	prepared  bool   // the app prepares its statements once
	param     string // for the DSN
}

var (
	defaults     = contender{name: "stock defaults", unlimited: true}
	tuned        = contender{name: "stock tuned"}
	interpolated = contender{name: "stock interpolated", param: "interpolateParams=true"}
	prepared     = contender{name: "stock hand-prepared", prepared: true}
	ours         = contender{name: "pooledmysql", ours: true}
	oursPrepared = contender{name: "pooledmysql hand-prepared", ours: true, prepared: true}

	everyone = []contender{defaults, tuned, interpolated, prepared, ours, oursPrepared}
	pair     = []contender{tuned, ours}
)

// A handle is a contender's sql.DB for one round.
type handle struct {
	*sql.DB
	contender
	dials atomic.Int64 // begun, whether or not they worked

	sockets context.Context // when it ends, so do the handle's sockets and dials
	cut     context.CancelFunc
}

// open returns a handle of at most size connections to addr.
func (b *bench) open(c contender, addr string, size int) *handle {
	params := []string{"parseTime=true"}
	if c.param != "" {
		params = append(params, c.param)
	}
	h := &handle{contender: c}
	h.sockets, h.cut = context.WithCancel(context.Background())
	cfg := b.server.Config(params...)
	cfg.Addr, cfg.DialFunc, cfg.Logger = addr, h.dial, &mysql.NopLogger{}

	var connector driver.Connector
	if c.ours {
		connector = must(pooledmysql.NewConnector(cfg, pooledmysql.WithMax(size)))
	} else {
		connector = must(mysql.NewConnector(cfg))
	}
	h.DB = sql.OpenDB(connector)
	if !c.ours && !c.unlimited {
		h.SetMaxOpenConns(size)
		h.SetMaxIdleConns(size)
	}
	return h
}

func (h *handle) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	h.dials.Add(1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.sockets, cancel)()
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err == nil {
		context.AfterFunc(h.sockets, func() { _ = conn.Close() })
	}
	return conn, err
}

// close fails the waiters at once. Calls under way get a moment to end, and then
// lose their sockets: some of those to a flooded server would never be answered.
func (h *handle) close() {
	_ = h.Close() // it fails on sockets that a fault has broken
	time.AfterFunc(100*time.Millisecond, h.cut)
}

// warm leaves n connections open and idle.
func (h *handle) warm(n int) {
	for range n {
		defer must(h.Conn(context.Background())).Close()
	}
}

// relay starts a relay to the server. The caller closes it.
func (b *bench) relay() *relay.Relay { return must(relay.Listen(b.server.Addr)) }
