package pool

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheMinimumOpensInTheBackground(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r rig
		equal(t, "New", timed(func() { r = newRig(t, Limits{Max: 10, Min: 3}, dialing(time.Second)) }), 0)
		equal(t, "Ready", timed(func() { check(t, r.Ready(t.Context())) }), time.Second)
		r.take().Discard()
		synctest.Sleep(time.Second)
		equal(t, "idle", r.Stats().Idle, 3)
	})
}

func TestReadyNamesTheLastDialFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1, Min: 1}, func(_ *Config[*fake], s *server) { s.refusal = errRefused })
		err := r.Ready(within(t, time.Minute))
		wantErr(t, err, context.DeadlineExceeded)
		wantErr(t, err, errRefused)
		between(t, "dials", r.dialed(), 10, 40)
		r.set(func() { r.refusal = nil })
		between(t, "recovery", timed(func() { check(t, r.Ready(t.Context())) }), 0, refillBackoff)
	})
}

func TestADialThatPanicsOrTimesOutFailsTheWaitersWithTheCause(t *testing.T) {
	for cause, fault := range map[string]tweak{
		"the dial panicked: oops": func(cfg *Config[*fake], _ *server) {
			cfg.Dial = func(context.Context) (*fake, error) { panic("oops") }
		},
		"the dial took over 10s": dialing(time.Hour),
	} {
		synctest.Test(t, func(t *testing.T) {
			if _, err := newRig(t, Limits{Max: 1}, fault).Acquire(t.Context()); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("got %v, want %q", err, cause)
			}
		})
	}
}

func TestRefillingDuringABurstStaysWithinTheMaximum(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 6, Min: 5}, dialing(10*ms))
		r.set(func() { r.closeTime = 20 * ms })
		stop := r.load(50, ms)
		for range 20 {
			time.Sleep(15 * ms)
			r.Drain()
		}
		stop()
		equal(t, "peak", r.get(&r.peak), 6)
	})
}

func TestAShortBurstOpensFewConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 100, Min: 1}, dialing(150*ms))
		synctest.Sleep(time.Second)
		r.crowd(50, 2*ms)
		synctest.Sleep(time.Second)
		equal(t, "open", r.Stats().Open, 1+firstDials)
	})
}

func TestALastingQueueOpensConnectionsQuickly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 100}, dialing(50*ms))
		between(t, "longest wait", timed(func() { r.crowd(100, time.Second) })-time.Second, 0, 300*ms)
	})
}

func TestSteadyLoadCausesNoChurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 100, IdleTTL: time.Minute}, checked, dialing(ms))
		stop := r.load(64, 10*ms)
		synctest.Sleep(2 * time.Second)
		stop()
		equal(t, "dials", r.dialed(), r.Stats().Open)
	})
}

func TestThePoolGrowsThoughEveryDeadlineIsShorterThanADial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 5}, dialing(100*ms))
		for r.use(within(t, 10*ms), 0) != nil {
			if r.dialed() > 5 {
				t.Fatal("dials keep starting")
			}
		}
		equal(t, "aborted dials", r.get(&r.aborts), 0)
	})
}

func TestADialHasItsCallersValues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type key struct{}
		var got any
		r := newRig(t, Limits{Max: 1}, func(cfg *Config[*fake], s *server) {
			cfg.Dial = func(ctx context.Context) (*fake, error) { got = ctx.Value(key{}); return s.dial(ctx) }
		})
		check(t, r.use(context.WithValue(t.Context(), key{}, "trace"), 0))
		equal[any](t, "value", got, "trace")
	})
}

func TestADialThatHangsTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1}, dialing(time.Hour))
		equal(t, "wait", timed(func() { wantErr(t, r.use(t.Context(), 0), context.DeadlineExceeded) }), defaultDialTimeout)
	})
}

func TestWithNoConnectionWaitersGetTheDialsOwnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 10}, dialing(ms))
		r.set(func() { r.refusal = errRefused })
		var wg sync.WaitGroup
		for range 100 {
			wg.Go(func() { equal(t, "error", r.use(t.Context(), 0), errRefused) })
		}
		equal(t, "wait", timed(wg.Wait), ms)
	})
}

func TestWithAConnectionWaitersOutlastFailingDials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 10})
		r.take().Release()
		r.set(func() { r.refusal = errRefused })
		r.crowd(100, 30*ms)
		between(t, "failed dials", r.Stats().DialFailures, 1, 20)
	})
}

func TestDialsToADownServerDoNotGrowWithCallers(t *testing.T) {
	for _, callers := range []int{1, 100} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, Limits{Max: 100}, dialing(ms))
			r.set(func() { r.refusal = errRefused })
			var wg sync.WaitGroup
			for range callers {
				wg.Go(func() {
					for r.use(t.Context(), 0) != nil {
						time.Sleep(ms)
					}
				})
			}
			synctest.Sleep(30 * time.Second)
			between(t, "dials", r.dialed(), 30, 200)
			r.set(func() { r.refusal = nil })
			between(t, "recovery", timed(wg.Wait), 0, strandedBackoff+10*ms)
		})
	}
}

func TestAFullServerIsBackPressure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 20, AcquireTimeout: time.Second}, dialing(ms))
		r.set(func() { r.limit = 3 })
		stop := r.load(50, 5*ms)
		synctest.Sleep(3 * time.Second)
		stop()
		between(t, "dials", r.dialed(), 4, 50)

		defer r.takeAll(3)()
		err := r.use(t.Context(), 0)
		wantErr(t, err, ErrTimeout)
		wantErr(t, err, errFull)
	})
}

func TestAServerWithNoRoomAtAllIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 5})
		r.set(func() { r.refusal = errFull })
		between(t, "wait", timed(func() { equal(t, "error", r.use(t.Context(), 0), errFull) }), ms, 200*ms)
	})
}
