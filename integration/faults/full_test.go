package faults_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

func TestCallersQueueUnderTheAccountsLimit(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		s.Exec(t, "ALTER USER "+s.Account()+" WITH MAX_USER_CONNECTIONS 3")
		wantBackPressure(t, s, 1226, func() { s.Exec(t, "ALTER USER "+s.Account()+" WITH MAX_USER_CONNECTIONS 0") })
	})
}

func callersQueueUnderTheLimitForEachUser(t *testing.T, s, _ *dbtest.Server) {
	s.Exec(t, "SET GLOBAL max_user_connections = 3")
	lift := func() { s.Exec(t, "SET GLOBAL max_user_connections = 1000") }
	defer lift()
	wantBackPressure(t, s, 1203, lift)
}

func callersQueueUnderTheServersLimit(t *testing.T, s, _ *dbtest.Server) {
	s.Exec(t, "SET GLOBAL max_connections = 10") // the least that MariaDB takes
	lift := func() { s.Exec(t, "SET GLOBAL max_connections = 1000") }
	defer lift()
	wantBackPressure(t, s, 1040, lift)
}

// wantBackPressure loads a pool of 20 on a server that refuses most of them.
func wantBackPressure(t *testing.T, s *dbtest.Server, refusal uint16, lift func()) {
	t.Helper()
	r, cfg := relayed(t, s)
	a := open(t, cfg, pooledmysql.WithMax(20))
	var calls atomic.Int64
	start := time.Now()
	stop := repeat(t, 50, func() {
		if err := exec(context.Background(), a, "DO SLEEP(0.002)"); err != nil {
			t.Error(err)
		}
		calls.Add(1)
	})
	dbtest.Eventually(t, "the pool meets the limit and serves on", func() bool {
		return time.Since(start) > 2*time.Second && calls.Load() > 200 && a.pool.Stats().DialFailures > 5
	})
	stop()
	if limit := 45 + 2*int(time.Since(start).Seconds()); r.Dials() > limit {
		t.Errorf("%d dials, want at most %d", r.Dials(), limit)
	}

	// With all of them held, a caller's timeout names the cause.
	dbtest.Eventually(t, "a timeout gives the server's refusal", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		conn, err := a.Conn(ctx)
		if err == nil {
			t.Cleanup(func() { conn.Close() })
			return false
		}
		wantError(t, err, context.DeadlineExceeded)
		return errors.Is(err, serverError(refusal))
	})

	lift()
	must(t, a.PingContext(patient(t)))
}

func TestPoolWithNoConnectionReturnsTheServersRefusal(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		s.Exec(t, "ALTER USER "+s.Account()+" WITH MAX_USER_CONNECTIONS 1")
		must(t, s.Open(t, "mysql").Ping())

		stock, ours := s.Open(t, "mysql").Ping(), open(t, s.Config()).PingContext(patient(t))
		wantError(t, ours, serverError(1226))
		want(t, "the message", ours.Error(), stock.Error())
	})
}
