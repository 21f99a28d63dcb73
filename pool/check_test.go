package pool

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyASilentConnectionIsChecked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1}, checked)
		r.take().Release()
		synctest.Sleep(trustFor)
		r.take().Release()
		equal(t, "checks", r.get(&r.checks), 0)
		synctest.Sleep(trustFor + ms)
		l := r.take()
		equal(t, "checks after idling", r.get(&r.checks), 1)
		synctest.Sleep(time.Minute)
		l.ReleaseSilent(time.Minute)
		r.take().Release()
		equal(t, "checks after a silent lease", r.get(&r.checks), 2)
	})
}

func TestDeadConnectionsAreReplacedUnseen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 20}, checked)
		r.takeAll(20)()
		for _, c := range r.all {
			c.dead.Store(true)
		}
		synctest.Sleep(2 * time.Second)
		l := r.take()
		defer l.Release()
		equal(t, "connection", l.Conn().id, 20)
	})
}

func TestSilentlyDroppedConnectionsCostOneCheckTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 20}, checked)
		r.takeAll(20)()
		for _, c := range r.all {
			c.silent.Store(true)
		}
		synctest.Sleep(2 * time.Second)
		equal(t, "wait", timed(func() { r.take().Release() }), checkTimeout)
		equal(t, "unhealthy", r.Stats().Closes[Unhealthy], 20)
	})
}

func TestACallersDeadlineDoesNotCutACheckShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1}, checked)
		r.take().Release()
		synctest.Sleep(2 * time.Second)
		wantErr(t, r.use(within(t, ms/2), 0), context.DeadlineExceeded)
		r.take().Release()
		equal(t, "dials, checks", [2]int{r.dialed(), r.get(&r.checks)}, [2]int{1, 1})
	})
}

func TestTheMinimumIsKeptAliveInTheBackground(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 5, Min: 2}, checked)
		synctest.Sleep(time.Second)
		r.all[0].dead.Store(true)
		synctest.Sleep(keepAlive)
		equal(t, "dials, checks, idle", [3]int{r.dialed(), r.get(&r.checks), r.Stats().Idle}, [3]int{3, 2, 2})
	})
}

func TestAHotPoolStillSeesTimePass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1}, checked)
		synctest.Sleep(time.Second)
		for range 3 * hotLeases {
			r.take().Release()
		}
		synctest.Sleep(2 * time.Second)
		r.take().Release()
		equal(t, "checks", r.get(&r.checks), 1)
	})
}

func TestALoneConnectionThatHoldsStateOutlastsAPause(t *testing.T) {
	for _, c := range []struct {
		name     string
		conns    int
		stateful bool
		pause    time.Duration
		wait     time.Duration
		kept     bool
	}{
		{"a pause", 1, true, 3 * time.Second, 3 * time.Second, true},
		{"dropped", 1, true, time.Hour, patientCheckTimeout, false},
		{"no state", 1, false, 3 * time.Second, checkTimeout, false},
		{"not alone", 2, true, 3 * time.Second, checkTimeout, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, Limits{Max: 2}, func(cfg *Config[*fake], _ *server) {
				cfg.Check = func(ctx context.Context, _ *fake) error { return sleep(ctx, c.pause) }
			})
			r.takeAll(c.conns)()
			last := r.all[c.conns-1]
			last.stateful.Store(c.stateful)
			synctest.Sleep(2 * time.Second)
			var l Lease[*fake]
			equal(t, c.name+": wait", timed(func() { l = r.take() }), c.wait)
			equal(t, c.name+": kept", l.Conn() == last, c.kept)
			l.Release()
		})
	}
}
