package pool

import (
	"cmp"
	"slices"
	"time"
)

// Stats is a pool's state at one moment, and its totals so far.
type Stats struct {
	Max     int
	Min     int
	Open    int // Idle + InUse
	Idle    int
	InUse   int
	Waiting int
	Dialing int // these two hold slots and are not counted in Open
	Closing int

	Counters
}

// Counters are totals since a pool was made.
type Counters struct {
	Acquires int64         // leases given
	Waits    int64         // callers who waited for more than a dial or a check of their own
	WaitTime time.Duration // how long those waited
	Canceled int64         // waiters whose context ended
	Timeouts int64         // waiters failed with ErrTimeout
	Stalls   int64         // waiters failed with ErrStalled
	Refused  int64         // callers failed with ErrQueueFull

	Dials        int64 // started
	DialFailures int64
	Closes       [reasons]int64 // by Reason
}

// Stats returns a consistent snapshot.
func (p *Pool[T]) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Stats{
		Max:      p.cfg.Max,
		Min:      p.cfg.Min,
		Open:     len(p.conns),
		Idle:     len(p.idle),
		InUse:    len(p.conns) - len(p.idle),
		Waiting:  p.queue.len,
		Dialing:  p.dials.running,
		Closing:  p.closing,
		Counters: p.counts,
	}
}

// Held is a connection that is lent. It is still its holder's, so only those
// parts of it that are safe for concurrent use may be read.
type Held[T any] struct {
	Conn T
	Age  time.Duration // of the lease
}

// Held returns the lent connections, oldest lease first.
func (p *Pool[T]) Held() []Held[T] {
	var held []Held[T]
	p.mu.Lock()
	now := p.now()
	for c := range p.conns {
		if c.lent() {
			held = append(held, Held[T]{c.value, now - c.since})
		}
	}
	p.mu.Unlock()
	slices.SortFunc(held, func(a, b Held[T]) int { return cmp.Compare(b.Age, a.Age) })
	return held
}
