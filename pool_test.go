package pooledmysql_test

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pooledmysql/pooledmysql"
)

func TestEachOpenHasAPoolOfItsOwn(t *testing.T) {
	_, a := open(t, nowhere)
	_, b := open(t, nowhere)
	must(t, a.SetMax(7))
	equal(t, "the other's maximum", b.Stats().Max, 100)
}

func TestPoolOfPointsToLookupUnderAnotherDriver(t *testing.T) {
	db := sql.OpenDB(new(fakeServer))
	defer db.Close()
	says(t, errOf(pooledmysql.PoolOf(db)), "fakeServer", "poolName", "Lookup")
}

func TestANameIsUniqueAmongOpenPoolsAndFreedByClose(t *testing.T) {
	const dsn = nowhere + "?poolName=orders"
	db, p := open(t, dsn)
	found, err := pooledmysql.Lookup("orders")
	must(t, err)
	equal(t, "the pool found", found, p)
	equal(t, "name", p.Name(), "orders")
	says(t, openError(dsn), `poolName "orders" is taken`)

	must(t, p.Shutdown(t.Context()))
	says(t, errOf(pooledmysql.Lookup("orders")), `"orders"`)
	_, successor := open(t, dsn)
	must(t, db.Close()) // closes the first pool a second time
	found, err = pooledmysql.Lookup("orders")
	must(t, err)
	equal(t, "the pool found", found, successor)
}

func TestAPoolWithoutANameCannotBeLookedUp(t *testing.T) {
	open(t, nowhere)
	says(t, errOf(pooledmysql.Lookup("")), "no open pool")
}

func TestDriverOpenFailsWithTheRemedy(t *testing.T) {
	says(t, errOf(pooledmysql.Driver{}.Open(nowhere)), "pooledmysql.Wrap")
}

func TestPingGivesTheDialsOwnError(t *testing.T) {
	db, _ := open(t, nowhere)
	equal(t, "error", db.Ping(), errNowhere)
}

func TestEachWayAWaitFailsHasItsError(t *testing.T) {
	bubble(t, func(r rig) {
		r.hold()
		waiter := background(r.Ping)
		is(r, r.Ping(), pooledmysql.ErrQueueFull)
		is(r, <-waiter, pooledmysql.ErrTimeout)

		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		equal(r, "error", r.PingContext(ctx), context.DeadlineExceeded)
		if s := r.stats(); s.Refused != 1 || s.Timeouts != 1 || s.Canceled != 1 {
			r.Errorf("%+v", s)
		}
	}, pooledmysql.WithMax(1), pooledmysql.WithMaxWaiters(1), pooledmysql.WithAcquireTimeout(5*time.Second))
}

func TestSlowQueriesAndBusyTransactionsAreNotAStall(t *testing.T) {
	bubble(t, func(r rig) {
		slow := background(func() error { return errOf(r.Exec("SLEEP 45s")) })
		must(r, r.Ping())
		must(r, <-slow)

		tx, err := r.Begin()
		must(r, err)
		waiter := background(r.Ping)
		for range 10 {
			time.Sleep(20 * time.Second)
			must(r, errOf(tx.Exec("DO 1")))
		}
		must(r, tx.Commit())
		must(r, <-waiter)
	}, pooledmysql.WithMax(1))
}

func TestTheDefaultTTLAndLifetimeSpareTheSessionThatHoldsState(t *testing.T) {
	for name, c := range map[string]struct {
		statement string
		opts      []pooledmysql.Option
		want      int
	}{
		"state":           {"USE other", nil, 1},
		"no state":        {"SELECT 1", nil, 2},
		"TTL is set":      {"USE other", []pooledmysql.Option{pooledmysql.WithIdleTTL(3 * time.Minute)}, 2},
		"lifetime is set": {"USE other", []pooledmysql.Option{pooledmysql.WithMaxLifetime(30 * time.Minute)}, 2},
		"both are off":    {"SELECT 1", []pooledmysql.Option{pooledmysql.WithIdleTTL(0), pooledmysql.WithMaxLifetime(0)}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(r rig) {
				r.exec(c.statement)
				time.Sleep(2 * time.Hour)
				equal(r, "connection", connectionOf(r, r.DB), c.want)
			}, c.opts...)
		})
	}
}

func TestAHeldConnOutlastsTheTTLTheLifetimeAndADrain(t *testing.T) {
	bubble(t, func(r rig) {
		conn := r.hold()
		r.pool.Drain()
		time.Sleep(time.Hour)
		equal(r, "held connection", connectionOf(r, conn), 1)
		must(r, conn.Close())
		equal(r, "next connection", connectionOf(r, r.DB), 2)
	}, pooledmysql.WithIdleTTL(time.Second), pooledmysql.WithMaxLifetime(time.Second))
}

func TestReadyWaitsForTheMinimumAndSaysWhyItIsLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, &fakeServer{dialErr: errNowhere, dialTime: time.Millisecond}, nil, pooledmysql.WithMin(3))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := r.pool.Ready(ctx)
		is(r, err, context.DeadlineExceeded)
		is(r, err, errNowhere)

		r.server.refuse(nil)
		must(r, r.pool.Ready(t.Context()))
		equal(r, "open", r.server.open(), 3)
		must(r, r.Close())
		is(r, r.pool.Ready(t.Context()), pooledmysql.ErrClosed)
	})
}

func TestShutdownRefusesNewCallersAndLetsTheRestFinish(t *testing.T) {
	bubble(t, func(r rig) {
		tx, err := r.Begin()
		must(r, err)
		waiter := background(r.Ping)
		shutdown := background(func() error { return r.pool.Shutdown(r.Context()) })
		is(r, r.Ping(), pooledmysql.ErrClosed)
		must(r, errOf(tx.Exec("DO 1")))
		equal(r, "shutdowns that have returned", len(shutdown), 0)

		must(r, tx.Commit())
		must(r, errors.Join(<-waiter, <-shutdown))
		equal(r, "open", r.server.open(), 0)
	}, pooledmysql.WithMax(1))
}

func TestShutdownGivesUpOnALeaseWhenItsContextEnds(t *testing.T) {
	bubble(t, func(r rig) {
		leaked := r.hold()
		must(r, r.Ping())
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		is(r, r.pool.Shutdown(ctx), context.DeadlineExceeded)
		equal(r, "open", r.server.open(), 1)
		must(r, leaked.Close())
		synctest.Wait()
		equal(r, "open", r.server.open(), 0)
	})
}

func TestShutdownDoesNotWaitForAParkedHandle(t *testing.T) {
	bubble(t, func(r rig) {
		r.parkUnused()
		must(r, r.pool.Shutdown(r.Context()))
		is(r, r.Ping(), pooledmysql.ErrClosed)
	}, pooledmysql.WithMax(1))
}

func TestDBStatsDescribesTheConnections(t *testing.T) {
	bubble(t, func(r rig) {
		first, second := r.hold(), r.hold()
		waiter := background(r.Ping)
		time.Sleep(time.Second)
		must(r, errors.Join(first.Close(), <-waiter))
		want := sql.DBStats{MaxOpenConnections: 2, OpenConnections: 2, InUse: 1, Idle: 1, WaitCount: 1, WaitDuration: time.Second}
		equal(r, "stats", r.pool.DBStats(), want)

		time.Sleep(time.Hour)
		must(r, second.Close())
		want.OpenConnections, want.InUse, want.Idle, want.MaxIdleTimeClosed, want.MaxLifetimeClosed = 0, 0, 0, 1, 1
		equal(r, "stats", r.pool.DBStats(), want)
	}, pooledmysql.WithMax(2))
}

func TestObserversHearEachDurationUntilStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, &fakeServer{dialTime: 30 * time.Millisecond}, nil)
		var mu sync.Mutex
		heard := ""
		record := func(kind string) func(time.Duration) {
			return func(d time.Duration) {
				mu.Lock()
				defer mu.Unlock()
				heard += kind + " " + d.String() + ", "
			}
		}
		stop := r.pool.Observe(pooledmysql.Observer{Dial: record("dial"), Wait: record("wait"), Use: record("use")})
		defer r.pool.Observe(pooledmysql.Observer{Use: record("other")})()
		r.exec("SLEEP 5ms")
		stop()
		stop()
		r.exec("SLEEP 7ms")
		equal(r, "heard", heard, "dial 30ms, wait 30ms, use 5ms, other 5ms, other 7ms, ")
	})
}

func TestWithoutALoggerThePoolLogsToTheDefaultOfTheMoment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, err := pooledmysql.Wrap(new(fakeServer), pooledmysql.WithLeakWarn(time.Second), pooledmysql.WithLogger(nil))
		must(t, err)
		db := sql.OpenDB(c)
		defer db.Close()
		log := new(logBuffer)
		defer slog.SetDefault(slog.Default())
		slog.SetDefault(slog.New(slog.NewTextHandler(log, nil)))
		must(t, errOf(db.Exec("SLEEP 2s")))
		equal(t, "log lines", log.lines(), 1)
	})
}
