package pool

import (
	"context"
	"time"
)

const (
	trustFor     = time.Second // how long a connection may be silent and be lent unchecked
	checkTimeout = time.Second
	keepAlive    = 30 * time.Second // under the idle limits of common load balancers
)

// trusted reports whether c can be lent without a check.
func (p *Pool[T]) trusted(c *conn[T], now instant) bool {
	return p.cfg.Check == nil || (!c.checking && now-c.heardAt <= trustFor)
}

// checkLocked checks an idle connection in the background, where it lies. No
// caller's deadline applies, since cutting a check short costs the connection.
func (p *Pool[T]) checkLocked(c *conn[T]) {
	if c.checking {
		return
	}
	c.checking = true
	go func() {
		ctx, cancel := context.WithTimeout(p.work, checkTimeout)
		defer cancel()
		start := p.now()
		err := p.cfg.Check(ctx, c.value)

		p.mu.Lock()
		defer p.mu.Unlock()
		now := p.now()
		c.checking = false
		switch {
		case c.retired:
			go c.close(true)
		case err == nil:
			c.heardAt = now
			p.watchIdleLocked(c, now)
		default:
			p.checkFailedLocked(c, now-start >= checkTimeout-time.Millisecond, start)
		}
		p.settleLocked(now)
	}()
}

// checkFailedLocked retires c. A check that timed out means that something on
// the way drops traffic, so the others that had fallen silent by then retire
// too: finding that out one by one would cost a second each.
func (p *Pool[T]) checkFailedLocked(c *conn[T], timedOut bool, start instant) {
	beneath := true
	p.retireIdleLocked(func(o *conn[T]) (Reason, bool) {
		if o == c {
			beneath = false
			return Unhealthy, true
		}
		return Unhealthy, timedOut && (o.heardAt <= c.heardAt || (beneath && o.heardAt < start))
	})
}
