// Package batch_test runs the batch writer on real servers, over both drivers.
package batch_test

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	_ "github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/batch"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

var drivers = []string{"pooledmysql", "mysql"}

const (
	createPairs = "CREATE TABLE t (id INT PRIMARY KEY, v INT NOT NULL)"
	insertPair  = "INSERT INTO t VALUES (?, ?)"
	upsertPair  = insertPair + " ON DUPLICATE KEY UPDATE v = VALUES(v)"
)

// each runs test for each driver on each server, in a schema of its own.
func each(t *testing.T, test func(t *testing.T, s *dbtest.Server, driver string)) {
	for _, driver := range drivers {
		t.Run(driver, func(t *testing.T) {
			dbtest.Each(t, func(t *testing.T, s *dbtest.Server) { test(t, s, driver) })
		})
	}
}

// A rig is a Writer on a single session.
type rig struct {
	*batch.Writer
	db *sql.DB
}

func newRig(t *testing.T, driver, dsn, query string) rig {
	t.Helper()
	db, err := sql.Open(driver, dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	db.SetMaxOpenConns(1)
	return rig{newWriter(t, db, query), db}
}

func newWriter(t *testing.T, db *sql.DB, query string) *batch.Writer {
	t.Helper()
	w, err := batch.New(db, query)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Close() })
	return w
}

// together writes each row from a goroutine of its own. It holds the session until
// all have started, so that the rows go in batches.
func (r rig) together(t *testing.T, rows [][]any) []error {
	t.Helper()
	conn, err := r.db.Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	errs := make([]error, len(rows))
	var started, done sync.WaitGroup
	started.Add(len(rows))
	for i, row := range rows {
		done.Go(func() {
			started.Done()
			errs[i] = r.Exec(context.Background(), row...)
		})
	}
	started.Wait()
	time.Sleep(5 * time.Millisecond) // for the last to queue; no test needs every one to
	conn.Close()
	done.Wait()
	return errs
}

// status returns a counter of the rig's session.
func (r rig) status(t *testing.T, name string) (n int) {
	t.Helper()
	if err := r.db.QueryRow("SHOW SESSION STATUS LIKE '"+name+"'").Scan(&name, &n); err != nil {
		t.Fatal(err)
	}
	return n
}

// pairs returns the rows (0, 1) to (n-1, 1).
func pairs(n int) [][]any {
	rows := make([][]any, n)
	for i := range rows {
		rows[i] = []any{i, 1}
	}
	return rows
}

// number returns the number of an error that is the server's own, unwrapped.
func number(err error) int {
	if e, ok := err.(*mysql.MySQLError); ok { //nolint:errorlint // libraries assert the type
		return int(e.Number)
	}
	return 0
}

// wantOnlyFailure checks that row bad failed with that number, and no other did.
func wantOnlyFailure(t *testing.T, s *dbtest.Server, errs []error, bad, want int) {
	t.Helper()
	if number(errs[bad]) != want {
		t.Errorf("the bad row got %v, want error %d", errs[bad], want)
	}
	errs[bad] = nil
	wantSuccess(t, errs)
	wantCount(t, s, "t", len(errs)-1)
}

func wantSuccess(t *testing.T, errs []error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Errorf("good rows failed: %.500v", err)
	}
}

func wantCount(t *testing.T, s *dbtest.Server, from string, want int) {
	t.Helper()
	if got := s.Int(t, "SELECT COUNT(*) FROM "+from); got != want {
		t.Errorf("%s has %d rows, want %d", from, got, want)
	}
}
