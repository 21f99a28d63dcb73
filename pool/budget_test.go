package pool

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// tenants are pools that share a budget, and one count of all their connections.
type tenants struct {
	*Budget[*fake]
	*server
}

func newTenants(t *testing.T, size int) tenants {
	b, err := NewBudget[*fake](size)
	if err != nil {
		t.Fatal(err)
	}
	return tenants{b, &server{t: t}}
}

func (b tenants) add(limits Limits, tweaks ...tweak) rig {
	join := func(cfg *Config[*fake], s *server) { cfg.Budget, s.parent, s.dialTime = b.Budget, b.server, ms }
	return newRig(b.t, limits, append([]tweak{join}, tweaks...)...)
}

func TestPoolsStayWithinTheBudgetAndTheirOwnMaximum(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTenants(t, 10)
		small, large := b.add(Limits{Max: 2}), b.add(Limits{Max: 100})
		stopSmall, stopLarge := small.load(20, 5*ms), large.load(20, 5*ms)
		synctest.Sleep(time.Second)
		s := b.Stats()
		equal(t, "callers", s.InUse+s.Waiting, 40)
		stopSmall()
		stopLarge()
		equal(t, "peaks", [2]int{small.get(&small.peak), b.get(&b.peak)}, [2]int{2, 10})
	})
}

func TestTheLongestWaiterIsNextWhicheverItsPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTenants(t, 1)
		pools := []rig{b.add(Limits{Max: 1}), b.add(Limits{Max: 1}), b.add(Limits{Max: 1})}
		l := pools[0].take()
		var line []<-chan answer
		for _, i := range []int{2, 0, 1, 1, 2, 0, 1} {
			line = append(line, pools[i].ask(t.Context()))
			synctest.Sleep(turn)
		}
		for i, next := range line {
			l.Release()
			synctest.Sleep(ms)
			if len(next) == 0 {
				t.Fatalf("waiter %d was overtaken", i)
			}
			l = (<-next).Lease
		}
		l.Release()
	})
}

func TestTheLongestIdleConnectionMakesRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTenants(t, 2)
		older, newer := b.add(Limits{Max: 1}), b.add(Limits{Max: 1})
		older.take().Release()
		newer.take().Release()
		equal(t, "wait", timed(func() { b.add(Limits{Max: 1}).take().Release() }), ms)
		equal(t, "moved", [3]int64{older.Stats().Closes[Moved], newer.Stats().Closes[Moved], b.Stats().Moves}, [3]int64{1, 0, 1})
	})
}

func TestABusyTenantCannotStarveQuietOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTenants(t, 10)
		busy := b.add(Limits{Max: 10})
		stop := busy.load(100, 2*ms)
		var quiet []rig
		for range 200 {
			quiet = append(quiet, b.add(Limits{Max: 10}))
		}
		var wg sync.WaitGroup
		for caller := range 20 {
			wg.Go(func() {
				for i := range 200 {
					between(t, "call", timed(func() { check(t, quiet[(caller*10+i*7)%200].use(t.Context(), 2*ms)) }), 0, 3*turn)
				}
			})
		}
		wg.Wait()
		calls := time.Duration(stop())
		between(t, "the busy tenant's mean wait", busy.Stats().WaitTime/calls, 0, 2*turn)
		equal(t, "peak", b.get(&b.peak), 10)
	})
}

func TestTwoBusyTenantsShareEvenlyWithLittleChurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTenants(t, 10)
		first, second := b.add(Limits{Max: 10}), b.add(Limits{Max: 10})
		stopFirst := first.load(200, 2*ms)
		synctest.Sleep(100 * ms)
		stopSecond := second.load(200, 2*ms)
		synctest.Sleep(3 * time.Second)
		n, m := stopFirst(), stopSecond()
		between(t, "calls", n+m, 15_000*95/100, 17_000)
		between(t, "the later tenant's calls", m, (n+m)/3, (n+m)*2/3)
		between(t, "dials", first.dialed()+second.dialed(), 10, (n+m)/100)
	})
}

func TestABudgetResizesUnderLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTenants(t, 4)
		defer b.add(Limits{Max: 10}).load(20, 5*ms)()
		defer b.add(Limits{Max: 10}).load(20, 5*ms)()
		for _, size := range []int{12, 2, 6} {
			check(t, b.SetMax(size))
			synctest.Sleep(20 * ms)
			equal(t, "open", b.get(&b.open), size)
		}
	})
}

func TestMinimumsMustFitTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTenants(t, 5)
		r := b.add(Limits{Max: 10, Min: 3})
		_, err := New(Config[*fake]{Dial: r.dial, Close: r.close, Max: 3, Min: 3, Budget: b.Budget})
		if err == nil || r.SetMin(6) == nil || b.SetMax(2) == nil {
			t.Error("minimums above the budget were accepted")
		}
		r.Close()
		check(t, b.add(Limits{Max: 5, Min: 5}).Ready(t.Context()))
	})
}

func TestAMinimumIsLentToWaitersAndComesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTenants(t, 2)
		warm, other := b.add(Limits{Max: 2, Min: 2}), b.add(Limits{Max: 2})
		synctest.Sleep(time.Second)
		check(t, other.use(within(t, time.Second), ms))
		synctest.Sleep(time.Second)
		equal(t, "the minimum", warm.Stats().Open, 2)
		equal(t, "moves", b.Stats().Moves, 2)
	})
}

func TestClosingOnePoolLeavesItsSlotsToTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTenants(t, 2)
		gone, staying := b.add(Limits{Max: 2}), b.add(Limits{Max: 2})
		release := gone.takeAll(2)
		waiter := staying.ask(t.Context())
		gone.Close()
		release()
		defer (<-waiter).Release()
		staying.take().Release()
	})
}

func TestBadTenantsDoNotHoldUpTheRest(t *testing.T) {
	for name, fault := range map[string]tweak{
		"refused": func(_ *Config[*fake], s *server) { s.refusal = errRefused },
		"silent":  dialing(time.Hour),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := newTenants(t, 4)
				ctx := within(t, time.Minute)
				var wg sync.WaitGroup
				for range 6 {
					bad := b.add(Limits{Max: 4}, fault)
					wg.Go(func() {
						for ctx.Err() == nil {
							_ = bad.use(ctx, 0)
						}
					})
				}
				good := b.add(Limits{Max: 4})
				synctest.Sleep(ms)
				between(t, "first call", timed(func() { good.crowd(1, ms) }), 0, 2*slowDial+turn)
				for ctx.Err() == nil {
					between(t, "later call", timed(func() { good.crowd(1, ms) }), 0, 2*turn)
					time.Sleep(300 * ms)
				}
				wg.Wait()
			})
		})
	}
}

func TestManyTenantsOfASilentServerDoNotHoldUpAnothers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTenants(t, 8)
		for range 40 {
			silent := b.add(Limits{Max: 4}, dialing(time.Hour), func(cfg *Config[*fake], _ *server) { cfg.Server = "silent" })
			silent.ask(t.Context())
			synctest.Sleep(ms)
		}
		between(t, "wait", timed(func() { b.add(Limits{Max: 4}).crowd(1, ms) }), 0, slowDial+turn)
	})
}

func TestTheStallTimeoutSeesADeadlockAcrossPools(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTenants(t, 2)
		limits := Limits{Max: 2, StallTimeout: time.Second}
		first, second := b.add(limits), b.add(limits)
		defer first.take().Release()
		defer second.take().Release()
		one, other := second.ask(t.Context()), first.ask(t.Context())
		wantErr(t, (<-one).err, ErrStalled)
		wantErr(t, (<-other).err, ErrStalled)
	})
}

func TestAnotherPoolsSlowWorkIsNotAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTenants(t, 1)
		go b.add(Limits{Max: 1}).crowd(1, time.Minute)
		synctest.Sleep(time.Second)
		equal(t, "wait", timed(func() { b.add(Limits{Max: 1, StallTimeout: time.Second}).crowd(1, 0) }).Round(time.Second), 59*time.Second)
	})
}
