package pool

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestBadLimitsAreRefused(t *testing.T) {
	s := &server{t: t}
	for _, limits := range []Limits{{}, {Max: 1, Min: 2}, {Max: 1, Min: -1}, {Max: 1, IdleTTL: -1}, {Max: 1, MaxWaiters: -1}} {
		if _, err := New(Config[*fake]{Dial: s.dial, Close: s.close, Limits: limits}); err == nil {
			t.Errorf("New accepted %+v", limits)
		}
	}
	if _, err := New(Config[*fake]{Max: 1}); err == nil {
		t.Error("New accepted a Config with no Dial")
	}
	r := newRig(t, Limits{Max: 3, Min: 2})
	if r.SetMax(1) == nil || r.SetMax(0) == nil || r.SetMin(4) == nil || r.SetMin(-1) == nil {
		t.Error("a bad size was accepted")
	}
	equal(t, "sizes", [2]int{r.Stats().Min, r.Stats().Max}, [2]int{2, 3})
}

func TestTheLargestLimitsDoNotOverflow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1, IdleTTL: never, MaxLifetime: never, AcquireTimeout: never, StallTimeout: never})
		synctest.Sleep(time.Hour)
		r.crowd(3, time.Second)
		equal(t, "dials", r.dialed(), 1)
	})
}

func TestCloseFailsWaitersAndClosesLentConnectionsOnReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1})
		l := r.take()
		waiter := r.ask(t.Context())
		r.Close()
		wantErr(t, (<-waiter).err, ErrClosed)
		wantErr(t, r.use(t.Context(), 0), ErrClosed)
		wantErr(t, r.SetMax(2), ErrClosed)
		wantErr(t, r.Ready(t.Context()), ErrClosed)
		equal(t, "open while lent", r.get(&r.open), 1)
		l.Release()
		synctest.Sleep(0)
		equal(t, "open", r.get(&r.open), 0)
	})
}

func TestCloseEndsDialsUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 2, Min: 2}, dialing(time.Hour))
		synctest.Sleep(ms)
		equal(t, "Close", timed(r.Close), 0)
		equal(t, "aborted", r.get(&r.aborts), 2)
	})
}

func TestCloseClosesADialThatSucceedsAllTheSame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1, Min: 1}, dialing(time.Second), func(cfg *Config[*fake], s *server) {
			cfg.Dial = func(context.Context) (*fake, error) { return s.dial(context.Background()) }
		})
		r.Close()
		equal(t, "dials, open", [2]int{r.dialed(), r.get(&r.open)}, [2]int{1, 0})
	})
}

func TestCloseWaitsOnlyBrieflyForASlowClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1})
		r.set(func() { r.closeTime = time.Hour })
		r.take().Release()
		equal(t, "Close", timed(r.Close), closeGrace)
	})
}

func TestShutdownServesWaitersAndRefusesNewcomers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1})
		go r.crowd(3, time.Second)
		synctest.Wait()
		time.AfterFunc(ms, func() { wantErr(t, r.use(t.Context(), 0), ErrClosed) })
		equal(t, "Shutdown", timed(func() { check(t, r.Shutdown(t.Context())) }), 3*time.Second)
		equal(t, "open", r.get(&r.open), 0)
	})
}

func TestShutdownGivesUpWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1})
		defer r.take().Release()
		waiter := r.ask(t.Context())
		wantErr(t, r.Shutdown(within(t, time.Second)), context.DeadlineExceeded)
		wantErr(t, (<-waiter).err, ErrClosed)
	})
}
