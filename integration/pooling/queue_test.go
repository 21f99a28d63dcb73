package pooling

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

func TestFiftyCallersShareTwoConnectionsWhateverDatabaseSQLIsTold(t *testing.T) {
	each(t, "poolMax=2", func(a app) {
		a.hold(2)()
		for _, tune := range []func(){func() {}, func() { a.db.SetMaxIdleConns(100) }, func() { a.db.SetMaxOpenConns(10) }} {
			tune()
			a.burst(50, 2)
			a.awaitStats("nothing is in use", func(s pooledmysql.Stats) bool { return s.InUse == 0 && s.Idle == 2 })
			a.expectLogins(2)
		}
	})
}

func TestSixtyFourCallersCauseNoChurn(t *testing.T) {
	each(t, "", func(a app) {
		for range 5 {
			a.burst(64, 10)
		}
		a.awaitStats("the dials end", func(s pooledmysql.Stats) bool { return s.Dialing == 0 })
		kept := a.pool.Stats().Open
		a.expectLogins(kept)
		a.awaitSessions(kept)
		if kept > 64 {
			a.Errorf("%d connections for 64 callers", kept)
		}
	})
}

func TestWaitersReachTheServerInArrivalOrder(t *testing.T) {
	each(t, "poolMax=1", func(a app) {
		a.server.Exec(a, "CREATE TABLE served (turn INT AUTO_INCREMENT PRIMARY KEY, arrival INT)")
		release := a.hold(1)
		var callers sync.WaitGroup
		for arrival := 1; arrival <= 30; arrival++ {
			callers.Go(func() {
				if _, err := a.db.Exec("INSERT INTO served (arrival) VALUES (?)", arrival); err != nil {
					a.Error(err)
				}
			})
			a.awaitStats("the caller waits", func(s pooledmysql.Stats) bool { return s.Waiting == arrival })
		}
		release()
		callers.Wait()
		if n := a.server.Int(a, "SELECT COUNT(*) FROM served WHERE turn = arrival"); n != 30 {
			a.Errorf("%d of 30 were served in their turn", n)
		}
	})
}

// This test is not parallel, because its callers would starve the others of CPU.
func TestTenThousandExpiredWaitersLoseNoSlot(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		a := open(t, s, "poolMax=2&poolStallTimeout=0")
		release := a.hold(2)
		var callers sync.WaitGroup
		for range 10_000 {
			callers.Go(func() {
				ctx, cancel := context.WithTimeout(a.Context(), time.Second)
				defer cancel()
				if err := a.db.PingContext(ctx); !errors.Is(err, context.DeadlineExceeded) {
					a.Errorf("got %v, want the deadline's error", err)
				}
			})
		}
		callers.Wait()
		patient := make(chan error, 1)
		go func() { patient <- a.db.Ping() }()
		a.awaitStats("only the patient caller waits", func(s pooledmysql.Stats) bool { return s.Waiting == 1 })
		release()
		a.must(<-patient)
		a.hold(2)()
		a.expectLogins(2)
	})
}

func TestRowsLeftOpenStallThePoolUntilTheyClose(t *testing.T) {
	each(t, "poolMax=1&poolStallTimeout=300ms", func(a app) {
		rows, err := a.db.Query("SELECT 'private' UNION SELECT ?", "private")
		a.must(err)
		defer rows.Close()

		err = a.db.Ping()
		if !errors.Is(err, pooledmysql.ErrStalled) || strings.Contains(err.Error(), "private") {
			a.Fatalf("got %v, want a stall that shows no value", err)
		}
		for _, want := range []string{"max 1", "in use 1", "waiting 1", "queue_test.go:", "SELECT ? UNION SELECT ?"} {
			if !strings.Contains(err.Error(), want) {
				a.Errorf("%q lacks %q", err, want)
			}
		}
		a.must(errors.Join(rows.Close(), rows.Err(), a.db.Ping()))
		a.expectLogins(1)
	})
}

func TestQueriesSlowerThanTheStallTimeoutAllSucceed(t *testing.T) {
	each(t, "poolMax=2&poolStallTimeout=2s", func(a app) {
		var callers sync.WaitGroup
		for range 3 {
			callers.Go(func() {
				if _, err := a.db.Exec("DO SLEEP(3)"); err != nil {
					a.Error(err)
				}
			})
		}
		callers.Wait()
	})
}
