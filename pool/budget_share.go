package pool

import (
	"slices"
	"time"
)

// turn bounds the churn between the pools of a budget, and is how far that
// bends the order. Moving a slot costs a dial, so a connection that its own pool
// is using goes only to a waiter who came a turn before that pool's first, and
// a pool that already has connections gains only one such slot each turn.
const turn = 50 * time.Millisecond

// share is a pool's standing in its budget.
type share struct {
	needy    bool    // it is in Budget.needy
	gainedAt instant // when it last took a slot from another pool
	slow     bool    // its last dial hung
}

// requestLocked is growLocked for a pool of a budget.
func (b *Budget[T]) requestLocked(p *Pool[T], now instant) {
	b.anyIdle = b.anyIdle || len(p.idle) > 0
	b.enlistLocked(p)
	b.grantLocked(now)
}

func (p *Pool[T]) needyLocked() bool {
	return p.queue.len > 0 || (p.state == running && len(p.conns) < p.cfg.Min)
}

func (b *Budget[T]) enlistLocked(p *Pool[T]) {
	if !p.share.needy && p.needyLocked() {
		p.share.needy = true
		b.needy = append(b.needy, p)
	}
}

// waitingSinceLocked ranks pools: those that only lack their minimum come last.
func (p *Pool[T]) waitingSinceLocked() instant {
	if p.queue.len == 0 {
		return never
	}
	return p.queue.first().arrival
}

// bareLocked reports whether only a new slot can serve the pool's waiters.
func (p *Pool[T]) bareLocked() bool { return len(p.conns)+p.dials.running == 0 }

// entitledAtLocked returns from when the pool outranks a newcomer to another.
func (p *Pool[T]) entitledAtLocked() instant {
	if p.bareLocked() {
		return after(p.waitingSinceLocked(), turn)
	}
	return after(max(p.waitingSinceLocked(), p.share.gainedAt), turn)
}

// nextLocked returns, of the pools that would dial and pass ok, the one with
// the longest waiter.
func (b *Budget[T]) nextLocked(now instant, ok func(*Pool[T]) bool) (next *Pool[T]) {
	b.needy = slices.DeleteFunc(b.needy, func(p *Pool[T]) bool {
		p.share.needy = p.needyLocked()
		if p.share.needy && (next == nil || p.waitingSinceLocked() < next.waitingSinceLocked()) &&
			p.shouldDialLocked(now) && b.mayDialLocked(p, now) && ok(p) {
			next = p
		}
		return !p.share.needy
	})
	return next
}

// grantLocked gives out the free slots, and then those of idle connections.
func (b *Budget[T]) grantLocked(now instant) {
	for b.slots < b.max {
		p := b.nextLocked(now, func(p *Pool[T]) bool { return !b.hangsOnLocked(p.cfg.Server, now) })
		if p == nil && len(b.dials) > 0 {
			p = b.nextLocked(now, func(*Pool[T]) bool { return true })
		}
		if p == nil {
			return
		}
		b.slots++
		p.dialLocked(nil, now)
	}
	for b.slots == b.max && len(b.needy) > 0 {
		c, wanted := b.longestIdleLocked()
		if c == nil {
			b.interruptLocked(now)
			return
		}
		p := b.nextLocked(now, func(p *Pool[T]) bool {
			at := p.entitledAtLocked()
			if !wanted {
				if p.bareLocked() && p.queue.len > 0 {
					return true
				}
				at = min(at, c.since+turn)
			}
			if now < at {
				p.wakeByLocked(at, now)
			}
			return now >= at
		})
		if p == nil {
			return
		}
		c.pool.idle = slices.DeleteFunc(c.pool.idle, func(o *conn[T]) bool { return o == c })
		b.moveLocked(c, p, now)
	}
}

// yieldLocked gives the slot of a connection that was just returned to another
// pool, if that one has the better claim, and reports whether it did.
func (b *Budget[T]) yieldLocked(c *conn[T], now instant) bool {
	own := c.pool
	if b.slots != b.max || own.queue.len == 0 {
		return false // if c goes idle, grantLocked decides
	}
	p := b.nextLocked(now, func(p *Pool[T]) bool {
		return now >= p.entitledAtLocked() && p.waitingSinceLocked()+turn <= own.waitingSinceLocked()
	})
	if p != nil {
		b.moveLocked(c, p, now)
	}
	return p != nil
}

func (b *Budget[T]) moveLocked(c *conn[T], to *Pool[T], now instant) {
	c.pool.forgetLocked(c, Moved)
	b.moves++
	to.share.gainedAt = now
	to.dialLocked(c, now)
}

// longestIdleLocked returns the idle connection to give up first, and whether
// its pool wants it, for its minimum or through Config.Spare. Those go last.
func (b *Budget[T]) longestIdleLocked() (best *conn[T], wanted bool) {
	if !b.anyIdle {
		return nil, false
	}
	for c := range b.conns {
		if c.lent() || c.checking {
			continue
		}
		p := c.pool
		w := len(p.conns) <= p.cfg.Min || (c == p.last && p.cfg.Spare != nil && p.cfg.Spare(c.value, IdleTTL))
		if best == nil || (wanted && !w) || (wanted == w && c.since < best.since) {
			best, wanted = c, w
		}
	}
	b.anyIdle = best != nil
	return best, wanted
}
