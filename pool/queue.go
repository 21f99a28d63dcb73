package pool

import (
	"context"
	"math/bits"
	"time"
)

// A waiter is a caller queued for a lease.
type waiter[T any] struct {
	ctx     context.Context
	arrival instant
	slot    int  // its place in the queue
	queued  bool // it waits for more than a dial or a check of its own

	// Whoever takes the waiter off the queue sets conn or err and signals done.
	done chan struct{}
	conn *conn[T]
	err  error
	next *waiter[T] // see lock
}

// A queue holds waiters in arrival order, under a tree of their deadlines that
// finds the first with enough time left without a scan.
type queue[T any] struct {
	slots []*waiter[T] // nil where a waiter has left; the capacity is a power of two
	head  int          // the first slot that is not nil
	len   int

	// latest[cap(slots)+i] is the deadline of slots[i], or 0 for none there,
	// and latest[n] is the later of latest[2n] and latest[2n+1].
	latest []instant
}

const (
	minQueueSlots  = 4
	keptQueueSlots = 256 // an empty queue larger than this gives its memory back
)

// next returns who is served next. The queue must not be empty.
//
// That is the first waiter, until queueing has cost it half its time, or left it
// less than even the briefest lease needs. Then the pool is overloaded, and
// strict order would give every connection to the waiter nearest its deadline,
// whose work is cut off and wasted. So the turn passes to the earliest waiter
// that has as much time left as the first began with, or else to the one with
// the most.
func (q *queue[T]) next(now instant, briefest time.Duration) *waiter[T] {
	first, deadline := q.first(), q.latest[cap(q.slots)+q.head]
	allowed, left := deadline-first.arrival, deadline-now
	if deadline == never || (left > allowed/2 && (left > briefest || allowed <= briefest)) {
		return first
	}
	return q.earliestUntil(min(after(now, max(allowed, 1)), q.latest[1]))
}

// earliestUntil returns the first waiter whose deadline is t or later.
func (q *queue[T]) earliestUntil(t instant) *waiter[T] {
	n := 1
	for n < cap(q.slots) {
		if n *= 2; q.latest[n] < t {
			n++
		}
	}
	return q.slots[n-cap(q.slots)]
}

func (q *queue[T]) first() *waiter[T]  { return q.slots[q.head] }
func (q *queue[T]) newest() *waiter[T] { return q.slots[len(q.slots)-1] }

func (q *queue[T]) push(w *waiter[T], deadline instant) {
	if len(q.slots) == cap(q.slots) {
		q.compact()
	}
	w.slot = len(q.slots)
	q.slots = append(q.slots, w)
	q.len++
	q.setDeadline(w.slot, max(deadline, 1))
}

func (q *queue[T]) remove(w *waiter[T]) {
	q.slots[w.slot] = nil
	q.setDeadline(w.slot, 0)
	switch q.len--; {
	case q.len > 0:
		for q.first() == nil {
			q.head++
		}
		for q.newest() == nil {
			q.slots = q.slots[:len(q.slots)-1]
		}
	case cap(q.slots) > keptQueueSlots:
		*q = queue[T]{}
	default:
		q.slots, q.head = q.slots[:0], 0
	}
}

func (q *queue[T]) setDeadline(slot int, deadline instant) {
	for n := cap(q.slots) + slot; n > 0 && q.latest[n] != deadline; n /= 2 {
		q.latest[n] = deadline
		deadline = max(deadline, q.latest[n^1])
	}
}

// compact moves the waiters to the front and leaves at least as many slots
// free, which spreads its cost over as many pushes.
func (q *queue[T]) compact() {
	old, deadlines := q.slots, q.latest[cap(q.slots):]
	size := cap(old)
	if need := max(minQueueSlots, 2*q.len); size < need || size > 8*need {
		size = 1 << bits.Len(uint(need-1))
		q.slots, q.latest = make([]*waiter[T], size), make([]instant, 2*size)
	}
	n := 0
	for i, w := range old {
		if w != nil {
			w.slot, q.slots[n], q.latest[size+n] = n, w, deadlines[i]
			n++
		}
	}
	clear(q.slots[n:])
	clear(q.latest[size+n:])
	q.slots, q.head = q.slots[:n], 0
	for i := size - 1; i > 0; i-- {
		q.latest[i] = max(q.latest[2*i], q.latest[2*i+1])
	}
}
