package pool

import "slices"

// A Reason is why a connection closed.
type Reason uint8

// The reasons. They index [Counters.Closes].
const (
	IdleTTL   Reason = iota // idle for the TTL, above the minimum
	Lifetime                // at the end of its lifetime
	Shrunk                  // above a lowered maximum
	Drained                 // opened before a drain
	Unhealthy               // it failed a check, or was silent as long as one that timed out
	Discarded               // by its holder
	Moved                   // its slot went to another pool of the budget
	Shutdown                // the pool closed
	reasons
)

// String returns a name fit for a metric label.
func (r Reason) String() string {
	return [reasons]string{"idle_ttl", "lifetime", "shrunk", "drained", "unhealthy", "discarded", "moved", "shutdown"}[r]
}

// dueLocked reports whether a connection that is not lent should close, and why.
func (p *Pool[T]) dueLocked(c *conn[T], now instant) (Reason, bool) {
	switch {
	case p.state == closed:
		return Shutdown, true
	case c.gen != p.gen:
		return Drained, true
	case len(p.conns) > p.cfg.Max || p.cfg.Budget.overLocked():
		return Shrunk, true
	case now >= c.expires && !p.spareLocked(c, Lifetime):
		return Lifetime, true
	case now >= after(c.since, p.cfg.IdleTTL) && len(p.conns) > p.cfg.Min && p.queue.len == 0 && !p.spareLocked(c, IdleTTL):
		return IdleTTL, true
	}
	return 0, false
}

// spareLocked reports whether c outlives its time. Only the connection that a
// sequential program is on may: waiters show that the program is not one.
func (p *Pool[T]) spareLocked(c *conn[T], why Reason) bool {
	alone := p.queue.len == 0 || (p.queue.len == 1 && c.checking)
	c.spared = c == p.last && alone && p.cfg.Spare != nil && p.cfg.Spare(c.value, why)
	return c.spared
}

// sweepLocked closes the idle connections that are due, longest idle first, and
// keeps the rest alive.
func (p *Pool[T]) sweepLocked(now instant) {
	p.retireIdleLocked(func(c *conn[T]) (Reason, bool) { return p.dueLocked(c, now) })
	for _, c := range p.idle {
		if p.cfg.Check != nil && now >= c.heardAt+keepAlive {
			p.checkLocked(c)
		}
		p.watchIdleLocked(c, now)
	}
	p.settleLocked(now)
}

func (p *Pool[T]) retireIdleLocked(due func(*conn[T]) (Reason, bool)) {
	p.idle = slices.DeleteFunc(p.idle, func(c *conn[T]) bool {
		why, ok := due(c)
		if ok {
			p.retireLocked(c, why)
		}
		return ok
	})
}

// retireLocked closes, in the background, a connection that is off the stack.
func (p *Pool[T]) retireLocked(c *conn[T], why Reason) {
	p.forgetLocked(c, why)
	if !c.checking { // else it closes when the check ends
		go c.close(true)
	}
}

// forgetLocked counts c as closing. A call of c.close must follow.
func (p *Pool[T]) forgetLocked(c *conn[T], why Reason) {
	c.retired = true
	delete(p.conns, c)
	if b := p.cfg.Budget; b != nil {
		delete(b.conns, c)
	}
	if p.last == c {
		p.last = nil
	}
	p.closing++
	p.counts.Closes[why]++
}

// close closes c and then frees its slot: in its pool, and in the budget too
// unless that slot is promised to a dial.
func (c *conn[T]) close(freeBudget bool) {
	p := c.pool
	p.cfg.Close(p.closes, c.value)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.closing--
	if b := p.cfg.Budget; b != nil && freeBudget {
		b.slots--
	}
	p.settleLocked(p.now())
}
