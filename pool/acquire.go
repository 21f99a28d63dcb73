package pool

import (
	"context"
	"slices"
)

// Acquire returns a lease on a connection, waiting its turn if none is idle.
//
// It fails with the context's error, [ErrTimeout], [ErrStalled], [ErrQueueFull]
// or [ErrClosed], or with the error of a dial when no connection is open.
func (p *Pool[T]) Acquire(ctx context.Context) (Lease[T], error) {
	if err := ctx.Err(); err != nil {
		return Lease[T]{}, err
	}
	now := p.roughNow()
	p.mu.Lock()
	if top := len(p.idle) - 1; top >= 0 && p.queue.len == 0 && p.state == running && p.trusted(p.idle[top], now) {
		c := p.idle[top]
		p.idle[top], p.idle = nil, p.idle[:top]
		p.lendLocked(c, now)
		p.mu.Unlock()
		return Lease[T]{c, c.lease}, nil
	}
	w, err := p.enqueueLocked(ctx, now)
	p.mu.Unlock()
	if err != nil {
		return Lease[T]{}, err
	}
	return p.wait(ctx, w)
}

func (p *Pool[T]) enqueueLocked(ctx context.Context, now instant) (*waiter[T], error) {
	if p.state != running {
		return nil, ErrClosed
	}
	if p.cfg.MaxWaiters > 0 && p.queue.len-p.roomLocked() >= p.cfg.MaxWaiters {
		p.counts.Refused++
		return nil, p.explainLocked(ErrQueueFull)
	}
	if p.cfg.AcquireTimeout > 0 {
		now = p.now() // a rough arrival would time out early
	}
	w, ok := p.spent.Get().(*waiter[T])
	if !ok {
		w = &waiter[T]{done: make(chan struct{}, 1)}
	}
	w.ctx, w.arrival, w.queued = ctx, now, false
	deadline := never
	if t, ok := ctx.Deadline(); ok {
		deadline = t.Sub(p.epoch)
	}
	p.queue.push(w, deadline)
	if p.queue.len == 1 {
		p.dials.extra, p.progressAt = 0, now
		p.watchQueueLocked(now)
	}
	p.settleLocked(now)
	if w.queued = p.queue.len > len(p.idle)+p.dials.running; w.queued {
		p.counts.Waits++
	}
	return w, nil
}

// roomLocked returns how many waiters need only a check or a dial, and so do not
// count towards MaxWaiters: a cold pool must not refuse a burst that it can hold.
func (p *Pool[T]) roomLocked() int {
	if p.dials.failures > 0 {
		return len(p.idle)
	}
	unopened := p.cfg.Max - len(p.conns) - p.closing
	if b := p.cfg.Budget; b != nil {
		unopened = min(unopened, b.max-b.slots+p.dials.running)
	}
	return len(p.idle) + max(unopened, 0)
}

func (p *Pool[T]) wait(ctx context.Context, w *waiter[T]) (Lease[T], error) {
	if ended := ctx.Done(); ended == nil {
		<-w.done
	} else {
		select {
		case <-w.done:
			if ctx.Err() != nil {
				p.abandon(w)
			}
		case <-ended:
			p.abandon(w)
			<-w.done
		}
	}
	c, err := w.conn, w.err
	w.ctx, w.conn, w.err = nil, nil, nil
	p.spent.Put(w)
	if err != nil {
		return Lease[T]{}, err
	}
	return Lease[T]{c, c.lease}, nil
}

// abandon ends the wait of a waiter whose context has ended, and passes on a
// connection that was handed to it in the same moment.
func (p *Pool[T]) abandon(w *waiter[T]) {
	now := p.now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if w.err != nil {
		return
	}
	p.counts.Canceled++
	err := p.contextErrorLocked(w.ctx.Err())
	if w.conn == nil {
		p.answerLocked(w, nil, err, now)
		p.settleLocked(now)
		return
	}
	p.counts.Acquires--
	p.takeBackLocked(w.conn, now)
	w.conn, w.err = nil, err
}

// serveLocked gives waiters the idle connections, from the top of the stack. A
// connection that needs a check keeps its place meanwhile and stands for one
// waiter, so a sequential program waits for it and stays on it.
func (p *Pool[T]) serveLocked(now instant) {
	for i, checking := len(p.idle)-1, 0; i >= 0 && checking < p.queue.len; i-- {
		c := p.idle[i]
		if !p.trusted(c, now) {
			p.checkLocked(c)
			checking++
			continue
		}
		p.idle = slices.Delete(p.idle, i, i+1)
		p.handOffLocked(c, now)
	}
}

func (p *Pool[T]) handOffLocked(c *conn[T], now instant) {
	p.lendLocked(c, now)
	p.answerLocked(p.queue.next(now, p.briefest), c, nil, now)
}

func (p *Pool[T]) lendLocked(c *conn[T], now instant) {
	c.lease++
	c.since, p.progressAt = now, now
	if p.counts.Acquires++; p.counts.Acquires%hotLeases == 0 {
		p.gaugeHeatLocked(now)
	}
}

func (p *Pool[T]) answerLocked(w *waiter[T], c *conn[T], err error, now instant) {
	p.queue.remove(w)
	if w.queued {
		p.counts.WaitTime += max(now-w.arrival, 0)
	}
	w.conn, w.err = c, err
	p.mu.wakeOnUnlock(w)
}

func (p *Pool[T]) failWaitersLocked(err error) {
	for now := p.now(); p.queue.len > 0; {
		p.answerLocked(p.queue.first(), nil, err, now)
	}
}
