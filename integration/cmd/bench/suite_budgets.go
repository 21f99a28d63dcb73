package main

import (
	"context"
	"database/sql"
	"fmt"
	"runtime"
	"time"
)

var budgetsSuite = suite{
	name:  "budgets",
	title: "One budget for many handles",
	method: `Each tenant has a handle and a schema of its own, and all share a budget of 10. Sessions and dials are the server's
own counts, sessions sampled every 5 ms. Each idle handle has run a few reads, and is measured 2 s later under a
TTL of 1 s, net of a stock handle that keeps no connection.`,
	run: (*bench).budgets,
}

const (
	tenantCount = 200
	inBudget    = "poolBudget=bench&poolBudgetMax=10"
)

func (b *bench) budgets() {
	for i := range tenantCount {
		b.admin("CREATE DATABASE %s_%d", b.server.Schema, i)
		b.admin("CREATE TABLE %s_%d.owner (id BIGINT PRIMARY KEY, tenant BIGINT NOT NULL) SELECT 1 id, %[2]d tenant", b.server.Schema, i)
	}
	if b.wants("200 tenants; 100 callers on one, 20 spread over all") {
		res := b.alternate(3, []contender{ours}, func(contender) figures { return b.crowdedTenants() })
		b.limit(res, peakSessions, atMost(12))
		b.limit(res, failures, atMost(0))
		b.limit(res, slowest, atMost(1))
	}
	if b.wants("two busy tenants, 100 callers") {
		onePool := contender{name: "one pool of 10"}
		res := b.alternate(5, []contender{onePool, ours}, func(c contender) figures {
			if c == onePool {
				return b.busyTenants(b.openTenants("pooledmysql", 1, "poolMax=10"))
			}
			return b.busyTenants(b.openTenants("pooledmysql", 2, inBudget))
		})
		b.compare(res, rate, onePool, ours, atLeast(0.9))
		b.limit(res, churn, under(1))
	}
	if b.wants("2,000 idle handles") {
		stock, us := b.idleTenants("mysql"), b.idleTenants("pooledmysql", inBudget, "poolIdleTTL=1s")
		b.figure(sessionsLeft, us[sessionsLeft], atMost(0))
		b.figure(goroutines, us[goroutines]-stock[goroutines], atMost(0))
		b.figure(handleMemory, us[handleMemory]-stock[handleMemory], under(8<<10))
	}
}

var (
	churn        = metric{name: "dials in 100 queries"}
	sessionsLeft = metric{name: "sessions after the TTL"}
	goroutines   = metric{name: "goroutines, in all"}
	handleMemory = metric{name: "memory for each handle", unit: bytes}
)

// tenants are handles, each on the schema of its index modulo tenantCount.
type tenants []*sql.DB

func (b *bench) openTenants(driver string, n int, params ...string) tenants {
	all := make(tenants, n)
	for i := range all {
		cfg := b.server.Config(params...)
		cfg.DBName += fmt.Sprint("_", i%tenantCount)
		all[i] = must(sql.Open(driver, cfg.FormatDSN()))
	}
	return all
}

func (t tenants) read(c *caller, i int) error {
	if err := t[i].QueryRowContext(c.ctx, "SELECT tenant FROM owner WHERE id = ?", 1).Scan(&c.number); err != nil {
		return err
	}
	expect("the tenant", int(c.number), i%tenantCount)
	return nil
}

func (t tenants) close() {
	for _, db := range t {
		check(db.Close())
	}
}

func (b *bench) crowdedTenants() figures {
	all := b.openTenants("pooledmysql", tenantCount, inBudget)
	defer all.close()
	peak := b.watchSessions()
	f := b.drive(load{callers: 120, length: 2 * time.Second, cold: true, mayFail: true, call: func(c *caller) error {
		if c.id < 100 {
			return all.read(c, 0)
		}
		return all.read(c, int(c.pick(tenantCount)))
	}})
	f[peakSessions] = peak()
	return f
}

func (b *bench) busyTenants(all tenants) figures {
	defer all.close()
	var dialed float64
	f := b.drive(load{
		callers: 100, length: 500 * time.Millisecond,
		call: func(c *caller) error { return all.read(c, c.id%len(all)) },
		during: func() func() {
			before := b.logins()
			return func() { dialed = b.logins() - before }
		},
	})
	f[churn] = 100 * dialed / f[successes]
	return f
}

func (b *bench) idleTenants(driver string, params ...string) figures {
	const handles = 2000
	b.settle()
	time.Sleep(200 * time.Millisecond) // for the goroutines of handles just closed to end
	heap, running := liveHeap(), runtime.NumGoroutine()
	all := b.openTenants(driver, handles, params...)
	defer all.close()
	c := &caller{ctx: context.Background()}
	for i, db := range all {
		for range 3 { // enough for a statement to be kept
			check(all.read(c, i))
		}
		db.SetMaxIdleConns(0)
	}
	time.Sleep(2 * time.Second)
	return figures{
		goroutines:   float64(runtime.NumGoroutine() - running),
		handleMemory: (liveHeap() - heap) / handles,
		sessionsLeft: b.sessions(),
	}
}
