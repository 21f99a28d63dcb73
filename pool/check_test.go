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
		pass(trustFor)
		r.take().Release()
		equal(t, "checks", r.get(&r.checks), 0)
		pass(trustFor + ms)
		l := r.take()
		equal(t, "checks after idling", r.get(&r.checks), 1)
		pass(time.Minute)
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
		pass(2 * time.Second)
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
		pass(2 * time.Second)
		equal(t, "wait", timed(func() { r.take().Release() }), checkTimeout)
		equal(t, "unhealthy", r.Stats().Closes[Unhealthy], 20)
	})
}

func TestACallersDeadlineDoesNotCutACheckShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1}, checked)
		r.take().Release()
		pass(2 * time.Second)
		wantErr(t, r.use(within(t, ms/2), 0), context.DeadlineExceeded)
		r.take().Release()
		equal(t, "dials, checks", [2]int{r.dialed(), r.get(&r.checks)}, [2]int{1, 1})
	})
}

func TestTheMinimumIsKeptAliveInTheBackground(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 5, Min: 2}, checked)
		pass(time.Second)
		r.all[0].dead.Store(true)
		pass(keepAlive)
		equal(t, "dials, checks, idle", [3]int{r.dialed(), r.get(&r.checks), r.Stats().Idle}, [3]int{3, 2, 2})
	})
}

func TestAHotPoolStillSeesTimePass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Limits{Max: 1}, checked)
		pass(time.Second)
		for range 3 * hotLeases {
			r.take().Release()
		}
		pass(2 * time.Second)
		r.take().Release()
		equal(t, "checks", r.get(&r.checks), 1)
	})
}
