package faults_test

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
	"github.com/pooledmysql/pooledmysql/pool"
)

func TestCancelEndsTheWorkOnTheServer(t *testing.T) {
	const updateBy = "UPDATE items SET n = n + 1 WHERE id = ?"
	type call = func(context.Context) error
	on := func(c caller, query string, args ...any) call {
		return func(ctx context.Context) error { return exec(ctx, c, query, args...) }
	}
	prepared := func(t *testing.T, prepare func(context.Context, string) (*sql.Stmt, error)) call {
		stmt, err := prepare(t.Context(), updateBy)
		must(t, err)
		return func(ctx context.Context) error {
			_, err := stmt.ExecContext(ctx, 3)
			return err
		}
	}
	// No Tx or Conn is ended before the checks: the kill must not wait for that.
	ways := map[string]func(*testing.T, app) call{
		"DB":                func(_ *testing.T, a app) call { return on(a, update) },
		"DB with arguments": func(_ *testing.T, a app) call { return on(a, updateBy, 3) },
		"Conn":              func(t *testing.T, a app) call { return on(a.conn(t), update) },
		"Stmt":              func(t *testing.T, a app) call { return prepared(t, a.PrepareContext) },
		"Stmt of a Conn":    func(t *testing.T, a app) call { return prepared(t, a.conn(t).PrepareContext) },
		"Stmt of a Tx":      func(t *testing.T, a app) call { return prepared(t, a.begin(t).PrepareContext) },
		"Tx that has written": func(t *testing.T, a app) call {
			tx := a.begin(t)
			must(t, exec(t.Context(), tx, updateFirst))
			return on(tx, update)
		},
		"QueryRow": func(_ *testing.T, a app) call {
			return func(ctx context.Context) error {
				return a.QueryRowContext(ctx, "SELECT n FROM items WHERE id = 3 FOR UPDATE").Scan(new(int))
			}
		},
		"procedure that ignores errors": func(_ *testing.T, a app) call {
			return on(a, "CALL stubborn()")
		},
	}
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		s.Exec(t, `CREATE PROCEDURE stubborn() SQL SECURITY INVOKER BEGIN
			DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN END; `+update+`; `+updateFirst+`; END`)
		for name, way := range ways {
			t.Run(name, func(t *testing.T) {
				unlock := lockLastItem(t, s)
				a := open(t, s.Config(), pooledmysql.WithMax(2))
				cancel := block(t, s, way(t, a))

				want(t, "the call's error", cancel(), context.Canceled)
				a.wantKills(t, 1, 0)
				want(t, "statements still running", working(t, s), 0)
				unlock()
				want(t, "updates applied", updates(t, s), 0)
				must(t, a.PingContext(patient(t)))
			})
		}
	})
}

func TestCancelEndsAPrepareThatWaits(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		unlock := lockLastItem(t, s)
		// A prepare queues behind a pending DROP, which queues behind the lock.
		dropped := background(t, func() error { return exec(t.Context(), s.Admin, "DROP TABLE items") })
		dbtest.Eventually(t, "the DROP waits", func() bool {
			return s.Int(t, "SELECT COUNT(*) FROM information_schema.processlist WHERE db = ? AND state LIKE '%metadata lock'", s.Schema) == 1
		})
		a := open(t, s.Config())
		victim := sessionID(t, a)
		ctx, cancel := context.WithCancel(t.Context())
		prepared := background(t, func() error {
			_, err := a.PrepareContext(ctx, update)
			return err
		})
		dbtest.Eventually(t, "the prepare waits", func() bool {
			return s.Int(t, "SELECT COUNT(*) FROM information_schema.processlist WHERE id = ? AND state LIKE '%metadata lock'", victim) == 1
		})
		cancel()

		want(t, "the error of Prepare", prepared(), context.Canceled)
		a.wantKills(t, 1, 0)
		want(t, "the session lives", slices.Contains(s.SessionIDs(t), victim), false)
		unlock()
		must(t, dropped())
	})
}

func TestReadTimeoutEndsTheWorkOnTheServer(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		unlock := lockLastItem(t, s)
		a := open(t, s.Config("readTimeout=2s"))

		want(t, "the call's error", exec(context.Background(), a, update), mysql.ErrInvalidConn)
		a.wantKills(t, 1, 0)
		unlock()
		want(t, "updates applied", updates(t, s), 0)
	})
}

func TestWithoutKillsACancelledUpdateLands(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		unlock := lockLastItem(t, s)
		a := open(t, s.Config("poolKill=false"))
		cancel := block(t, s, func(ctx context.Context) error { return exec(ctx, a, update) })

		want(t, "the call's error", cancel(), context.Canceled)
		must(t, a.Close())
		unlock()
		dbtest.Eventually(t, "the update lands", func() bool { return updates(t, s) == 1 })
		want(t, "logins", s.Connects(t), 1)
	})
}

func TestCallsThatAreNotBrokenOffCostNoConnection(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		createItems(t, s)
		a := open(t, s.Config())
		for range 20 {
			ctx, cancel := context.WithCancel(t.Context())
			must(t, exec(ctx, a, update))
			must(t, a.QueryRowContext(ctx, "SELECT n FROM items WHERE id > ?", 0).Scan(new(int)))
			wantError(t, exec(ctx, a, "INSERT INTO items VALUES (1, 0)"), serverError(1062))
			cancel()
			want(t, "the error under an ended context", exec(ctx, a, update), context.Canceled)
		}
		want(t, "logins", s.Connects(t), 1)
	})
}

func TestCallsAfterACancelFailAsWithTheStockDriver(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		errorsOf := func(db *sql.DB) string {
			defer lockLastItem(t, s)()
			ctx := t.Context()
			var errs []error
			breakOff := func(c caller) {
				errs = append(errs, block(t, s, func(ctx context.Context) error { return exec(ctx, c, update) })())
				s.KillSessions(t) // the stock driver leaves them
				dbtest.Eventually(t, "the update ends", func() bool { return working(t, s) == 0 })
			}
			for _, end := range []func(*sql.Tx) error{(*sql.Tx).Commit, (*sql.Tx).Rollback} {
				tx, err := db.BeginTx(ctx, nil)
				must(t, err)
				stmt, err := tx.Prepare("DO ?")
				must(t, err)
				breakOff(tx)
				_, stmtErr := stmt.Exec(1)
				_, prepareErr := tx.Prepare("DO 1")
				errs = append(errs, stmtErr, prepareErr, exec(ctx, tx, "DO 1"), stmt.Close(), end(tx), end(tx))
			}
			conn, err := db.Conn(ctx)
			must(t, err)
			breakOff(conn)
			return fmt.Sprintf("%q", append(errs, conn.PingContext(ctx), exec(ctx, conn, "DO 1"), conn.Close()))
		}
		stock := errorsOf(s.Open(t, "mysql"))
		want(t, "errors", errorsOf(open(t, s.Config()).DB), stock)
	})
}

func TestCancelJustBeforeTheRequestCostsOnlyItsConnection(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		r, cfg := relayed(t, s)
		beforeWrite(cfg, func(request []byte) {
			if bytes.Contains(request, []byte("DO ?")) {
				cancel()
				dbtest.Eventually(t, "the driver closes the socket", func() bool { return r.Open() == 2 })
			}
		})
		a := open(t, cfg)
		a.warm(t, 3)

		_, err := a.PrepareContext(ctx, "DO ?")
		want(t, "the error of Prepare", err, context.Canceled)
		want(t, "connections left", a.pool.Stats().Open, 2)
	})
}

func TestCancellingATransactionBetweenCallsKeepsItsConnection(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		createItems(t, s)
		a := open(t, s.Config(), pooledmysql.WithMax(1))
		ctx, cancel := context.WithCancel(t.Context())
		tx, err := a.BeginTx(ctx, nil)
		must(t, err)
		must(t, exec(ctx, tx, update))
		cancel()

		must(t, a.PingContext(patient(t)))
		want(t, "updates applied", updates(t, s), 0)
		want(t, "logins", s.Connects(t), 1)
	})
}

func TestTimeoutsBehindALockDoNotPileUpOnTheServer(t *testing.T) {
	const poolMax = 10
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		unlock := lockLastItem(t, s)
		a := open(t, s.Config(), pooledmysql.WithMax(poolMax))
		stop := repeat(t, 50, func() {
			ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			defer cancel()
			if err := exec(ctx, a, update); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got error %v, want the context's", err)
			}
		})
		peak, start := 0, time.Now()
		dbtest.Eventually(t, "the pool turns over several times", func() bool {
			peak = max(peak, s.Sessions(t))
			return time.Since(start) > 3*time.Second && a.pool.Stats().Kills > 3*poolMax
		})
		stop()
		if peak > poolMax+2 { // one that kills, and one that is leaving
			t.Errorf("the server had %d sessions under a maximum of %d", peak, poolMax)
		}
		a.pool.Drain()
		dbtest.Eventually(t, "the last kills end", func() bool { return s.Sessions(t) == 0 })
		unlock()
		want(t, "updates applied", updates(t, s), 0)
		want(t, "failed kills", a.pool.Stats().KillFailures, 0)
	})
}

func TestCancelThatRacesCompletionInterruptsNoOtherQuery(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		a := open(t, s.Config(), pooledmysql.WithMax(1))
		var served atomic.Int64
		stop := repeat(t, 1, func() {
			var interrupted int
			if err := a.QueryRow("SELECT SLEEP(0.0001)").Scan(&interrupted); err != nil || interrupted != 0 {
				t.Errorf("a bystander's SLEEP gave %d and error %v", interrupted, err)
			}
			served.Add(1)
		})
		// The delay homes in on the moment of completion, with one loss in eight.
		delay, lost := 100*time.Microsecond, 0
		for range 5000 {
			conn, err := a.Conn(t.Context())
			must(t, err)
			ctx, cancel := context.WithCancel(t.Context())
			due := time.Now().Add(delay)
			go func() {
				for ctx.Err() == nil && time.Now().Before(due) { // timers are too coarse
					runtime.Gosched()
				}
				cancel()
			}()
			switch err := exec(ctx, conn, "DO 1"); {
			case err == nil:
				delay -= delay / 64
			case !errors.Is(err, context.Canceled) && !errors.Is(err, driver.ErrBadConn):
				t.Fatal(err)
			default:
				delay += delay/8 + time.Microsecond
				lost++
			}
			cancel()
			conn.Close()
		}
		stop()
		stats := a.pool.Stats()
		if lost == 0 || stats.Kills == 0 || served.Load() == 0 {
			t.Errorf("no race: %d calls cancelled, %d kills, %d bystanders served", lost, stats.Kills, served.Load())
		}
		want(t, "connections drained", stats.Closes[pool.Drained], 0)
		want(t, "the log", a.log.String(), "")
	})
}
