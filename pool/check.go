package pool

import (
	"context"
	"time"
)

const (
	trustFor     = time.Second // how long a connection may be silent and be lent unchecked
	checkTimeout = time.Second
	keepAlive    = 30 * time.Second // under the idle limits of common load balancers

	patientCheckTimeout = 10 * time.Second // see checkTimeoutLocked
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
	timeout := p.checkTimeoutLocked(c)
	go func() {
		ctx, cancel := context.WithTimeout(p.work, timeout)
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

// checkTimeoutLocked is patient with the only connection of a program that may
// depend on it: replacing it after a mere pause would lose its state unnoticed.
// Under a budget, that would hold up other pools.
func (p *Pool[T]) checkTimeoutLocked(c *conn[T]) time.Duration {
	if len(p.conns) == 1 && p.cfg.Budget == nil && p.cfg.Spare != nil && p.cfg.Spare(c.value, IdleTTL) {
		return patientCheckTimeout
	}
	return checkTimeout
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
