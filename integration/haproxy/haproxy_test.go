//go:build haproxy

// Package haproxy_test fails over behind a real HAProxy.
package haproxy_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

const poolMax = 10

func TestMain(m *testing.M) {
	_ = mysql.SetLogger(&mysql.NopLogger{}) // fails only on nil
	dbtest.Main(m)
}

func TestWritesFollowAPromotedReplica(t *testing.T) {
	dbtest.EachFlavour(t, func(t *testing.T, f dbtest.Flavour) {
		primary, replica := dbtest.Replicated(t, f)
		primary.Exec(t, "CREATE TABLE writes (id BIGINT PRIMARY KEY AUTO_INCREMENT, number BIGINT NOT NULL)")
		db, err := sql.Open("pooledmysql", primary.DSNVia(startHAProxy(t, primary, replica), fmt.Sprint("poolMax=", poolMax)))
		must(t, err)
		t.Cleanup(func() { db.Close() })
		pool, err := pooledmysql.PoolOf(db)
		must(t, err)

		var load writers
		load.start(t, db)
		load.awaitWrites(t, 300)
		if n := load.failed.Load(); n > 0 {
			t.Errorf("%d writes failed before the promotion", n)
		}

		primary.Exec(t, "SET GLOBAL read_only = ON")
		dbtest.Eventually(t, "writes fail while there is no writer", func() bool { return load.failed.Load() > 0 })
		replica.CatchUp(t, primary)
		replica.Exec(t, "STOP REPLICA")
		replica.Exec(t, "SET GLOBAL read_only = OFF")

		// HAProxy leaves open connections where they are, so only the pool can move them.
		dbtest.Eventually(t, "the pool moves", func() bool { return primary.Sessions(t) == 0 && replica.Sessions(t) == poolMax })
		load.stop()
		failed := load.failed.Load()
		load.start(t, db)
		load.awaitWrites(t, 300)
		load.stop()
		if n := load.failed.Load() - failed; n > 0 {
			t.Errorf("%d writes failed after the move", n)
		}
		load.wantExactlyTheAcknowledged(t, replica)

		// A kill finds its way through HAProxy too.
		ctx, cancel := context.WithCancel(t.Context())
		var sleeper sync.WaitGroup
		defer sleeper.Wait()
		defer cancel()
		sleeper.Go(func() { _, _ = db.ExecContext(ctx, "DO SLEEP(600)") })
		dbtest.Eventually(t, "the query runs", func() bool {
			return replica.Int(t, "SELECT COUNT(*) FROM information_schema.processlist WHERE info = 'DO SLEEP(600)'") == 1
		})
		cancel()
		dbtest.Eventually(t, "the query is killed", func() bool { return pool.Stats().Kills == 1 })
	})
}

// writers insert rows with numbers of their own.
type writers struct {
	numbers, written, failed atomic.Int64
	acknowledged             sync.Map
	stop                     func()
}

func (w *writers) start(t *testing.T, db *sql.DB) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	w.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(w.stop)
	for range 3 * poolMax {
		running.Go(func() {
			for ctx.Err() == nil {
				w.write(t, db)
			}
		})
	}
}

func (w *writers) write(t *testing.T, db *sql.DB) {
	number := w.numbers.Add(1)
	_, err := db.Exec("INSERT INTO writes (number) VALUES (?)", number)
	if err == nil {
		w.acknowledged.Store(number, true)
		w.written.Add(1)
		return
	}
	w.failed.Add(1)
	// With no writer, HAProxy accepts a dial and closes it.
	refused := errors.Is(err, mysql.ErrInvalidConn) || errors.Is(err, syscall.ECONNRESET)
	if !refused && !errors.Is(err, &mysql.MySQLError{Number: 1290}) {
		t.Errorf("write %d: %v", number, err)
	}
}

func (w *writers) awaitWrites(t *testing.T, n int64) {
	t.Helper()
	goal := w.written.Load() + n
	dbtest.Eventually(t, "writes succeed", func() bool { return w.written.Load() >= goal })
}

// No connection broke under a write, so none has an unknown outcome.
func (w *writers) wantExactlyTheAcknowledged(t *testing.T, s *dbtest.Server) {
	t.Helper()
	rows, err := s.Admin.Query("SELECT number FROM writes")
	must(t, err)
	defer rows.Close()
	for rows.Next() {
		var number int64
		must(t, rows.Scan(&number))
		if _, ok := w.acknowledged.LoadAndDelete(number); !ok {
			t.Errorf("write %d failed and is there, or is there twice", number)
		}
	}
	must(t, rows.Err())
	for number := range w.acknowledged.Range {
		t.Errorf("write %d was acknowledged and is lost", number)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
