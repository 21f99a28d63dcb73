// Package session is one MySQL connection as the pool needs it: which server it
// reached, whether it still works, what it keeps prepared, and how to end its
// work on the server.
package session

import (
	"context"
	"database/sql/driver"
	"errors"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/pooledmysql/pooledmysql/pool"
)

// Config is what the sessions of one pool have in common.
type Config struct {
	Connector driver.Connector
	Log       func() *slog.Logger

	// Stock says that Connector is the stock driver's own.
	Stock bool
	// Identify asks each new connection about its server. Kills, statement reuse
	// and failover need the answers.
	Identify bool
	// TextFirst offers a call with arguments to the connection's text protocol
	// before preparing it. It is set if interpolateParams is, or may be.
	TextFirst bool
	// RejectReadOnly is the stock setting of that name.
	RejectReadOnly bool
	// StmtCache is the most statements that a session keeps prepared.
	StmtCache int
	// Kill ends a session on the server when a call on it was broken off.
	Kill bool
	// KillBudget, if set, bounds the killing connections of several groups.
	KillBudget *pool.Budget[*Session]
}

// A Group opens and closes the sessions of one pool.
type Group struct {
	Config

	Kills, KillFailures                atomic.Int64
	StmtHits, StmtMisses, StmtRuledOut atomic.Int64

	killer   killer
	failover failover
	lasting  lastingTexts
	rule     sharedRule

	countsRows atomic.Bool // the app uses FOUND_ROWS()
}

// errUnknownNetwork stands in for an error that quotes the network, which in a
// mistyped DSN can be the password. Only a dial can tell: apps register their own.
var errUnknownNetwork = errors.New("pooledmysql: the DSN's network is not tcp, unix or a registered one; the form is user:password@tcp(host:port)/database")

// Dial opens a session.
func (g *Group) Dial(ctx context.Context) (*Session, error) {
	inner, err := g.Connector.Connect(ctx)
	if _, unknown := errors.AsType[net.UnknownNetworkError](err); unknown {
		return nil, errUnknownNetwork
	}
	if err != nil {
		return nil, err
	}
	s := newSession(g, inner)
	if g.Identify {
		if err := s.identify(ctx); err != nil {
			_ = inner.Close()
			return nil, err
		}
	}
	return s, nil
}

// closeLag is how long a server may go on counting a session that we have closed.
// A close has no reply, and the driver does not wait for the server to hang up.
// With its cores busy, a server can take several milliseconds to get to it.
const closeLag = 10 * time.Millisecond

// CloseSession closes s, and returns once its slot may be used again. If a call
// on s was broken off, the server carries on with it, so that is ended first.
func (g *Group) CloseSession(ctx context.Context, s *Session) {
	s.delist()
	_ = s.inner.Close() // nobody could act on a failure
	if s.brokenOff != nil && g.Kill && s.server.run != "" {
		g.kill(ctx, s)
	} else if g.Identify {
		time.Sleep(closeLag)
	}
}

// Close closes the connection used for kills. Later kills open one of their own.
func (g *Group) Close() { g.killer.close() }

// A throttle lets something happen at most once in a period.
type throttle struct{ last atomic.Pointer[time.Time] }

func (t *throttle) allow(period time.Duration) bool {
	last, now := t.last.Load(), time.Now()
	return (last == nil || now.Sub(*last) >= period) && t.last.CompareAndSwap(last, &now)
}
