package pool

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestALeakStallsAndTheErrorNamesTheOldestHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 2, StallTimeout: 30 * time.Second}, func(cfg *Config[*fake], _ *server) {
			cfg.Describe = func(c *fake) string { return fmt.Sprint("holder ", c.id) }
		})
		leaked := r.take()
		synctest.Sleep(time.Second)
		defer r.take().Release()
		var err error
		between(t, "wait", timed(func() { err = r.use(t.Context(), 0) }), 30*time.Second, 30*time.Second+stallSampling)
		wantErr(t, err, ErrStalled)
		for _, part := range []string{"max 2, open 2, in use 2, waiting 1", "31s old, holder 0"} {
			if !strings.Contains(err.Error(), part) {
				t.Errorf("%q lacks %q", err, part)
			}
		}
		equal(t, "oldest", r.Held()[0], Held[*fake]{leaked.Conn(), r.Held()[1].Age + time.Second})
		leaked.Release()
		check(t, r.use(t.Context(), 0))
	})
}

func TestSlowIsNotStalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 4, StallTimeout: 30 * time.Second})
		equal(t, "time", timed(func() { r.crowd(12, 45*time.Second) }), 135*time.Second)
	})
}

func TestAHolderWhoKeepsUsingItsConnectionIsNotStalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1, StallTimeout: time.Second})
		l := r.take()
		waiter := r.ask(t.Context())
		for range 20 {
			time.Sleep(900 * ms)
			l.Busy()
			l.Rest()
		}
		equal(t, "answered while in use", len(waiter), 0)
		wantErr(t, (<-waiter).err, ErrStalled)
		l.Release()
	})
}

func TestALongQueueIsNotStalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1, StallTimeout: time.Second})
		var wg sync.WaitGroup
		for range 100 {
			wg.Go(func() {
				if l, err := r.Acquire(t.Context()); check(t, err) {
					time.Sleep(900 * ms)
					l.Release()
				}
			})
		}
		equal(t, "time", timed(wg.Wait), 90*time.Second)
	})
}

func TestImpatientWaitersStillLearnOfAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1, StallTimeout: 30 * time.Second})
		defer r.take().Release()
		for range 10 {
			go func() { _ = r.use(within(t, 6*time.Second), 0) }()
			synctest.Sleep(5 * time.Second)
		}
		between(t, "stalls", r.Stats().Stalls, 1, 2)
		synctest.Sleep(time.Minute)
	})
}

func TestAnEarlierDialFailureMakesNoStallOfSlowWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTenants(t, 1)
		r := b.add(Limits{Max: 1, StallTimeout: time.Second})
		r.set(func() { r.refusal = errRefused })
		wantErr(t, r.use(t.Context(), 0), errRefused)
		r.set(func() { r.refusal = nil })

		var slow sync.WaitGroup
		defer slow.Wait()
		slow.Go(func() { b.add(Limits{Max: 1}).crowd(1, time.Minute) })
		synctest.Sleep(time.Second)
		check(t, r.use(t.Context(), 0))
	})
}
