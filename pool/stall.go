package pool

import (
	"sync/atomic"
	"time"
)

// stallSampling is the longest time between two looks at the holders of a pool
// that has waiters.
const stallSampling = 250 * time.Millisecond

// activity tells whether a holder uses its connection. It is a counter that the
// pool samples, because a clock is too slow to read for every row.
type activity struct {
	marks  atomic.Uint64 // odd between Busy and Rest
	seen   uint64        // marks at the last sample
	seenAt instant       // when a sample last found use
}

// Busy tells the pool that the holder has started to use the connection, and
// must be followed by [Lease.Rest]. It matters only to [Limits.StallTimeout],
// which takes a holder that never calls it for one that is stuck.
func (l Lease[T]) Busy() { l.conn.activity.marks.Add(1) }

// Rest ends what [Lease.Busy] began.
func (l Lease[T]) Rest() { l.conn.activity.marks.Add(1) }

func (a *activity) lastSeen(now instant) instant {
	if marks := a.marks.Load(); marks != a.seen || marks&1 == 1 {
		a.seen, a.seenAt = marks, now
	}
	return a.seenAt
}

// detectStallLocked fails the waiters when nothing that could serve them has
// moved for the stall timeout: the holders have leaked or deadlocked.
func (p *Pool[T]) detectStallLocked(now instant) {
	if p.queue.len == 0 || p.cfg.StallTimeout == 0 {
		return
	}
	conns, underWay := p.conns, p.closing
	// Dials that keep failing are no progress, but a pool with no connection has
	// no holder to blame: its next dial answers the waiters.
	if p.dials.failures == 0 || len(p.conns) == 0 {
		underWay += p.dials.running
		if b := p.cfg.Budget; b != nil && len(p.conns) < p.cfg.Max {
			// Any holder in the budget could free the slot that this pool lacks.
			conns, underWay = b.conns, b.slots-len(b.conns)
		}
	}
	var oldest *conn[T]
	for c := range conns {
		p.progressAt = max(p.progressAt, c.since, c.activity.lastSeen(now))
		if c.checking {
			underWay++
		}
		if c.lent() && (oldest == nil || c.since < oldest.since) {
			oldest = c
		}
	}
	if underWay > 0 {
		p.progressAt = now
	}
	if now-p.progressAt >= p.cfg.StallTimeout {
		p.counts.Stalls += int64(p.queue.len)
		p.failWaitersLocked(p.stallErrorLocked(oldest, now))
	}
}
