package pool

import "time"

// A Lease is the right to use one connection, until it is released or
// discarded. Only the first of those calls counts, so Release can be deferred.
type Lease[T any] struct {
	conn *conn[T]
	id   uint64
}

// Conn returns the connection.
func (l Lease[T]) Conn() T { return l.conn.value }

// Release gives the connection back, in working order.
func (l Lease[T]) Release() { l.ReleaseSilent(0) }

// ReleaseSilent is Release by a holder who last heard from the connection d
// ago. That time counts towards the connection's next check.
func (l Lease[T]) ReleaseSilent(d time.Duration) {
	c, p := l.conn, l.conn.pool
	now := p.roughNow()
	p.mu.Lock()
	if c.lease == l.id {
		c.heardAt = max(c.heardAt, now-d)
		p.briefest = min(max(now-c.since, 0), 2*p.briefest+100*time.Microsecond)
		p.takeBackLocked(c, now)
	}
	p.mu.Unlock()
}

// Discard closes the connection, in the background.
func (l Lease[T]) Discard() {
	c, p := l.conn, l.conn.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.lease == l.id {
		c.lease++
		p.retireLocked(c, Discarded)
		p.settleLocked(p.now())
	}
}

// DrainGeneration is [Pool.Drain], unless this connection has been drained
// already, and reports which. When many holders meet the same fault, the pool
// drains once.
func (l Lease[T]) DrainGeneration() (drained bool) {
	p := l.conn.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if l.conn.gen != p.gen {
		return false
	}
	p.drainLocked()
	return true
}

// takeBackLocked finds the next use of a connection whose lease has ended.
func (p *Pool[T]) takeBackLocked(c *conn[T], now instant) {
	c.lease++
	c.since, c.spared = now, false
	if p.last != c && p.last != nil && p.last.spared {
		p.wakeByLocked(now, now) // no longer the last used, so no longer spared
	}
	p.last = c

	budget := p.cfg.Budget
	switch why, due := p.dueLocked(c, now); {
	case due:
		p.retireLocked(c, why)
	case budget != nil && budget.yieldLocked(c, now):
	case p.queue.len > 0 && p.trusted(c, now):
		p.handOffLocked(c, now)
	default:
		p.idle = append(p.idle, c)
		p.watchIdleLocked(c, now)
	}
	p.settleLocked(now)
}
