package pooledmysql_test

import (
	"database/sql"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pooledmysql/pooledmysql"
)

// here returns how a Holder names the line that calls it.
func here() string {
	pc, file, line, _ := runtime.Caller(1)
	frame, _ := runtime.CallersFrames([]uintptr{pc + 1}).Next()
	return fmt.Sprintf("%s (%s:%d)", frame.Function, file, line)
}

type closerFunc func() error

func (f closerFunc) Close() error { return f() }

// waysToHold each take a connection on the line that they return.
var waysToHold = map[string]func(r rig, stmt *sql.Stmt) (held io.Closer, line string){
	"DB.Query": func(r rig, _ *sql.Stmt) (io.Closer, string) {
		return first(r.Query("SELECT id FROM t WHERE pin = 1234")), here()
	},
	"DB.QueryRow": func(r rig, _ *sql.Stmt) (io.Closer, string) {
		row, line := r.QueryRow("SELECT id FROM t WHERE pin = ?", 1234), here()
		return closerFunc(func() error { return row.Scan(new(int)) }), line
	},
	"Stmt.Query": func(_ rig, stmt *sql.Stmt) (io.Closer, string) {
		return first(stmt.Query(1234)), here()
	},
	"Tx": func(r rig, stmt *sql.Stmt) (io.Closer, string) {
		tx, line := first(r.Begin()), here()
		first(tx.Stmt(stmt).Exec(1234))
		return closerFunc(tx.Rollback), line
	},
	"Conn": func(r rig, _ *sql.Stmt) (io.Closer, string) {
		conn, line := first(r.Conn(r.Context())), here()
		_, firstUse := first(conn.ExecContext(r.Context(), "SELECT id FROM t WHERE pin = '1234'")), here()
		if r.Stats().WaitCount > 0 { // database/sql took the lease, which is the app's from its first use
			return conn, firstUse
		}
		return conn, line
	},
}

func TestHoldersNameTheAppsLineAndItsLastStatement(t *testing.T) {
	for name, take := range waysToHold {
		for _, limited := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/SetMaxOpenConns=%v", name, limited), func(t *testing.T) {
				bubble(t, func(r rig) {
					stmt := first(r.Prepare("SELECT id FROM t WHERE pin = ?"))
					defer stmt.Close()
					if limited { // so that database/sql connects from its own goroutine
						r.SetMaxOpenConns(1)
						ahead := r.hold()
						time.AfterFunc(time.Millisecond, func() { _ = ahead.Close() })
					}
					held, line := take(r, stmt)
					time.Sleep(time.Minute)

					holders := r.pool.Holders()
					must(r, held.Close())
					if len(holders) != 1 {
						r.Fatalf("holders: %v", holders)
					}
					equal(r, "holder", holders[0], pooledmysql.Holder{Age: time.Minute, Caller: line, Statement: "SELECT id FROM t WHERE pin = ?"})
					equal(r, "holders left", len(r.pool.Holders()), 0)
				})
			})
		}
	}
}

func TestHoldersComeLongestFirstAndInheritNothing(t *testing.T) {
	bubble(t, func(r rig) {
		r.exec("DO earlier")
		for range 3 {
			r.hold()
			time.Sleep(time.Second)
		}
		for i, h := range r.pool.Holders() {
			equal(r, "age", h.Age, time.Duration(3-i)*time.Second)
			equal(r, "statement", h.Statement, "")
		}
	})
}

func TestAHoldersStatementIsShortAndHoldsNoLiteral(t *testing.T) {
	bubble(t, func(r rig) {
		conn := r.hold()
		for _, text := range []string{
			"ALTER USER app IDENTIFIED BY 'hunter2'",
			`UPDATE t SET a = "hunter2", b = 0x68756e74657232 /* hunter2 */ -- hunter2`,
			"SELECT 'it\\'s hunter2",
			"INSERT INTO t VALUES " + strings.Repeat("('hunter2'),\n", 100_000),
		} {
			first(conn.ExecContext(r.Context(), text))
			got := r.pool.Holders()[0].Statement
			if !strings.HasPrefix(got, text[:6]) || len(got) > 300 || strings.Contains(got, "hunter2") || strings.Contains(got, "6875") {
				r.Errorf("%.40q shows as %q", text, got)
			}
		}
	})
}

func TestLeakWarnLogsALongLeaseOnce(t *testing.T) {
	bubble(t, func(r rig) {
		for range 5 {
			r.exec("SLEEP 29s")
		}
		equal(r, "log", r.log.String(), "")

		held, line := waysToHold["DB.Query"](r, nil)
		defer held.Close()
		time.Sleep(time.Hour)
		equal(r, "log lines", r.log.lines(), 1)
		contains(r, r.log.String(), "level=WARN", "pool=orders", line, "held=30s", `pin = ?"`)
	}, pooledmysql.WithLeakWarn(30*time.Second), pooledmysql.WithName("orders"))
}

func TestTheStallErrorNamesTheCountsTheOldestHolderAndTheLastDialFailure(t *testing.T) {
	bubble(t, func(r rig) {
		held, line := waysToHold["DB.Query"](r, nil)
		time.Sleep(time.Second)
		r.hold()
		r.server.refuse(errNowhere)

		start := time.Now()
		err := r.Ping()
		is(r, err, pooledmysql.ErrStalled)
		says(r, err, "max 3", "in use 2", "waiting 1", line, `pin = ?"`, errNowhere.Error())
		equal(r, "waited", time.Since(start).Truncate(time.Second), 30*time.Second)

		must(r, held.Close())
		must(r, r.Ping())
	}, pooledmysql.WithMax(3))
}

func TestHoldersCanBeReadWhileTheyWork(t *testing.T) {
	bubble(t, func(r rig) {
		worker := background(func() error {
			for range 200 {
				r.exec("SLEEP 1ms")
			}
			return nil
		})
		for len(worker) == 0 {
			time.Sleep(time.Millisecond)
			if holders := r.pool.Holders(); len(holders) > 1 {
				r.Errorf("holders: %v", holders)
			}
			synctest.Wait()
		}
	})
}
