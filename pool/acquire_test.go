package pool

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestWaitersAreServedInArrivalOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1})
		l := r.take()
		var line []<-chan answer
		for range 300 {
			line = append(line, r.ask(t.Context()))
		}
		for i, next := range line {
			l.Release()
			synctest.Wait()
			if len(next) == 0 {
				t.Fatalf("waiter %d was overtaken", i)
			}
			l = (<-next).Lease
		}
		l.Release()
	})
}

func TestANewcomerNeverOvertakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1})
		l := r.take()
		waiter := r.ask(t.Context())
		l.Release()
		_, err := r.Acquire(within(t, ms)) // before the waiter has even woken
		equal(t, "the newcomer's error", err, context.DeadlineExceeded)
		(<-waiter).Release()
	})
}

func TestASequentialProgramStaysOnOneConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 10, Min: 5}, checked, dialing(10*ms))
		first := r.take()
		first.Release()
		for _, pause := range []time.Duration{0, 15 * ms, 2 * time.Second, keepAlive, time.Hour} {
			time.Sleep(pause)
			l := r.take()
			equal(t, "connection after "+pause.String(), l.Conn().id, first.Conn().id)
			l.Release()
		}
	})
}

func TestFiftyCallersShareTwoConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 2})
		equal(t, "time", timed(func() { r.crowd(50, ms) }), 25*ms)
		s := r.Stats()
		equal(t, "acquires, in use, dials", [3]int64{s.Acquires, int64(s.InUse), s.Dials}, [3]int64{50, 0, 2})
	})
}

func TestExpiredWaitersLeaveNothingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1})
		l := r.take()
		var wg sync.WaitGroup
		for i := range 10_000 {
			wg.Go(func() { wantErr(t, r.use(within(t, time.Duration(1+i%100)*ms), 0), context.DeadlineExceeded) })
		}
		wg.Wait()
		patient := r.ask(t.Context())
		l.Release()
		equal(t, "wait", timed(func() { (<-patient).Release() }), 0)
		s := r.Stats()
		equal(t, "idle, waiting, canceled", [3]int{s.Idle, s.Waiting, int(s.Canceled)}, [3]int{1, 0, 10_000})
	})
}

func TestRacesLoseNoConnectionAndNoWakeUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1, IdleTTL: ms})
		for range 2000 {
			// A release, a cancel and an enqueue race; then the reaper and a borrower.
			l := r.take()
			ctx, cancel := context.WithCancel(t.Context())
			hasty := r.ask(ctx)
			var wg sync.WaitGroup
			wg.Go(l.Release)
			wg.Go(cancel)
			wg.Go(func() { check(t, r.use(t.Context(), 0)) })
			if a := <-hasty; a.err == nil {
				a.Release()
			}
			wg.Wait()
			time.Sleep(ms)
		}
		equal(t, "peak", r.get(&r.peak), 1)
		equal(t, "in use", r.Stats().InUse, 0)
	})
}

func TestAnEndedContextGetsNoLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1})
		r.take().Release()
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := r.Acquire(ctx)
		equal(t, "error", err, context.Canceled)
	})
}

func TestOnlyTheFirstEndOfALeaseCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1})
		old := r.take()
		old.Release()
		defer r.take().Release()
		old.Release()
		old.Discard()
		equal(t, "in use", r.Stats().InUse, 1)
	})
}

func TestTheAcquireTimeoutEndsEachWaitOnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1, AcquireTimeout: time.Second})
		defer r.take().Release()
		first := r.ask(t.Context())
		synctest.Sleep(300 * ms)
		second := r.ask(t.Context())
		equal(t, "first", timed(func() { wantErr(t, (<-first).err, ErrTimeout) }), 700*ms)
		equal(t, "second", timed(func() { wantErr(t, (<-second).err, ErrTimeout) }), 300*ms)
		s := r.Stats()
		equal(t, "timeouts, waits", [2]int64{s.Timeouts, s.Waits}, [2]int64{2, 2})
		equal(t, "wait time", s.WaitTime, 2*time.Second)
	})
}

func TestCallersPastTheLimitOnWaitersAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1, MaxWaiters: 2})
		l := r.take()
		a, b := r.ask(t.Context()), r.ask(t.Context())
		wantErr(t, (<-r.ask(t.Context())).err, ErrQueueFull)
		l.Release()
		(<-a).Release()
		(<-b).Release()
		equal(t, "refused", r.Stats().Refused, 1)
	})
}

func TestTheLimitOnWaitersLetsAColdPoolFill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 10, MaxWaiters: 2}, dialing(10*ms))
		r.crowd(12, time.Second)
	})
}

func TestOverloadKeepsTheConnectionsAtUsefulWork(t *testing.T) {
	for _, c := range []struct {
		load             int
		deadline, spread time.Duration
	}{{2, 100 * ms, 0}, {5, 100 * ms, 0}, {2, 100 * ms, 20 * ms}, {5, 100 * ms, 20 * ms}, {2, 35 * ms, 0}, {5, 35 * ms, 0}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const capacity, seconds = 500, 3 // 10 connections at 20 ms
				r := newRig(t, Limits{Max: 10}, dialing(ms))
				random := rand.New(rand.NewPCG(1, 2))
				var wg sync.WaitGroup
				var served atomic.Int64
				for range c.load * capacity * seconds {
					work := 20*ms - c.spread/2 + time.Duration(random.Int64N(int64(c.spread)+1))
					wg.Go(func() {
						if r.use(within(t, c.deadline), work) == nil {
							served.Add(1)
						}
					})
					time.Sleep(time.Duration(random.ExpFloat64() * float64(time.Second) / float64(c.load*capacity)))
				}
				wg.Wait()
				between(t, "successes", served.Load(), capacity*seconds*95/100, capacity*seconds*105/100)
				between(t, "dials", r.dialed(), 10, 25) // a lull leaves only waiters who cannot finish
			})
		})
	}
}

func TestAcquireAndReleaseDoNotAllocate(t *testing.T) {
	r := newRig(t, Limits{Max: 1, IdleTTL: time.Hour, MaxLifetime: time.Hour})
	equal(t, "allocations", testing.AllocsPerRun(100, func() {
		l, _ := r.Acquire(context.Background())
		l.Release()
	}), 0)
}
