package pool

import (
	"math"
	"time"
)

// An instant is the time since the pool's epoch: cheaper to read and to compare
// than a time.Time.
type instant = time.Duration

const never instant = math.MaxInt64

// Reading the clock is half the cost of an Acquire and a Release. So a pool that
// lends hotLeases times within hotPeriod reuses one reading for the next period.
const (
	hotLeases = 256
	hotPeriod = time.Millisecond
)

func (p *Pool[T]) now() instant { return time.Since(p.epoch) }

// roughNow is now, or in a hot pool about a millisecond ago.
func (p *Pool[T]) roughNow() instant {
	if t := p.reading.Load(); t != 0 {
		return instant(t)
	}
	return p.now()
}

// gaugeHeatLocked is called once for each hotLeases. tick ends the reuse.
func (p *Pool[T]) gaugeHeatLocked(now instant) {
	if now-p.gaugedAt < hotPeriod && p.reading.Load() == 0 {
		p.reading.Store(int64(now))
		p.wakeByLocked(now+hotPeriod, now)
	}
	p.gaugedAt = now
}

// after returns when a limit that starts at t runs out.
func after(t instant, limit time.Duration) instant {
	if limit == 0 || limit > never-max(t, 0) {
		return never
	}
	return t + limit
}
