package pool

import (
	"context"
	"slices"
	"time"
)

// A dial holds a slot of the budget, so pools whose servers do not answer could
// hold them all. Dials that hang are therefore kept to a quarter of the budget.

// slowDial is the age at which a dial counts as hanging.
const slowDial = time.Second

// A budgetDial is a dial under way in a pool of a budget.
type budgetDial[T any] struct {
	pool        *Pool[T]
	slowAt      instant
	cancel      context.CancelFunc
	interrupted bool
}

func (b *Budget[T]) startDialLocked(p *Pool[T], cancel context.CancelFunc, now instant) *budgetDial[T] {
	if b == nil {
		return nil
	}
	d := &budgetDial[T]{pool: p, slowAt: now + slowDial, cancel: cancel}
	b.dials = append(b.dials, d)
	return d
}

// endDialLocked reports whether the budget cut the dial short. Such a dial has
// not failed: its waiters keep their place.
func (b *Budget[T]) endDialLocked(d *budgetDial[T], err error, now instant) (interrupted bool) {
	if b == nil {
		return false
	}
	b.dials = slices.DeleteFunc(b.dials, func(o *budgetDial[T]) bool { return o == d })
	d.pool.share.slow = err != nil && now >= d.slowAt
	if err != nil {
		b.slots--
	}
	return d.interrupted
}

func (d *budgetDial[T]) hangs(now instant) bool {
	return !d.interrupted && (d.pool.share.slow || now >= d.slowAt)
}

func (b *Budget[T]) hangsOnLocked(server string, now instant) bool {
	return slices.ContainsFunc(b.dials, func(d *budgetDial[T]) bool { return d.hangs(now) && d.pool.cfg.Server == server })
}

// roomToHangLocked returns how many more dials may hang.
func (b *Budget[T]) roomToHangLocked(now instant) int {
	room := max(1, b.max/4)
	for _, d := range b.dials {
		if d.hangs(now) {
			room--
		}
	}
	return room
}

// mayDialLocked lets a pool that has no connection prove its server with one
// dial, and one whose last dial hung try again only within the quarter.
func (b *Budget[T]) mayDialLocked(p *Pool[T], now instant) bool {
	if len(p.conns) == 0 && p.dials.running > 0 {
		return false
	}
	return !p.share.slow || b.roomToHangLocked(now) > 0
}

// interruptLocked ends the hanging dials past the quarter, newest first, if a
// pool with a sound server waits for a slot.
func (b *Budget[T]) interruptLocked(now instant) {
	if len(b.dials) < 2 {
		return
	}
	p := b.nextLocked(now, func(p *Pool[T]) bool {
		return p.queue.len > 0 && p.dials.running == 0 && !p.share.slow
	})
	if p == nil {
		return
	}
	room := b.roomToHangLocked(now)
	for _, d := range slices.Backward(b.dials) {
		switch {
		case now < d.slowAt:
			d.pool.wakeByLocked(d.slowAt, now)
		case room < 0 && !d.interrupted:
			d.interrupted = true
			d.cancel()
			room++
		}
	}
}
