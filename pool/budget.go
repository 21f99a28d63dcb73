package pool

import (
	"fmt"
	"time"
)

// A Budget caps the connections of several pools together. Connections never
// pass between pools; slots do, when one pool's connection closes and another
// pool dials. Name a budget in [Config.Budget].
type Budget[T any] struct {
	epoch time.Time

	mu       lock[T] // guards what follows, and every pool of the budget
	max      int
	reserved int                   // the sum of the pools' minimums
	slots    int                   // taken by connections that are open, opening or closing
	conns    map[*conn[T]]struct{} // open
	anyIdle  bool                  // false only if none of conns is idle
	needy    []*Pool[T]            // includes every pool that has waiters or is below its minimum
	dials    []*budgetDial[T]      // under way, oldest first
	moves    int64
}

// BudgetStats is a budget's state at one moment.
type BudgetStats struct {
	Max      int
	Reserved int // the sum of the pools' minimums
	Open     int // Idle + InUse
	Idle     int
	InUse    int
	Waiting  int
	Changing int   // slots whose connection is opening or closing
	Moves    int64 // connections closed so far to make room for another pool
}

// NewBudget returns a budget of n connections.
func NewBudget[T any](n int) (*Budget[T], error) {
	b := &Budget[T]{epoch: time.Now(), conns: map[*conn[T]]struct{}{}}
	if err := b.SetMax(n); err != nil {
		return nil, err
	}
	return b, nil
}

// SetMax changes the budget's size as [Pool.SetMax] does a pool's. It fails if
// n is below 1 or below the sum of the pools' minimums.
func (b *Budget[T]) SetMax(n int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if n < 1 {
		return fmt.Errorf("pool: the budget is %d and must be at least 1", n)
	}
	if n < b.reserved {
		return errOverReserved(b.reserved, n)
	}
	b.max = n
	now := time.Since(b.epoch)
	for b.overLocked() {
		c, _ := b.longestIdleLocked()
		if c == nil {
			break
		}
		c.pool.retireIdleLocked(func(o *conn[T]) (Reason, bool) { return Shrunk, o == c })
		b.enlistLocked(c.pool)
	}
	b.grantLocked(now)
	return nil
}

// Stats returns a consistent snapshot.
func (b *Budget[T]) Stats() BudgetStats {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := BudgetStats{Max: b.max, Reserved: b.reserved, Open: len(b.conns), Changing: b.slots - len(b.conns), Moves: b.moves}
	for c := range b.conns {
		if c.lent() {
			s.InUse++
		}
	}
	s.Idle = s.Open - s.InUse
	for _, p := range b.needy {
		s.Waiting += p.queue.len
	}
	return s
}

// reserveLocked adds n to the sum of the minimums. A nil budget has no limit.
func (b *Budget[T]) reserveLocked(n int) error {
	if b == nil {
		return nil
	}
	if b.reserved+n > b.max {
		return errOverReserved(b.reserved+n, b.max)
	}
	b.reserved += n
	return nil
}

func errOverReserved(minimums, budget int) error {
	return fmt.Errorf("pool: the minimums would add up to %d, more than a budget of %d", minimums, budget)
}

// overLocked reports whether more is open than a lowered budget allows.
func (b *Budget[T]) overLocked() bool { return b != nil && len(b.conns) > b.max }
