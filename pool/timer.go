package pool

import "time"

// wakeByLocked makes sure that tick runs at t or before. The pool has one timer,
// and only an earlier t touches it, so Acquire and Release seldom do.
func (p *Pool[T]) wakeByLocked(t, now instant) {
	if t >= p.wakeAt || p.state == closed {
		return
	}
	p.wakeAt = t
	if d := max(t-now, 1); p.timer == nil {
		p.timer = time.AfterFunc(d, p.tick)
	} else {
		p.timer.Reset(d)
	}
}

// tick does all that is due, and each part sets the timer for its next time.
func (p *Pool[T]) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	p.wakeAt = never
	p.reading.Store(0)
	p.expireWaitersLocked(now)
	p.detectStallLocked(now)
	p.watchQueueLocked(now)
	p.sweepLocked(now)
}

// watchIdleLocked sets the timer for the next thing that can happen to an idle
// connection. A time that has passed was waived, by the minimum or by Spare.
func (p *Pool[T]) watchIdleLocked(c *conn[T], now instant) {
	if t := after(c.since, p.cfg.IdleTTL); t < p.wakeAt && t > now {
		p.wakeByLocked(t, now)
	}
	if t := c.expires; t < p.wakeAt && t > now {
		p.wakeByLocked(t, now)
	}
	if t := c.heardAt + keepAlive; t < p.wakeAt && p.cfg.Check != nil && !c.checking {
		p.wakeByLocked(t, now)
	}
}

func (p *Pool[T]) watchQueueLocked(now instant) {
	if p.queue.len == 0 {
		return
	}
	p.wakeByLocked(after(p.queue.first().arrival, p.cfg.AcquireTimeout), now)
	if stall := p.cfg.StallTimeout; stall > 0 {
		p.wakeByLocked(now+min(max(stall/8, time.Millisecond), stallSampling), now)
	}
}

// expireWaitersLocked applies the acquire timeout. Waiters run out in the order
// they came, so they need no timers of their own.
func (p *Pool[T]) expireWaitersLocked(now instant) {
	var err error
	for p.queue.len > 0 && now >= after(p.queue.first().arrival, p.cfg.AcquireTimeout) {
		if err == nil {
			err = p.explainLocked(ErrTimeout)
		}
		p.counts.Timeouts++
		p.answerLocked(p.queue.first(), nil, err, now)
	}
}
