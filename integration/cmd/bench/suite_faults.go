package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

var faultsSuite = suite{
	name:  "faults",
	title: "Faults",
	method: `Each driver meets each fault once. Dropped connections idle for 2 s, and the next call has a 3 s deadline. After
the demotion, writes go on for 3 s. Both drivers sit out the same outage, each caller trying four times a second,
and the clock starts when the server first lets the administrator in.`,
	run: (*bench).faults,
}

const faultLength = 3 * time.Second

var (
	applied      = metric{name: "timed-out updates applied"}
	firstSuccess = metric{name: "time to the first success", unit: seconds}
	lastFailure  = metric{name: "time to the last failed write", unit: seconds}
)

func (b *bench) faults() {
	if b.wants("a held row lock, 10 callers with 100 ms timeouts for 3 s, maximum 10") {
		b.admin("SET GLOBAL max_connections = 1000") // room for the sessions that the stock driver leaves behind
		res := b.alternate(1, pair, b.heldLock)
		b.admin("SET GLOBAL max_connections = %d", maxConnections)
		b.limit(res, peakSessions, atMost(12))
		b.limit(res, applied, atMost(0))
	}
	if b.wants("20 idle connections silently dropped") {
		b.limit(b.alternate(1, pair, b.silentDrop), firstSuccess, atMost(1.5))
	}
	if b.wants("the account allows 3 connections and the pool 20, 50 callers for 3 s") {
		b.admin("ALTER USER %s WITH MAX_USER_CONNECTIONS 3", b.server.Account())
		res := b.alternate(1, pair, b.fullServer)
		b.admin("ALTER USER %s WITH MAX_USER_CONNECTIONS 0", b.server.Account())
		b.limit(res, failures, atMost(0))
		b.limit(res, dials, atMost(50))
	}
	if b.wants("the writer is demoted and its address moves") {
		standby := b.startStandby()
		res := b.alternate(1, pair, func(c contender) figures { return b.failover(c, standby.Addr) })
		check(standby.Close())
		b.limit(res, lastFailure, atMost(1))
		b.limit(res, failures, noTarget)
	}
	if b.wants("the server returns after 30 s down") {
		b.outage()
	}
}

func (b *bench) heldLock(c contender) figures {
	const hits = "SELECT hits FROM counters WHERE id = 0"
	before := b.number(hits)
	lock := must(b.server.Admin.Begin())
	must(lock.Exec(hits + " FOR UPDATE"))

	h := b.open(c, b.server.Addr, poolSize)
	update := h.statement("UPDATE counters SET hits = hits + 1 WHERE id = ?")
	peak := b.watchSessions()
	b.drive(load{
		callers: 10, length: faultLength, cold: true, mayFail: true,
		call: within(100*time.Millisecond, func(c *caller) error { return update.exec(c.ctx, 1, 0) }),
	})
	time.Sleep(200 * time.Millisecond)
	f := figures{peakSessions: peak()}
	check(lock.Rollback())
	h.close()
	b.settle()
	f[applied] = b.number(hits) - before
	return f
}

func (b *bench) silentDrop(c contender) figures {
	wire := b.relay()
	defer wire.Close()
	h := b.open(c, wire.Addr(), 20)
	defer h.close()
	h.warm(20)
	wire.Drop()
	time.Sleep(2 * time.Second)

	start := time.Now()
	if within(faultLength, pointRead(h))(new(caller)) != nil {
		return figures{firstSuccess: never}
	}
	return figures{firstSuccess: time.Since(start).Seconds()}
}

func (b *bench) fullServer(c contender) figures {
	h := b.open(c, b.server.Addr, 20)
	defer h.close()
	f := b.drive(load{call: pointRead(h), callers: 50, length: faultLength, cold: true, mayFail: true})
	f[dials] = float64(h.dials.Load())
	return f
}

// startStandby starts a second server on which the first one's DSN and upserts work.
func (b *bench) startStandby() *dbtest.Server {
	s, standby := b.server, &bench{server: b.startServer()}
	standby.admin("CREATE USER %s IDENTIFIED BY '%s'", s.Account(), s.Password)
	standby.admin("GRANT ALL ON %s.* TO %s", s.Schema, s.Account())
	standby.admin("CREATE DATABASE %s", s.Schema)
	standby.createTables()
	standby.admin("RENAME TABLE counters TO %s.counters", s.Schema)
	return standby.server
}

func (b *bench) failover(c contender, standby string) figures {
	wire := b.relay()
	defer wire.Close()
	h := b.open(c, wire.Addr(), poolSize)
	defer h.close()
	defer b.admin("SET GLOBAL read_only = OFF")

	write, start := upsert(h), time.Now()
	var demoted time.Duration
	failedAt := make([]time.Duration, poolSize)
	f := b.drive(load{
		callers: len(failedAt), length: faultLength, mayFail: true,
		call: func(c *caller) error {
			err := write(c)
			if err != nil {
				failedAt[c.id] = time.Since(start)
			}
			return err
		},
		during: func() func() {
			demoted = time.Since(start)
			b.admin("SET GLOBAL read_only = ON")
			wire.SetTarget(standby)
			return func() {}
		},
	})
	f[lastFailure] = max(slices.Max(failedAt)-demoted, 0).Seconds()
	return f
}

// outage stops the server under a small and a large crowd of callers for each driver.
func (b *bench) outage() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	type crowd struct {
		*handle
		callers   int
		dialed    int64
		recovered chan time.Time
	}
	const few, many = 10, 1000
	var crowds []*crowd
	for _, c := range pair {
		for _, callers := range []int{few, many} {
			h := b.open(c, b.server.Addr, poolSize)
			defer h.close()
			h.warm(poolSize)
			h.dials.Store(0)
			crowds = append(crowds, &crowd{handle: h, callers: callers})
		}
	}

	check(b.server.Stop())
	var running sync.WaitGroup
	for _, cr := range crowds {
		cr.recovered = make(chan time.Time, cr.callers)
		for i := range cr.callers {
			running.Go(func() { retry(ctx, pointRead(cr.handle), float64(i)/float64(cr.callers), cr.recovered) })
		}
	}
	time.Sleep(b.length(30 * time.Second))
	for _, cr := range crowds {
		cr.dialed = cr.dials.Load()
	}
	check(b.server.Start())
	back := time.Now()

	dialsOf := func(callers int) metric {
		return metric{name: fmt.Sprint("dials while down, ", quantity(callers, "caller"))}
	}
	res := results{tuned: {{}}, ours: {{}}}
	for _, cr := range crowds {
		f, took := res[cr.contender][0], never
		select {
		case at := <-cr.recovered:
			took = at.Sub(back).Seconds()
		case <-time.After(10 * time.Second):
		}
		f[firstSuccess], f[dialsOf(cr.callers)] = max(f[firstSuccess], took), float64(cr.dialed)
	}
	cancel()
	running.Wait()
	b.limit(res, firstSuccess, atMost(1))
	b.limit(res, dialsOf(few), noTarget)
	b.limit(res, dialsOf(many), atMost(1.25*res.worst(ours, dialsOf(few)))) // the same, but for jitter
}

// retry makes a call until it succeeds, and sends the time of that. The first try
// waits for a fraction of the pause, which spreads a crowd out.
func retry(ctx context.Context, do call, fraction float64, succeeded chan<- time.Time) {
	const pause = 250 * time.Millisecond
	time.Sleep(time.Duration(fraction * float64(pause)))
	for c := (&caller{ctx: ctx}); ctx.Err() == nil; time.Sleep(pause) {
		if do(c) == nil {
			succeeded <- time.Now()
			return
		}
	}
}
