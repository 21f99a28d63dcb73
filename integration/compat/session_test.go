package compat

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"sync"
	"testing"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

func TestTransactionsCommitAndRollBack(t *testing.T) {
	same(t, func(r *run) {
		db := r.open()
		r.exec(db, "CREATE TABLE t (id INT PRIMARY KEY)")
		insert := r.prepare(db, "INSERT INTO t VALUES (?)")
		for want, end := range []func(*sql.Tx) error{(*sql.Tx).Rollback, (*sql.Tx).Commit} {
			tx := r.begin(db, nil)
			r.exec(tx, "INSERT INTO t VALUES (?)", 1)
			r.must(errOf(tx.Stmt(insert).Exec(2)))
			own, err := tx.Prepare("INSERT INTO t VALUES (?)")
			r.must(err)
			r.must(errOf(own.Exec(3)))
			r.failsWith(1062, errOf(own.Exec(3)))
			r.exec(tx, "SAVEPOINT s")
			r.must(errOf(own.Exec(4)))
			r.exec(tx, "ROLLBACK TO s")
			expect(r, tx, 3, "SELECT COUNT(*) FROM t")
			expect(r, db, 0, "SELECT COUNT(*) FROM t")

			r.must(end(tx))
			expect(r, db, 3*want, "SELECT COUNT(*) FROM t")
			r.is(end(tx), sql.ErrTxDone)
			r.fails(errOf(own.Exec(5)))
		}
	})
}

func TestIsolationLevelsApplyToTheirTransactionAlone(t *testing.T) {
	same(t, func(r *run) {
		db := r.open()
		r.exec(db, "CREATE TABLE t (n INT)")
		r.exec(db, "INSERT INTO t VALUES (0)")
		for _, c := range []struct {
			level            sql.IsolationLevel
			dirty, committed int // how much of another's increment it sees
		}{{sql.LevelReadUncommitted, 1, 1}, {sql.LevelDefault, 0, 0}, {sql.LevelReadCommitted, 0, 1}, {sql.LevelRepeatableRead, 0, 0}} {
			tx := r.begin(db, &sql.TxOptions{Isolation: c.level})
			before := value[int](r, tx, "SELECT n FROM t")
			other := r.begin(db, nil)
			r.exec(other, "UPDATE t SET n = n + 1")
			expect(r, tx, before+c.dirty, "SELECT n FROM t")
			r.must(other.Commit())
			expect(r, tx, before+c.committed, "SELECT n FROM t")
			r.must(tx.Commit())
		}

		tx := r.begin(db, &sql.TxOptions{Isolation: sql.LevelSerializable})
		value[int](r, tx, "SELECT n FROM t")
		if _, err := db.Exec("SELECT n FROM t FOR UPDATE NOWAIT"); err == nil {
			r.Error("a serializable read took no lock")
		}
		r.must(tx.Commit())
		r.fails(errOf(db.BeginTx(r.Context(), &sql.TxOptions{Isolation: sql.LevelSnapshot})))

		tx = r.begin(db, &sql.TxOptions{ReadOnly: true})
		r.failsWith(1792, errOf(tx.Exec("UPDATE t SET n = ?", 9)))
		r.must(tx.Rollback())
		r.exec(db, "UPDATE t SET n = ?", 9)
	})
}

func TestACancelledTransactionRollsBack(t *testing.T) {
	same(t, func(r *run) {
		db := r.open()
		r.exec(db, "CREATE TABLE t (id INT PRIMARY KEY)")
		ctx, cancel := context.WithCancel(r.Context())
		tx, err := db.BeginTx(ctx, nil)
		r.must(err)
		r.exec(tx, "INSERT INTO t VALUES (1)")
		cancel()
		r.exec(db, "INSERT INTO t VALUES (1)") // waits for the rollback
		r.is(tx.Commit(), sql.ErrTxDone)
	})
}

func TestAConnKeepsItsSessionToItself(t *testing.T) {
	same(t, func(r *run) {
		db := r.open()
		conn := r.conn(db)
		r.exec(conn, "SET @mine = ?", 7)
		r.exec(conn, "CREATE TEMPORARY TABLE scratch (n INT)")
		expect(r, conn, 1, "SELECT GET_LOCK(?, 0)", r.server.User)
		stmt, err := conn.PrepareContext(r.Context(), "INSERT INTO scratch VALUES (@mine + ?)")
		r.must(err)
		defer stmt.Close()
		for i := range 3 {
			expect(r, db, true, "SELECT @mine IS NULL")
			expect(r, db, 0, "SELECT GET_LOCK(?, 0)", r.server.User)
			tx, err := conn.BeginTx(r.Context(), nil)
			r.must(err)
			r.must(errOf(tx.Stmt(stmt).Exec(i)))
			r.must(tx.Commit())
			r.must(conn.PingContext(r.Context()))
		}
		expect(r, conn, 24, "SELECT SUM(n) FROM scratch")
		r.must(conn.Close())
		r.is(conn.PingContext(r.Context()), sql.ErrConnDone)
	})
}

func TestErrBadConnFromRawEndsTheSession(t *testing.T) {
	same(t, func(r *run) {
		conn := r.conn(r.open())
		expect(r, conn, 1, "SELECT GET_LOCK(?, 0)", r.server.User)
		r.is(conn.Raw(func(any) error { return driver.ErrBadConn }), driver.ErrBadConn)
		dbtest.Eventually(r, "the lock is freed", func() bool { return r.server.Int(r, "SELECT IS_FREE_LOCK(?)", r.server.User) == 1 })
	})
}

func TestASequentialProgramStaysOnOneSession(t *testing.T) {
	same(t, func(r *run) {
		db := r.open()
		r.exec(db, "SET @n = 0")
		stmt := r.prepare(db, "SET @n = @n + ?")
		for range 20 {
			r.must(errOf(stmt.Exec(1)))
			r.must(db.Ping())
			r.must(r.begin(db, nil).Commit())
		}
		expect(r, db, 20, "SELECT @n")
		if n := r.server.Connects(r); n != 1 {
			r.Errorf("%d logins, want 1", n)
		}
	})
}

func TestSetMaxOpenConnsOfOneKeepsConcurrentCallersOnOneSession(t *testing.T) {
	same(t, func(r *run) {
		db := r.open()
		db.SetMaxOpenConns(1)
		r.exec(db, "SET @n = 0")
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() {
				for range 20 {
					if _, err := db.Exec("SET @n = @n + 1"); err != nil {
						r.Error(err)
					}
				}
			})
		}
		callers.Wait()
		expect(r, db, 200, "SELECT @n")
	})
}

func TestASecondQueryOverOpenRowsFailsAsOnTheStockDriver(t *testing.T) {
	same(t, func(r *run) {
		db := r.open()
		tx := r.begin(db, nil)
		rows, err := tx.Query("SELECT 1 UNION SELECT 2") //nolint:rowserrcheck // left unread on purpose
		r.must(err)
		defer rows.Close()
		r.fails(errOf(tx.Exec("DO 0")))
		_ = rows.Close() // what it reads now is out of step, on either driver
		r.fails(tx.Rollback())
		expect(r, db, 1, "SELECT 1")
	})
}

func TestAClosedDBFailsAsOnTheStockDriver(t *testing.T) {
	same(t, func(r *run) {
		db := r.open()
		r.exec(db, "CREATE TABLE t (id INT)")
		tx := r.begin(db, nil)
		r.must(db.Ping())
		r.must(db.Close())
		r.fails(db.Ping())

		r.exec(tx, "INSERT INTO t VALUES (?)", 1) // work under way finishes
		r.must(tx.Commit())
		expect(r, r.server.Admin, 1, "SELECT COUNT(*) FROM t")
		dbtest.Eventually(r, "every session ends", func() bool { return r.server.Sessions(r) == 0 })
	})
}
