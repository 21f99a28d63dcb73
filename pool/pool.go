// Package pool lends a bounded set of connections to many goroutines, fairly.
//
// A connection is whatever [Config.Dial] returns, a lease is the right to use
// one, and a waiter is a caller queued for a lease. Waiters are served in
// arrival order by direct hand-off. Dials, checks and closes run in the
// background, and each holds one of the pool's slots for as long as it lasts,
// so the maximum is never exceeded. A pool at rest has no goroutine.
package pool

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// closeGrace is how long Close lets Config.Close take before it cancels it.
const closeGrace = time.Second

// A Pool lends connections of type T. It is safe for concurrent use.
type Pool[T any] struct {
	cfg     Config[T] // Max and Min are guarded by mu; the rest is constant
	epoch   time.Time
	reading atomic.Int64 // the instant that roughNow reuses, or 0
	spent   sync.Pool    // of *waiter[T]

	work       context.Context // of dials and checks
	stopWork   context.CancelFunc
	closes     context.Context // of Config.Close
	stopCloses context.CancelFunc

	// mu guards all that follows. The pools of a budget share one. Nothing
	// blocks while it is held.
	mu      *lock[T]
	state   state
	queue   queue[T]
	conns   map[*conn[T]]struct{} // open: idle or lent
	idle    []*conn[T]            // a stack: the last is lent first
	last    *conn[T]              // the one returned most recently
	gen     uint64                // Drain retires connections of earlier generations
	dials   dials
	closing int
	share   share // the pool's standing in its budget
	counts  Counters

	// briefest is the length of the shortest recent lease. It falls at once and
	// at most doubles, so it stays low unless all the work is long.
	briefest time.Duration

	timer      *time.Timer
	wakeAt     instant       // when timer fires
	gaugedAt   instant       // when gaugeHeatLocked last ran
	progressAt instant       // the last sign that the queue is not stalled
	changed    chan struct{} // non-nil while awaitLocked waits
}

type state uint8

const (
	running  state = iota
	stopping       // serves its waiters and refuses new callers
	closed
)

// A conn is a connection and what the pool knows of it. The pool's mutex guards
// the fields that change.
type conn[T any] struct {
	pool    *Pool[T]
	value   T
	gen     uint64
	expires instant

	lease    uint64  // counts hand-outs and returns: odd while lent
	since    instant // when it was last lent or returned
	heardAt  instant // when it was last known to work
	checking bool    // idle, and Config.Check is using it
	retired  bool
	spared   bool // past its time, and kept by Config.Spare
	activity activity
}

func (c *conn[T]) lent() bool { return c.lease&1 == 1 }

// New returns a pool, and starts to open its minimum in the background.
func New[T any](cfg Config[T]) (*Pool[T], error) {
	if cfg.Dial == nil || cfg.Close == nil {
		return nil, errors.New("pool: Config needs both Dial and Close")
	}
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	if cfg.DialTimeout <= 0 {
		cfg.DialTimeout = defaultDialTimeout
	}
	p := &Pool[T]{cfg: cfg, mu: new(lock[T]), epoch: time.Now(), conns: map[*conn[T]]struct{}{}, wakeAt: never}
	if b := cfg.Budget; b != nil {
		p.mu, p.epoch = &b.mu, b.epoch
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := cfg.Budget.reserveLocked(cfg.Min); err != nil {
		return nil, err
	}
	p.work, p.stopWork = context.WithCancel(context.Background())
	p.closes, p.stopCloses = context.WithCancel(context.Background())
	p.settleLocked(p.now())
	return p, nil
}

// settleLocked does all that the pool's state calls for. Every change that
// could help a waiter ends with it, so no wake-up can be lost.
func (p *Pool[T]) settleLocked(now instant) {
	p.serveLocked(now)
	p.growLocked(now)
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

// awaitLocked returns once done reports true or ctx ends. It unlocks meanwhile.
func (p *Pool[T]) awaitLocked(ctx context.Context, done func() bool) error {
	for !done() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if p.changed == nil {
			p.changed = make(chan struct{})
		}
		changed := p.changed
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
	return nil
}

// Ready waits until the minimum is open. If ctx ends first, the error also
// gives the last dial failure.
func (p *Pool[T]) Ready(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.awaitLocked(ctx, func() bool { return p.state != running || len(p.conns) >= p.cfg.Min })
	switch {
	case err != nil:
		return p.contextErrorLocked(err)
	case p.state != running:
		return ErrClosed
	}
	return nil
}

// Shutdown refuses new callers, serves those who already wait, and closes the
// pool once every lease has returned. If ctx ends first, it closes the pool all
// the same and returns the context's error.
func (p *Pool[T]) Shutdown(ctx context.Context) error {
	p.mu.Lock()
	p.state = max(p.state, stopping)
	p.settleLocked(p.now())
	err := p.awaitLocked(ctx, func() bool { return p.queue.len == 0 && len(p.idle) == len(p.conns) })
	p.mu.Unlock()
	p.Close()
	return err
}

// Close fails the waiters, closes the idle connections and waits for the pool's
// background work to end. Lent connections close when they return.
func (p *Pool[T]) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state != closed {
		p.state = closed
		p.stopWork()
		if p.timer != nil {
			p.timer.Stop()
		}
		_ = p.cfg.Budget.reserveLocked(-p.cfg.Min) // giving back cannot fail
		p.failWaitersLocked(ErrClosed)
		p.sweepLocked(p.now())
	}
	defer time.AfterFunc(closeGrace, p.stopCloses).Stop()
	_ = p.awaitLocked(context.Background(), func() bool { return p.dials.running+p.closing == 0 })
}
