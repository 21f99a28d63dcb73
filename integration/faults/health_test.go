package faults_test

import (
	"context"
	"database/sql"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

func TestConnectionsThatTimedOutOnTheServerAreReplaced(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		createItems(t, s)
		a := open(t, s.Config())
		conns := make([]*sql.Conn, 10)
		for i := range conns {
			conns[i] = a.conn(t)
		}
		for _, conn := range conns {
			must(t, exec(t.Context(), conn, "SET wait_timeout = 1"))
			must(t, conn.Close())
		}
		dbtest.Eventually(t, "the server hangs up", func() bool { return s.Sessions(t) == 0 })

		must(t, exec(patient(t), a, insert))
		want(t, "rows inserted", inserts(t, s), 1)
	})
}

func TestConnectionsThatWereJustKilledAreReplaced(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		createItems(t, s)
		r, cfg := relayed(t, s)
		a := open(t, cfg)
		stmt, err := a.Prepare(insert)
		must(t, err)
		a.warm(t, 10) // more than database/sql's three tries
		s.KillSessions(t)
		dbtest.Eventually(t, "the sockets close", func() bool { return r.Open() == 0 })

		_, err = stmt.ExecContext(patient(t))
		must(t, err)
		want(t, "rows inserted", inserts(t, s), 1)
	})
}

func restartCostsNoCall(t *testing.T, s, _ *dbtest.Server) {
	a := open(t, s.Config())
	stmt, err := a.Prepare(insert)
	must(t, err)
	a.warm(t, 10)
	must(t, s.Restart())

	_, err = stmt.ExecContext(patient(t))
	must(t, err)
	want(t, "rows inserted", inserts(t, s), 1)
}

func TestDroppedIdleConnectionsCostOnePingInAll(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		createItems(t, s)
		var pings atomic.Int64
		r, cfg := relayed(t, s)
		beforeWrite(cfg, func(request []byte) {
			if string(request) == "\x01\x00\x00\x00\x0e" { // COM_PING
				pings.Add(1)
			}
		})
		a := open(t, cfg, pooledmysql.WithMax(20))
		a.warm(t, 20)
		r.Drop()
		time.Sleep(pastTrust)
		pings.Store(0)

		must(t, exec(patient(t), a, insert))
		want(t, "pings", pings.Load(), 1)
		want(t, "rows inserted", inserts(t, s), 1)
		dbtest.Eventually(t, "the dropped sockets close", func() bool { return r.Open() == 1 })
	})
}

func TestDeadlinesShorterThanAPingStillFindDroppedConnections(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		r, cfg := relayed(t, s)
		a := open(t, cfg, pooledmysql.WithMax(5))
		a.warm(t, 5)
		r.Drop()
		time.Sleep(pastTrust)

		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		want(t, "the hasty caller's error", exec(ctx, a, "DO 1"), context.DeadlineExceeded)
		dbtest.Eventually(t, "the ping goes on and retires them all", func() bool { return r.Open() == 0 })
		must(t, a.PingContext(patient(t)))
	})
}

func TestASequentialProgramKeepsItsSessionThroughAPause(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		r, cfg := relayed(t, s)
		a := open(t, cfg)
		must(t, exec(t.Context(), a, "SET foreign_key_checks = 0"))
		time.Sleep(pastTrust)
		r.Stall()
		time.AfterFunc(1500*time.Millisecond, r.Resume)

		var checks int
		must(t, a.QueryRowContext(patient(t), "SELECT @@foreign_key_checks").Scan(&checks))
		want(t, "foreign_key_checks", checks, 0)
	})
}

func TestWriteWhoseReplyIsLostFailsAndIsNotSentAgain(t *testing.T) {
	const insertN, marker = "INSERT INTO items (n) VALUES (LENGTH(?))", "lose this reply"
	writes := map[string]func(*testing.T, app) (lost string, write func() error){
		"text": func(t *testing.T, a app) (string, func() error) {
			return insert, func() error { return exec(t.Context(), a, insert) }
		},
		"arguments": func(t *testing.T, a app) (string, func() error) {
			return marker, func() error { return exec(t.Context(), a, insertN, marker) }
		},
		"Query": func(_ *testing.T, a app) (string, func() error) {
			return marker, func() error { return a.QueryRow(insertN, marker).Err() }
		},
		"Stmt": func(t *testing.T, a app) (string, func() error) {
			stmt, err := a.Prepare(insertN)
			must(t, err)
			return marker, func() error {
				_, err := stmt.Exec(marker)
				return err
			}
		},
		"Commit": func(t *testing.T, a app) (string, func() error) {
			tx := a.begin(t)
			must(t, exec(t.Context(), tx, insert))
			return "COMMIT", tx.Commit
		},
	}
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		for name, setUp := range writes {
			t.Run(name, func(t *testing.T) {
				createItems(t, s)
				r, cfg := relayed(t, s)
				a := open(t, cfg)
				a.warm(t, 3)
				lost, write := setUp(t, a)
				r.LoseReply(lost)

				want(t, "the write's error", write(), mysql.ErrInvalidConn)
				must(t, a.PingContext(patient(t)))
				want(t, "rows inserted", inserts(t, s), 1)
			})
		}
	})
}

func TestTransactionThatLostItsConnectionDoesNotMoveToAnother(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		createItems(t, s)
		r, cfg := relayed(t, s)
		a := open(t, cfg)
		stmt, err := a.Prepare(insert)
		must(t, err)
		tx := a.begin(t)
		stmt = tx.Stmt(stmt)
		_, err = stmt.Exec()
		must(t, err)
		r.Reset()

		for range 3 {
			if _, err := stmt.Exec(); err == nil {
				t.Error("a statement outlived its transaction")
			}
		}
		want(t, "the error of Commit", tx.Commit(), mysql.ErrInvalidConn)
		want(t, "rows inserted", inserts(t, s), 0)
		must(t, a.PingContext(patient(t)))
	})
}

func TestFailedCommitOrRollbackDiscardsTheConnection(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		createItems(t, s)
		a := open(t, s.Config(), pooledmysql.WithMax(1))
		for _, end := range []func(*sql.Tx) error{(*sql.Tx).Commit, (*sql.Tx).Rollback} {
			tx := a.begin(t)
			id := sessionID(t, tx)
			// The server refuses both inside an XA transaction, which stays open.
			for _, query := range []string{"COMMIT", fmt.Sprintf("XA START '%d'", id), update} {
				must(t, exec(t.Context(), tx, query))
			}

			wantError(t, end(tx), serverError(1399))
			if sessionID(t, a) == id {
				t.Fatal("the next caller got the open transaction")
			}
			want(t, "updates applied", updates(t, s), 0)
		}
	})
}

func TestDialsToAServerThatIsDownDoNotGrowWithCallers(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		r, cfg := relayed(t, s)
		a := open(t, cfg)
		r.Refuse(true)
		var failed atomic.Int64
		start := time.Now()
		stop := repeat(t, 200, func() {
			if a.Ping() != nil {
				failed.Add(1)
			}
		})
		dbtest.Eventually(t, "callers fail instead of hanging", func() bool { return failed.Load() > 2000 })
		stop()
		// A first burst, and then a pause of 150 ms or more between dials.
		if limit := 15 + int(time.Since(start)/(150*time.Millisecond)); r.Dials() > limit {
			t.Errorf("%d dials for %d calls, want at most %d", r.Dials(), failed.Load(), limit)
		}
		r.Refuse(false)
		dbtest.Eventually(t, "a call succeeds", func() bool { return a.Ping() == nil })
	})
}
