package pool

import (
	"errors"
	"fmt"
	"time"
)

// The ways in which Acquire fails by itself, for [errors.Is].
var (
	ErrStalled   = errors.New("pool: stalled")
	ErrTimeout   = errors.New("pool: timed out waiting for a connection")
	ErrQueueFull = errors.New("pool: too many waiters")
	ErrClosed    = errors.New("pool: closed")
)

// explainLocked adds the pool's counts and the last dial failure to err.
func (p *Pool[T]) explainLocked(err error) error {
	counts := fmt.Sprintf("max %d, open %d, in use %d, waiting %d", p.cfg.Max, len(p.conns), len(p.conns)-len(p.idle), p.queue.len)
	if b := p.cfg.Budget; b != nil {
		counts += fmt.Sprintf(", budget %d of %d taken", b.slots, b.max)
	}
	if p.dials.err != nil {
		return fmt.Errorf("%w (%s); last dial failure: %w", err, counts, p.dials.err)
	}
	return fmt.Errorf("%w (%s)", err, counts)
}

// contextErrorLocked leaves a context's error bare, since programs compare it
// with ==, unless failing dials are the likely cause.
func (p *Pool[T]) contextErrorLocked(err error) error {
	if p.dials.err == nil {
		return err
	}
	return p.explainLocked(err)
}

func (p *Pool[T]) stallErrorLocked(oldest *conn[T], now instant) error {
	var holder string
	if oldest != nil {
		holder = fmt.Sprintf("; the oldest lease is %v old", (now - oldest.since).Round(time.Millisecond))
		if describe := oldest.pool.cfg.Describe; describe != nil {
			holder += ", " + describe(oldest.value)
		}
	}
	return p.explainLocked(fmt.Errorf("%w: no connection was lent or used for %v%s", ErrStalled, p.cfg.StallTimeout, holder))
}
