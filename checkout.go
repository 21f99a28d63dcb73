package pooledmysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql/internal/callsite"
	"github.com/pooledmysql/pooledmysql/internal/session"
	"github.com/pooledmysql/pooledmysql/pool"
)

// reclaimAfter is how long a lease waits for its first use when database/sql
// took it in advance.
const reclaimAfter = 10 * time.Millisecond

type lease = pool.Lease[*session.Session]

// conn is the handle of one checkout.
//
// database/sql has a pool of its own, which cannot be turned off and parks
// connections without telling the driver. So a handle never enters it: IsValid,
// which database/sql calls when the app is done, releases the lease and answers
// false. database/sql serializes the calls on a handle.
type conn struct {
	pool    *Pool
	site    *callsite.Site
	checker driver.NamedValueChecker

	lease   lease
	session *session.Session // nil once the lease has ended; a handle never moves to another
	claimed bool             // the app has this checkout
	calls   int
	ended   error // why the lease ended early

	reclaim *time.Timer // takes back a lease that is not claimed
	leak    *time.Timer // logs a lease that is held too long
	lentAt  time.Time   // set while the pool is observed
}

func (c *conn) checkOut(ctx context.Context, site *callsite.Site) error {
	l, err := c.pool.acquire(ctx)
	if err != nil {
		return err
	}
	c.lease, c.session = l, l.Conn()
	c.checker = c.session.Checker()
	if site.Method != "" {
		c.claim(site)
		return nil
	}
	// Under SetMaxOpenConns, database/sql connects from a goroutine of its own,
	// and may park the handle unused and never call it again.
	if _, timed := ctx.Deadline(); !timed && ctx.Done() != nil {
		c.reclaim = time.AfterFunc(reclaimAfter, func() { release(l) })
	}
	return nil
}

func (c *conn) claim(site *callsite.Site) {
	c.claimed, c.site = true, site
	c.session.Holder.Start(site)
	c.leak = c.pool.watchForLeak(c.session)
	if c.pool.observers.active() {
		c.lentAt = time.Now()
	}
}

// stopReclaim reports whether the handle still has its lease.
func (c *conn) stopReclaim() bool {
	if c.reclaim != nil && !c.reclaim.Stop() {
		c.session = nil
	}
	c.reclaim = nil
	return c.session != nil
}

// start begins a call on the session. Unless it fails, finish must follow.
func (c *conn) start(ctx context.Context, text string) error {
	if !c.claimed && c.ended == nil {
		if !c.stopReclaim() {
			l, err := c.pool.acquire(ctx)
			if err != nil {
				return err
			}
			c.lease, c.session = l, l.Conn()
		}
		c.claim(callsite.Here())
	}
	if c.session == nil {
		return driver.ErrBadConn
	}
	if text != "" {
		c.session.Holder.Runs(text)
	}
	c.calls++
	c.lease.Busy()
	return nil
}

// finish ends a call whose outcome was err, and returns err.
func (c *conn) finish(ctx context.Context, err error) error {
	c.lease.Rest()
	// A cancel that closes the socket before the call is sent shows as ErrBadConn too.
	if err != nil && ctx.Err() == nil && c.session.Misplaced(err, c.calls == 1) && c.lease.DrainGeneration() {
		c.pool.log().Warn("the server turned read-only or dropped a connection; replacing the pool's connections", "error", err)
	}
	if c.session.Finish(ctx, err) {
		// At once, since a Tx or Conn may be held while the server works on.
		c.end(err, false)
	}
	return err
}

// end ends the lease, and keeps the connection only if it is wanted and works.
func (c *conn) end(why error, keep bool) {
	if c.ended != nil {
		return
	}
	c.ended = mysql.ErrInvalidConn // as the stock driver reports a closed connection
	if errors.Is(why, context.Canceled) || errors.Is(why, context.DeadlineExceeded) {
		c.ended = why
	}
	if !c.stopReclaim() {
		return
	}
	if c.leak != nil {
		c.leak.Stop()
	}
	if !c.lentAt.IsZero() {
		c.pool.observers.each(func(o *Observer) func(time.Duration) { return o.Use }, c.lentAt)
	}
	if keep {
		c.session.Reset()
	}
	if keep && c.session.Valid() {
		release(c.lease)
	} else {
		c.lease.Discard()
	}
	c.session = nil
}

func release(l lease) {
	s := l.Conn()
	s.Park()
	l.ReleaseSilent(s.Silent())
}

// IsValid releases the lease and answers false, so the handle is dropped.
func (c *conn) IsValid() bool {
	c.end(nil, true)
	return false
}

// Close destroys the connection of a checkout that skipped IsValid. That is how
// database/sql acts on ErrBadConn, and how an app discards a session.
func (c *conn) Close() error {
	c.end(nil, !c.claimed)
	return nil
}

// ResetSession is called only when a wrapper above hides IsValid, so that
// database/sql has parked the handle. The handle then keeps its session.
func (c *conn) ResetSession(ctx context.Context) error {
	c.pool.warnHidden.Do(func() {
		c.pool.log().Warn("a driver wrapper hides IsValid, so connections do not return to the pool; " + wrapAdvice)
	})
	if !c.claimed && c.ended == nil {
		return nil
	}
	if c.session == nil || !c.session.Peek(ctx) {
		return driver.ErrBadConn
	}
	return nil
}
