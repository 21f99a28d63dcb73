package batch_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql/batch"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
	"github.com/pooledmysql/pooledmysql/integration/internal/relay"
)

const createLog = "CREATE TABLE t (id INT, v VARCHAR(20))" // no key, so a replay would show

func TestALostReplyToACommitIsUnknownAndNotReplayed(t *testing.T) {
	each(t, func(t *testing.T, s *dbtest.Server, driver string) {
		s.Exec(t, createLog)
		link := relay.Start(t, s.Addr)
		r := newRig(t, driver, s.DSNVia(link.Addr()), insertPair)

		link.LoseReply("lone row")
		if err := r.Exec(t.Context(), -1, "lone row"); !errors.Is(err, batch.ErrUnknown) {
			t.Errorf("a lone row got %v", err)
		}
		link.LoseReply("COMMIT")
		unknown := 0
		for _, err := range r.together(t, pairs(200)) {
			if errors.Is(err, batch.ErrUnknown) {
				unknown++
			} else if err != nil {
				t.Error(err)
			}
		}
		if unknown < 2 {
			t.Errorf("%d rows of a batch are unknown", unknown)
		}
		wantCount(t, s, "t", 201)
	})
}

func TestABatchThatLosesItsConnectionBeforeTheCommitIsWrittenOnce(t *testing.T) {
	each(t, func(t *testing.T, s *dbtest.Server, driver string) {
		s.Exec(t, createLog)
		link := relay.Start(t, s.Addr)
		r := newRig(t, driver, s.DSNVia(link.Addr()), insertPair)
		rows := pairs(200)
		for _, row := range rows {
			row[1] = "a row's value"
		}
		link.LoseReply("a row's value")
		wantSuccess(t, r.together(t, rows))
		wantCount(t, s, "t", 200)
		if link.Dials() < 2 {
			t.Error("the connection was not lost")
		}
	})
}

func TestAnErrorAboutTheStatementIsNotSoughtRowByRow(t *testing.T) {
	for want, change := range map[int]string{
		1146: "DROP TABLE t",
		1054: "ALTER TABLE t DROP COLUMN v",
		1792: "SET SESSION TRANSACTION READ ONLY",
	} {
		each(t, func(t *testing.T, s *dbtest.Server, driver string) {
			s.Exec(t, createPairs)
			r := newRig(t, driver, s.DSN(), "INSERT INTO t (id, v) VALUES (?, ?)")
			if _, err := r.db.Exec(change); err != nil {
				t.Fatal(err)
			}
			for _, err := range r.together(t, pairs(500)) {
				if number(err) != want {
					t.Fatalf("after %s: got %v", change, err)
				}
			}
			if n := r.status(t, "Com_stmt_prepare"); n > 50 {
				t.Errorf("after %s: %d statements", change, n)
			}
		})
	}
}

// lock holds the lock of a new row, until release rolls it back.
func lock(t *testing.T, s *dbtest.Server, id int) (release func()) {
	tx, err := s.Admin.Begin()
	if err != nil {
		t.Fatal(err)
	}
	release = func() { tx.Rollback() }
	t.Cleanup(release)
	if _, err := tx.Exec(insertPair, id, 0); err != nil {
		t.Fatal(err)
	}
	return release
}

func TestALockWaitTimeoutFailsOnlyTheLockedRow(t *testing.T) {
	each(t, func(t *testing.T, s *dbtest.Server, driver string) {
		t.Parallel()
		s.Exec(t, createPairs)
		lock(t, s, 40)
		r := newRig(t, driver, s.DSN("innodb_lock_wait_timeout=1"), upsertPair)
		wantOnlyFailure(t, s, r.together(t, pairs(100)), 40, 1205)
	})
}

func TestARowLeftWaitingForALockNeverLandsAfterItsSuccessor(t *testing.T) {
	each(t, func(t *testing.T, s *dbtest.Server, driver string) {
		s.Exec(t, createPairs)
		release := lock(t, s, 1)
		w := newWriter(t, s.Open(t, driver), upsertPair)
		const inserting = "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE USER = ? AND INFO LIKE 'INSERT%'"

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		outcome := make(chan error)
		go func() {
			outcome <- w.Exec(ctx, 1, 1)
			outcome <- w.Exec(t.Context(), 1, 2)
		}()
		dbtest.Eventually(t, "the first row waits", func() bool { return s.Int(t, inserting, s.User) == 1 })
		cancel()
		if err := <-outcome; !errors.Is(err, context.Canceled) || !errors.Is(err, batch.ErrUnknown) {
			t.Errorf("the first row got %v", err)
		}
		release()
		wantSuccess(t, []error{<-outcome})
		dbtest.Eventually(t, "no row waits", func() bool { return s.Int(t, inserting, s.User) == 0 })
		wantCount(t, s, "t WHERE v = 2", 1)
	})
}

func TestWritersThatDeadlockCountEveryRowOnce(t *testing.T) {
	each(t, func(t *testing.T, s *dbtest.Server, driver string) {
		const callers, calls, keys = 100, 10, 30
		s.Exec(t, createPairs)
		db := s.Open(t, driver)
		const add = " ON DUPLICATE KEY UPDATE v = v + 1"
		// Batches are sorted by their first argument, so these two lock in opposite orders.
		writers := []*batch.Writer{
			newWriter(t, db, "INSERT INTO t VALUES (?, 1)"+add),
			newWriter(t, db, fmt.Sprintf("INSERT INTO t VALUES (%d - CAST(? AS SIGNED), 1)%s", keys-1, add)),
		}
		errs := make([]error, callers*calls)
		var wg sync.WaitGroup
		for caller := range callers {
			wg.Go(func() {
				rng := rand.New(rand.NewPCG(uint64(caller), 0))
				for i := range calls {
					errs[caller*calls+i] = writers[caller%2].Exec(t.Context(), rng.IntN(keys))
				}
			})
		}
		wg.Wait()
		wantSuccess(t, errs)
		if sum := s.Int(t, "SELECT SUM(v) FROM t"); sum != len(errs) {
			t.Errorf("counted %d of %d", sum, len(errs))
		}
	})
}

func TestOnlyARowThatIsItselfTooLargeFailsAPacketLimit(t *testing.T) {
	const limit = 64 << 10
	rows := pairs(200)
	for _, row := range rows {
		row[1] = strings.Repeat("'", 4000)
	}
	rows[70][1] = strings.Repeat("x", limit-1000)
	rows[90][1] = strings.Repeat("x", 2*limit)

	dbtest.EachFlavour(t, func(t *testing.T, f dbtest.Flavour) {
		s := dbtest.Dedicated(t, f, fmt.Sprint("--max-allowed-packet=", limit))
		s.Exec(t, "CREATE TABLE t (id INT, v MEDIUMTEXT)")
		for _, driver := range drivers {
			for _, param := range []string{"interpolateParams=false", "interpolateParams=true", "maxAllowedPacket=0", "maxAllowedPacket=16384"} {
				s.Exec(t, "DELETE FROM t")
				r := newRig(t, driver, s.DSN(param), insertPair)
				errs := r.together(t, rows)
				if errs[90] == nil || errors.Is(errs[90], mysql.ErrPktTooLarge) && errors.Is(errs[90], batch.ErrUnknown) {
					t.Errorf("%s, %s: the large row got %v", driver, param, errs[90])
				}
				errs[90] = nil
				wantSuccess(t, errs)
				wantCount(t, s, "t", len(rows)-1)
			}
		}
	})
}
