package faults_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
	"github.com/pooledmysql/pooledmysql/pool"
)

var errReadOnly = serverError(1290)

func demote(t *testing.T, s *dbtest.Server) {
	t.Helper()
	s.Exec(t, "SET GLOBAL read_only = ON")
	t.Cleanup(func() { s.Exec(t, "SET GLOBAL read_only = OFF") })
}

func oneFailedWriteMovesThePoolToTheNewWriter(t *testing.T, old, next *dbtest.Server) {
	r, cfg := relayed(t, old)
	a := open(t, cfg)
	a.warm(t, 10)
	demote(t, old)
	r.SetTarget(next.Addr)

	wantError(t, exec(patient(t), a, insert), errReadOnly)
	dbtest.Eventually(t, "the old connections close", func() bool { return old.Sessions(t) == 0 })
	must(t, exec(patient(t), a, insert))
	want(t, "rows on the new writer", inserts(t, next), 1)
	want(t, "the log names the cause", strings.Contains(a.log.String(), "read-only"), true)
}

func writesRecoverWhenTheAddressMovesLate(t *testing.T, old, next *dbtest.Server) {
	r, cfg := relayed(t, old)
	a := open(t, cfg, pooledmysql.WithMax(5))
	var written, refused atomic.Int64
	stop := repeat(t, 10, func() {
		switch err := exec(context.Background(), a, insert); {
		case err == nil:
			written.Add(1)
		case errors.Is(err, errReadOnly):
			refused.Add(1)
		default:
			t.Error(err)
		}
	})
	dbtest.Eventually(t, "writes succeed", func() bool { return written.Load() > 20 })
	start, dials := time.Now(), r.Dials()
	demote(t, old)
	dbtest.Eventually(t, "connections are born read-only", func() bool {
		return refused.Load() > 500 && a.pool.Stats().Closes[pool.Drained] > 10
	})
	if got, limit := r.Dials()-dials, 5*(3+int(time.Since(start)/(250*time.Millisecond))); got > limit {
		t.Errorf("%d dials while the address had not moved, want at most %d", got, limit)
	}

	r.SetTarget(next.Addr)
	dbtest.Eventually(t, "the pool moves", func() bool { return old.Sessions(t) == 0 && next.Sessions(t) == 5 })
	stop()
	want(t, "rows on both servers", inserts(t, old)+inserts(t, next), int(written.Load()))
	for range 5 {
		must(t, exec(patient(t), a.conn(t), insert))
	}
}

func transactionIsNotReplayedOnTheNewWriter(t *testing.T, old, next *dbtest.Server) {
	for _, params := range [][]string{nil, {"rejectReadOnly=true"}} {
		old.Exec(t, "SET GLOBAL read_only = OFF")
		r, cfg := relayed(t, old, params...)
		a := open(t, cfg)
		tx := a.begin(t)
		stmt, err := tx.Prepare(insert)
		must(t, err)
		_, err = stmt.Exec()
		must(t, err)
		demote(t, old)
		r.SetTarget(next.Addr)

		if _, err := stmt.Exec(); err == nil {
			t.Error("a write succeeded on a read-only server")
		}
		if tx.Commit() == nil {
			t.Error("a transaction committed on a read-only server")
		}
		want(t, "rows on both servers", inserts(t, old)+inserts(t, next), 0)
		must(t, exec(patient(t), a, update))
	}
}

func rejectReadOnlyHidesTheFailover(t *testing.T, old, next *dbtest.Server) {
	r, cfg := relayed(t, old, "rejectReadOnly=true")
	a := open(t, cfg)
	a.warm(t, 10) // more than database/sql's three tries
	demote(t, old)
	r.SetTarget(next.Addr)

	must(t, exec(patient(t), a, insert))
	want(t, "rows on the new writer", inserts(t, next), 1)

	demote(t, next)
	want(t, "the error with no writer", exec(patient(t), a, insert), driver.ErrBadConn)
}

func poolForAReplicaDoesNotChurn(t *testing.T, s, _ *dbtest.Server) {
	demote(t, s)
	a := open(t, s.Config())
	wantNoChurn(t, a, errReadOnly, func() error { return exec(t.Context(), a, insert) })
}

func otherOptionsWithTheSameErrorDoNotChurn(t *testing.T, s, _ *dbtest.Server) {
	s.Exec(t, "GRANT FILE ON *.* TO "+s.Account())
	a := open(t, s.Config())
	wantNoChurn(t, a, errReadOnly, func() error { return exec(t.Context(), a, "SELECT 1 INTO OUTFILE '/outside/secure_file_priv'") })
}

func TestReadOnlyTransactionDoesNotChurn(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		createItems(t, s)
		write := func(a app) error {
			tx, err := a.BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true})
			must(t, err)
			defer tx.Rollback()
			return exec(t.Context(), tx, insert)
		}
		a := open(t, s.Config())
		wantNoChurn(t, a, serverError(1792), func() error { return write(a) })

		// rejectReadOnly closes that one connection, as with the stock driver.
		a = open(t, s.Config("rejectReadOnly=true"))
		a.warm(t, 3)
		wantError(t, write(a), driver.ErrBadConn)
		want(t, "connections left", a.pool.Stats().Open, 2)
	})
}

func wantNoChurn(t *testing.T, a app, refusal error, call func() error) {
	t.Helper()
	id := sessionID(t, a)
	for range 20 {
		wantError(t, call(), refusal)
	}
	want(t, "the session", sessionID(t, a), id)
	want(t, "dials", a.pool.Stats().Dials, 1)
}
