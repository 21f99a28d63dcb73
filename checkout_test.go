package pooledmysql_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pooledmysql/pooledmysql"
)

func TestNoSettingOfDatabaseSQLStrandsAConnection(t *testing.T) {
	for name, tune := range map[string]func(*sql.DB){
		"defaults":             func(*sql.DB) {},
		"SetMaxIdleConns(100)": func(db *sql.DB) { db.SetMaxIdleConns(100) },
		"SetMaxIdleConns(0)":   func(db *sql.DB) { db.SetMaxIdleConns(0) },
		"SetMaxOpenConns(1)":   func(db *sql.DB) { db.SetMaxOpenConns(1) },
		"SetMaxOpenConns(10)":  func(db *sql.DB) { db.SetMaxOpenConns(10) },
		"short lifetimes": func(db *sql.DB) {
			db.SetMaxOpenConns(10)
			db.SetConnMaxLifetime(time.Millisecond)
			db.SetConnMaxIdleTime(time.Millisecond)
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(r rig) {
				tune(r.DB)
				var callers sync.WaitGroup
				for range 50 {
					callers.Go(func() { r.exec("SLEEP 5ms") })
				}
				callers.Wait()
				time.Sleep(time.Second)
				if s := r.stats(); s.InUse != 0 || s.Open != r.server.dials() || s.Open > 2 {
					r.Errorf("%d dials, and then %+v", r.server.dials(), s)
				}
			}, pooledmysql.WithMax(2))
		})
	}
}

func TestCallersAreServedInArrivalOrder(t *testing.T) {
	bubble(t, func(r rig) {
		first := r.hold()
		var want []string
		for i := range 20 {
			background(func() error { r.exec(fmt.Sprint("DO ", i)); return nil })
			want = append(want, fmt.Sprint("1: DO ", i))
		}
		must(r, first.Close())
		synctest.Wait()
		if got := r.server.heard(); !slices.Equal(got, want) {
			r.Errorf("order: %q", got)
		}
	}, pooledmysql.WithMax(1))
}

func TestAnEarlierCallersResultAndStmtDoNotWaitForALaterCaller(t *testing.T) {
	bubble(t, func(r rig) {
		holder := r.hold()
		must(r, r.pool.SetMax(2))
		stmt, err := r.Prepare("DO ?")
		must(r, err)
		result, err := stmt.Exec(1)
		must(r, err)
		must(r, r.pool.SetMax(1))
		later := background(func() error { return errOf(r.Exec("DO 2")) })

		must(r, errOf(result.RowsAffected()))
		must(r, stmt.Close())
		equal(r, "waiting", r.stats().Waiting, 1)
		must(r, holder.Close())
		must(r, <-later)
	}, pooledmysql.WithMax(1))
}

// parkUnused makes database/sql connect for a caller who has left by the time the
// lease comes, so that it parks the handle unused. The pool's maximum must be 1.
func (r rig) parkUnused() {
	r.Helper()
	r.SetMaxOpenConns(2)
	holder := r.hold()
	second, stop := context.WithCancel(r.Context())
	inOurQueue := background(func() error { return r.PingContext(second) })
	third, leave := context.WithCancel(r.Context())
	inTheirQueue := background(func() error { return r.PingContext(third) })
	stop()
	is(r, <-inOurQueue, context.Canceled)
	synctest.Wait()
	leave()
	is(r, <-inTheirQueue, context.Canceled)
	must(r, holder.Close())
	if ours, theirs := r.stats(), r.Stats(); ours.InUse != 1 || theirs.Idle != 1 {
		r.Fatalf("no handle is parked with a lease: %+v, %+v", ours, theirs)
	}
}

func TestALeaseParkedUnusedGoesBackAndIsTakenAgainOnFirstUse(t *testing.T) {
	bubble(t, func(r rig) {
		r.parkUnused()
		time.Sleep(time.Second)
		equal(r, "in use", r.stats().InUse, 0)
		time.Sleep(time.Hour)
		equal(r, "open after the TTL", r.server.open(), 0)

		equal(r, "the parked handle's connection", connectionOf(r, r.DB), 2)
		equal(r, "in use", r.stats().InUse, 0)
		equal(r, "log", r.log.String(), "")
	}, pooledmysql.WithMax(1))
}

func TestAParkedHandleThatIsUsedInTimeKeepsItsLease(t *testing.T) {
	bubble(t, func(r rig) {
		r.parkUnused()
		acquires := r.stats().Acquires
		conn := r.hold()
		time.Sleep(time.Second)
		if s := r.stats(); s.InUse != 1 || s.Acquires != acquires {
			r.Errorf("after %d acquires: %+v", acquires, s)
		}
		equal(r, "connection", connectionOf(r, conn), 1)
	}, pooledmysql.WithMax(1))
}

func TestAReclaimedHandleWaitsItsTurnAndSurvivesATimeout(t *testing.T) {
	bubble(t, func(r rig) {
		r.parkUnused()
		time.Sleep(time.Second)
		reclaimed, err := r.Conn(r.Context())
		must(r, err)
		defer reclaimed.Close()
		other := r.hold()

		is(r, reclaimed.PingContext(r.Context()), pooledmysql.ErrTimeout)
		must(r, other.Close())
		equal(r, "connection", connectionOf(r, reclaimed), 1)
	}, pooledmysql.WithMax(1), pooledmysql.WithAcquireTimeout(time.Second))
}

func TestClosingAnUnusedHandleKeepsTheConnection(t *testing.T) {
	for _, after := range []time.Duration{0, time.Second} {
		bubble(t, func(r rig) {
			r.parkUnused()
			time.Sleep(after)
			r.SetMaxIdleConns(0)
			equal(r, "idle", r.stats().Idle, 1)
			equal(r, "connection", connectionOf(r, r.DB), 1)
		}, pooledmysql.WithMax(1))
	}
}

func TestAUsedHandleNeverMovesToAnotherConnection(t *testing.T) {
	for name, lose := range map[string]func(rig, *sql.Tx){
		"restart": func(r rig, _ *sql.Tx) { r.server.restart() },
		"cancel": func(r rig, tx *sql.Tx) {
			ctx, cancel := context.WithTimeout(r.Context(), time.Second)
			defer cancel()
			is(r, errOf(tx.ExecContext(ctx, "SLEEP 1h")), context.DeadlineExceeded)
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(r rig) {
				outer := first(r.Prepare("UPDATE a"))
				defer outer.Close()
				tx := first(r.Begin())
				own, borrowed := first(tx.Prepare("UPDATE b")), tx.Stmt(outer)
				lose(r, tx)
				before := r.server.heard()

				is(r, errOf(own.Exec()), driver.ErrBadConn) // which database/sql tries three times
				is(r, errOf(borrowed.Exec()), driver.ErrBadConn)
				is(r, errOf(tx.Exec("UPDATE c")), driver.ErrBadConn)
				if tx.Commit() == nil {
					r.Error("the commit succeeded")
				}
				if after := r.server.heard(); !slices.Equal(after, before) {
					r.Errorf("ran outside the transaction: %q", after[len(before):])
				}
				equal(r, "next connection", connectionOf(r, r.DB), 2)
			})
		})
	}
}

func TestErrBadConnOrAPanicInRawDestroysTheConnection(t *testing.T) {
	for name, discard := range map[string]func(any) error{
		"ErrBadConn": func(any) error { return driver.ErrBadConn },
		"panic":      func(any) error { panic("in Raw") },
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(r rig) {
				r.exec("SET @tainted = 1")
				conn, err := r.Conn(r.Context())
				must(r, err)
				func() {
					defer func() { _ = recover() }()
					is(r, conn.Raw(discard), driver.ErrBadConn)
				}()
				equal(r, "next connection", connectionOf(r, r.DB), 2)
				equal(r, "open", r.server.open(), 1)
			}, pooledmysql.WithMax(1))
		})
	}
}

func TestDiscardingDoesNotWaitForTheCloseButItsSlotDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, &fakeServer{closeTime: time.Minute}, nil, pooledmysql.WithMax(1))
		start := time.Now()
		is(r, r.hold().Raw(func(any) error { return driver.ErrBadConn }), driver.ErrBadConn)
		equal(r, "the discard took", time.Since(start), 0)
		must(r, r.Ping())
		equal(r, "the next call came after", time.Since(start), time.Minute)
	})
}

func TestAHandleKeptFromRawCannotReachTheNextHoldersSession(t *testing.T) {
	bubble(t, func(r rig) {
		var kept driver.ExecerContext
		conn := r.hold()
		must(r, conn.Raw(func(c any) error { kept = c.(driver.ExecerContext); return nil }))
		must(r, conn.Close())
		next := r.hold()
		is(r, errOf(kept.ExecContext(r.Context(), "DO 1", nil)), driver.ErrBadConn)
		equal(r, "statements heard", len(r.server.heard()), 0)
		equal(r, "connection", connectionOf(r, next), 1)
	})
}

func TestAnyNumberOfStaleConnectionsIsReplacedUnnoticed(t *testing.T) {
	for _, idle := range []time.Duration{0, 5 * time.Second} {
		bubble(t, func(r rig) {
			must(r, r.pool.Ready(r.Context()))
			must(r, r.pool.SetMin(0))
			r.server.restart()
			time.Sleep(idle)
			equal(r, "connection", connectionOf(r, r.DB), 21)
		}, pooledmysql.WithMin(20), pooledmysql.WithMax(20))
	}
}

func TestAFailedCallIsNotRepeatedUnlessNothingWasSent(t *testing.T) {
	bubble(t, func(r rig) {
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		is(r, errOf(r.ExecContext(ctx, "SLEEP 1h")), context.DeadlineExceeded)
		equal(r, "heard", strings.Join(r.server.heard(), "|"), "1: SLEEP 1h")

		is(r, errOf(r.Exec("BAD")), driver.ErrBadConn)
		equal(r, "dials", r.server.dials(), 1+3)
		equal(r, "open", r.stats().Open, 0)
	})
}

// database/sql closes a handle's statements after IsValid, when the next waiter
// may have the connection. Raw lets a test choose that order.
func TestStmtCloseSendsNothingDuringOrAfterTheLease(t *testing.T) {
	bubble(t, func(r rig) {
		var early, late driver.Stmt
		conn := r.hold()
		must(r, conn.Raw(func(c any) error {
			early, late = first(c.(driver.Conn).Prepare("DO 1")), first(c.(driver.Conn).Prepare("DO 2"))
			return early.Close()
		}))
		equal(r, "statements heard", len(r.server.heard()), 2)

		must(r, conn.Close())
		next := r.hold()
		before := len(r.server.heard())
		must(r, errors.Join(late.Close(), next.PingContext(r.Context())))
		equal(r, "statements heard", len(r.server.heard()), before)
	}, pooledmysql.WithMax(1))
}

func TestWithoutACacheNoStatementOutlivesItsLease(t *testing.T) {
	bubble(t, func(r rig) {
		stmt, err := r.Prepare("DO ?")
		must(r, err)
		defer stmt.Close()
		must(r, errOf(stmt.Exec(1)))
		r.exec("DO ?", 2)
		conn := r.hold()
		must(r, errOf(conn.PrepareContext(r.Context(), "DO ?"))) // and never closed
		must(r, conn.Close())

		heard := strings.Join(r.server.heard(), "\n")
		equal(r, "prepares", strings.Count(heard, "PREPARE"), 4)
		equal(r, "closes", strings.Count(heard, "CLOSE"), 4)
	})
}

// Every time here is a multiple of the reclaim's, so that first uses, closes of
// statements and callers' deadlines fall in the same instant as reclaims.
func TestFirstUseAndStmtCloseMayRaceTheReclaim(t *testing.T) {
	const step = 5 * time.Millisecond
	for _, cache := range []int{0, 2} {
		bubble(t, func(r rig) {
			r.SetMaxOpenConns(4)
			r.SetMaxIdleConns(4)
			var callers sync.WaitGroup
			for seed := range uint64(12) {
				callers.Go(func() {
					random := rand.New(rand.NewPCG(seed, 0))
					pause := func() { time.Sleep(time.Duration(random.IntN(4)) * step) }
					for range 100 {
						ctx, cancel := context.WithTimeout(r.Context(), time.Duration(1+random.IntN(6))*step)
						if err := useAStmtAndAConn(ctx, r.DB, pause); err != nil && !errors.Is(err, context.DeadlineExceeded) {
							r.Error(err)
						}
						cancel()
					}
				})
			}
			callers.Wait()
			time.Sleep(time.Second)
			if s := r.stats(); s.InUse != 0 || r.server.dials() != 2 {
				r.Errorf("%d dials, and then %+v", r.server.dials(), s)
			}
		}, pooledmysql.WithMax(2), pooledmysql.WithStmtCache(cache))
	}
}

func useAStmtAndAConn(ctx context.Context, db *sql.DB, pause func()) error {
	stmt, err := db.PrepareContext(ctx, "DO ?")
	if err != nil {
		return err
	}
	defer stmt.Close()
	if _, err := stmt.ExecContext(ctx, 1); err != nil {
		return err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	pause()
	return errors.Join(stmt.Close(), errOf(conn.ExecContext(ctx, "DO 1")))
}

// hidingConnector is a wrapper that forwards ResetSession and not IsValid.
type hidingConnector struct{ driver.Connector }

type hidingConn interface {
	driver.Conn
	driver.SessionResetter
}

func (h hidingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	c, err := h.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return struct{ hidingConn }{c.(hidingConn)}, nil
}

func hideIsValid(c driver.Connector) driver.Connector { return hidingConnector{c} }

func TestAWrapperThatHidesIsValidWorksAndIsToldTheRemedyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, new(fakeServer), hideIsValid, pooledmysql.WithMax(1))
		for range 5 {
			equal(r, "connection", connectionOf(r, r.DB), 1)
		}
		r.server.restart()
		equal(r, "connection after a restart", connectionOf(r, r.DB), 2)
		equal(r, "log lines", r.log.lines(), 1)
		contains(r, r.log.String(), "hides IsValid", "pooledmysql.Wrap")

		must(r, r.Close())
		synctest.Wait()
		equal(r, "open", r.server.open(), 0)
	})
}

func TestCloseFailsWaitersAndClosesBusyConnectionsWhenTheyReturn(t *testing.T) {
	bubble(t, func(r rig) {
		busy := r.hold()
		waiter := background(r.Ping)
		must(r, r.Close())
		is(r, <-waiter, pooledmysql.ErrClosed)
		equal(r, "the busy connection", connectionOf(r, busy), 1)
		must(r, busy.Close())
		synctest.Wait()
		equal(r, "open", r.server.open(), 0)
	}, pooledmysql.WithMax(1))
}

func TestCloseClosesTheConnectionOfAParkedHandle(t *testing.T) {
	bubble(t, func(r rig) {
		r.parkUnused()
		must(r, r.Close())
		equal(r, "open", r.server.open(), 0)
	}, pooledmysql.WithMax(1))
}
