package pool

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	defaultDialTimeout = 10 * time.Second

	// firstDials is how many dials a new queue starts with. A burst of short
	// work is over before they end, so it leaves few connections behind. A queue
	// that lasts earns one more for each success, which doubles them each round.
	firstDials = 4

	// fullRetries is how often a full server may refuse an empty pool before the
	// waiters hear of it: a server takes a moment to notice that we have closed.
	fullRetries = 5

	firstBackoff = 5 * time.Millisecond
	// The longest pause between failing dials depends on who is kept waiting.
	strandedBackoff = 200 * time.Millisecond // waiters, and no connection
	queuedBackoff   = time.Second            // waiters who have others to share
	refillBackoff   = 3 * time.Second        // only the minimum
)

// dials is the state of a pool's dialing.
type dials struct {
	running  int
	extra    int     // dials allowed at once beyond firstDials
	failures int     // in a row
	err      error   // the last of them
	triedAt  instant // when a dial last started or failed
	jitter   float64 // scales the backoff, so that pools do not retry in step
}

// growLocked starts the dials that the waiters and the minimum call for.
func (p *Pool[T]) growLocked(now instant) {
	if b := p.cfg.Budget; b != nil {
		b.requestLocked(p, now)
		return
	}
	for p.shouldDialLocked(now) {
		p.dialLocked(nil, now)
	}
}

func (p *Pool[T]) shouldDialLocked(now instant) bool {
	d := &p.dials
	if len(p.conns)+d.running+p.closing >= p.cfg.Max || d.running >= firstDials+d.extra {
		return false
	}
	short := p.queue.len - len(p.idle)
	if p.state == running {
		short = max(short, p.cfg.Min-len(p.conns))
	}
	if short <= d.running {
		return false
	}
	if d.failures > 0 {
		if retryAt := d.triedAt + p.backoffLocked(); now < retryAt {
			p.wakeByLocked(retryAt, now)
			return false
		}
	}
	return true
}

func (p *Pool[T]) backoffLocked() time.Duration {
	limit := queuedBackoff
	if p.queue.len == 0 {
		limit = refillBackoff
	} else if len(p.conns) == 0 {
		limit = strandedBackoff
	}
	return time.Duration(p.dials.jitter * float64(min(limit, firstBackoff<<min(p.dials.failures-1, 10))))
}

// dialLocked takes a slot and dials in the background. If the slot comes from
// another pool of the budget, that pool's connection, donor, closes first.
func (p *Pool[T]) dialLocked(donor *conn[T], now instant) {
	values := context.Background()
	if p.queue.len > 0 {
		values = context.WithoutCancel(p.queue.newest().ctx)
	}
	ctx, cancel := context.WithCancel(values)
	claim := p.cfg.Budget.startDialLocked(p, cancel, now)
	gen := p.gen
	p.dials.running++
	p.dials.triedAt = now
	p.counts.Dials++

	go func() {
		defer cancel()
		defer context.AfterFunc(p.work, cancel)()
		if donor != nil {
			donor.close(false)
		}
		value, err := p.callDial(ctx)

		p.mu.Lock()
		defer p.mu.Unlock()
		now := p.now()
		p.dials.running--
		interrupted := p.cfg.Budget.endDialLocked(claim, err, now)
		if err == nil {
			p.dialedLocked(&conn[T]{pool: p, value: value, gen: gen, since: now, heardAt: now, expires: after(now, p.lifetime())}, now)
		} else if !interrupted && p.state != closed {
			p.dialFailedLocked(err, now)
		}
		p.settleLocked(now)
	}()
}

// callDial turns a panic into the error of the waiters, since none of them could
// recover it on this goroutine.
func (p *Pool[T]) callDial(ctx context.Context) (value T, err error) {
	ctx, cancel := context.WithTimeout(ctx, p.cfg.DialTimeout)
	defer cancel()
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("pool: the dial panicked: %v", r)
		}
	}()
	value, err = p.cfg.Dial(ctx)
	if err == context.DeadlineExceeded { //nolint:errorlint // bare, it would pass for the waiter's own
		err = fmt.Errorf("pool: the dial took over %v: %w", p.cfg.DialTimeout, err)
	}
	return value, err
}

func (p *Pool[T]) lifetime() time.Duration {
	return p.cfg.MaxLifetime - rand.N(p.cfg.MaxLifetime/5+1)
}

func (p *Pool[T]) dialedLocked(c *conn[T], now instant) {
	p.dials.failures, p.dials.err = 0, nil
	p.conns[c] = struct{}{}
	if b := p.cfg.Budget; b != nil {
		b.conns[c], b.anyIdle = struct{}{}, true
	}
	switch why, due := p.dueLocked(c, now); {
	case due:
		p.retireLocked(c, why)
	case p.queue.len > len(p.idle):
		p.dials.extra++
		p.handOffLocked(c, now)
	default:
		// At the bottom, so that a sequential program stays on its connection.
		p.idle = slices.Insert(p.idle, 0, c)
		p.watchIdleLocked(c, now)
	}
}

func (p *Pool[T]) dialFailedLocked(err error, now instant) {
	d := &p.dials
	d.failures++
	d.err, d.triedAt, d.extra, d.jitter = err, now, 0, 1-rand.Float64()/4
	p.counts.DialFailures++

	if len(p.conns) > 0 {
		return // the waiters have connections to queue for
	}
	if p.cfg.Full != nil && p.cfg.Full(err) && (d.running+p.closing > 0 || d.failures < fullRetries) {
		return
	}
	p.failWaitersLocked(err)
}
