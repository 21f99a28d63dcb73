package pool

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheTTLShrinksThePoolToItsMinimumUnderLightLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 10, Min: 2, IdleTTL: time.Minute}, checked)
		r.takeAll(10)()
		stop := r.load(1, 100*ms)
		synctest.Sleep(time.Minute - ms)
		equal(t, "open before the TTL", r.Stats().Open, 10)
		synctest.Sleep(time.Second)
		stop()
		equal(t, "open after it", r.Stats().Open, 2)
		synctest.Sleep(time.Hour)
		equal(t, "closed", r.Stats().Closes[IdleTTL], 8)
	})
}

func TestLifetimesAreSpreadAndNoCallerNotices(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 20, MaxLifetime: 10 * time.Second})
		start := time.Now()
		r.takeAll(20)()
		stop := r.load(20, 50*ms)
		synctest.Sleep(11 * time.Second)
		stop()
		times := map[time.Time]bool{}
		r.set(func() {
			for _, c := range r.all[:20] {
				between(t, "age", c.closedAt.Sub(start), 8*time.Second, 10*time.Second+50*ms)
				times[c.closedAt] = true
			}
		})
		between(t, "distinct times", len(times), 7, 20)
	})
}

func TestALentConnectionOutlivesItsLifetime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1, Min: 1, MaxLifetime: time.Second, IdleTTL: time.Second})
		check(t, r.use(t.Context(), time.Hour))
		equal(t, "retired on return", r.Stats().Closes[Lifetime], 1)
		synctest.Sleep(time.Second)
		equal(t, "and when idle", r.Stats().Closes[Lifetime], 2)
	})
}

func TestOnlyTheLastUsedConnectionIsSpared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 3, IdleTTL: time.Minute, MaxLifetime: time.Hour}, checked)
		a, b := r.take(), r.take()
		a.Conn().stateful.Store(true)
		b.Conn().stateful.Store(true)
		a.Release()
		b.Release()
		for _, pause := range []time.Duration{2 * time.Hour, keepAlive, 5 * time.Second, keepAlive - 5*time.Second} {
			synctest.Sleep(pause)
			equal(t, "open", r.Stats().Open, 1)
			l := r.take()
			equal(t, "connection", l.Conn().id, b.Conn().id)
			l.Release()
		}
		r.crowd(6, ms)
		synctest.Sleep(0)
		equal(t, "closed once the program is concurrent", b.Conn().closed.Load(), true)
	})
}

func TestASlotIsTakenUntilItsCloseEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1})
		r.set(func() { r.closeTime = 3 * time.Second })
		r.take().Discard()
		equal(t, "wait", timed(func() { r.take().Release() }), 3*time.Second)
	})
}

func TestRaisingTheMaximumServesWaitersAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1})
		defer r.take().Release()
		waiter := r.ask(t.Context())
		check(t, r.SetMax(2))
		equal(t, "wait", timed(func() { (<-waiter).Release() }), 0)
	})
}

func TestLoweringTheMaximumClosesIdleConnectionsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 10})
		defer r.take().Release()
		r.takeAll(9)()
		check(t, r.SetMax(3))
		synctest.Sleep(0)
		equal(t, "open", r.get(&r.open), 3)
		equal(t, "shrunk", r.Stats().Closes[Shrunk], 7)
	})
}

func TestAShrinkCompletesThoughTheQueueNeverEmpties(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 10})
		defer r.load(100, 10*ms)()
		synctest.Sleep(55 * ms)
		check(t, r.SetMax(2))
		synctest.Sleep(10 * ms)
		equal(t, "open", r.get(&r.open), 2)
		equal(t, "dials", r.dialed(), 10)
	})
}

func TestAShrinkClosesAConnectionThatWasBeingDialed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 4, Min: 4}, dialing(time.Second))
		check(t, r.SetMin(0))
		check(t, r.SetMax(1))
		synctest.Sleep(time.Second)
		equal(t, "open", r.get(&r.open), 1)
	})
}

func TestSetMinOpensConnectionsAndFreesThemForTheTTL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 10, IdleTTL: time.Minute})
		check(t, r.SetMin(6))
		synctest.Sleep(time.Hour)
		equal(t, "open", r.Stats().Open, 6)
		check(t, r.SetMin(1))
		equal(t, "open after lowering", r.Stats().Open, 1)
	})
}

func TestDrainReplacesEveryConnectionOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 3, Min: 3})
		synctest.Sleep(0)
		a, b := r.take(), r.take()
		equal(t, "the first drains", a.DrainGeneration(), true)
		equal(t, "the second drains", b.DrainGeneration(), false)
		equal(t, "drained at once", r.Stats().Closes[Drained], 1)
		a.Release()
		b.Release()
		synctest.Sleep(0)
		equal(t, "drained, dials, idle", [3]int{int(r.Stats().Closes[Drained]), r.dialed(), r.Stats().Idle}, [3]int{3, 6, 3})
	})
}

func TestShrinkingToWhatTheServerAllowsForgetsItsRefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 2}, func(_ *Config[*fake], s *server) { s.limit = 1 })
		defer r.take().Release()
		wantErr(t, r.use(within(t, time.Second), 0), errFull)
		check(t, r.SetMax(1))
		equal(t, "error", r.use(within(t, time.Second), 0), context.DeadlineExceeded)
	})
}
