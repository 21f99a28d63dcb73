// Package soak_test runs random load under random faults, and then checks that
// nothing was lost, doubled, crossed or leaked.
package soak_test

import (
	"context"
	"flag"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
	"github.com/pooledmysql/pooledmysql/integration/internal/relay"
)

var (
	duration = flag.Duration("duration", 5*time.Second, "how long to run on each server; every kind of fault happens at least once")
	seed     = flag.Uint64("seed", 1, "chooses the faults and each caller's work")
)

const callers = 1000

func TestMain(m *testing.M) {
	_ = mysql.SetLogger(&mysql.NopLogger{}) // fails only on nil
	dbtest.Main(m)
}

// A run is one soak on one server.
type run struct {
	t      *testing.T
	server *dbtest.Server
	relay  *relay.Relay
	fleet  *fleet
	book   *book
	tally  tally
}

func TestNothingIsLostDoubledCrossedOrLeaked(t *testing.T) {
	dbtest.EachFlavour(t, func(t *testing.T, f dbtest.Flavour) {
		t.Logf("seed %d, %d callers, %v", *seed, callers, *duration)
		s := dbtest.Dedicated(t, f, "--innodb-flush-log-at-trx-commit=1")
		s.Admin.SetMaxIdleConns(0) // so that its goroutines are not taken for a leak
		createTables(t, s)
		r := &run{t: t, server: s, relay: relay.Start(t, s.Addr), book: new(book)}
		start := measureUsage()
		r.fleet = openFleet(t, s, r.relay.Addr())

		r.loadUnderFaults()

		r.wantEveryPoolAtRest()
		r.audit()
		r.book = nil
		start.wantSameHeap(t) // before Close, which would free what an open pool leaks
		r.fleet.close()
		r.wantSocketsWithinLimitsAndClosed()
		start.wantSameGoroutines(t)
		r.summarize()
	})
}

func (r *run) loadUnderFaults() {
	ctx, stop := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	for i := range uint64(callers) {
		c := caller{run: r, rand: rand.New(rand.NewPCG(*seed, 1+i))}
		running.Go(func() { c.work(ctx) })
	}
	r.makeFaults(rand.New(rand.NewPCG(*seed, 0)), time.Now().Add(*duration))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
