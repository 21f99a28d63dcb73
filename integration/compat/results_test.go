package compat

import (
	"database/sql"
	"database/sql/driver"
	"slices"
	"testing"

	"github.com/go-sql-driver/mysql"
)

func TestEveryResultSetArrives(t *testing.T) {
	same(t, func(r *run) {
		db := r.open("multiStatements=true")
		r.exec(db, "CREATE PROCEDURE sets(n INT) BEGIN SELECT n; SELECT 1 FROM DUAL WHERE FALSE; SELECT n, 'a' UNION SELECT n, 'b'; END")
		stmt := r.prepare(db, "CALL sets(?)")
		for _, counts := range [][]int{
			r.noteRows(db.Query("CALL sets(1)")),
			r.noteRows(db.QueryContext(r.Context(), "CALL sets(?)", 2)),
			r.noteRows(stmt.QueryContext(r.Context(), 3)),
			r.noteRows(db.Query("SELECT 1; DO 0; SELECT 1 FROM DUAL WHERE FALSE; SELECT 1 UNION SELECT 2")),
		} {
			if !slices.Equal(counts, []int{1, 0, 2}) {
				r.Errorf("row counts %v", counts)
			}
		}
	})
}

func TestRowsClosedEarlyLeaveTheSessionUsable(t *testing.T) {
	same(t, func(r *run) {
		db := r.open("multiStatements=true")
		id := value[int](r, db, "SELECT CONNECTION_ID()")
		for _, query := range []string{"SELECT 1 UNION SELECT 2", "SELECT 1 UNION SELECT 2; DO 0; SELECT 3, 4, 5", "DO 0; SELECT 1"} {
			expect(r, db, 1, query)
			rows, err := db.QueryContext(r.Context(), query)
			r.must(err)
			r.must(rows.Close())
			r.must(rows.Err())
		}
		r.is(db.QueryRowContext(r.Context(), "DO 0").Scan(), sql.ErrNoRows)
		expect(r, db, id, "SELECT CONNECTION_ID()")
	})
}

func TestServerErrorsArriveBareAndKeepTheSession(t *testing.T) {
	same(t, func(r *run) {
		db := r.open("multiStatements=true")
		r.exec(db, "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)")
		id := value[int](r, db, "SELECT CONNECTION_ID()")
		insert := r.prepare(db, "INSERT INTO t VALUES (?)")
		for range 8 {
			r.failsWith(1062, errOf(db.Exec("INSERT INTO t VALUES (1)")))
			r.failsWith(1062, errOf(db.Exec("INSERT INTO t VALUES (?)", 1)))
			r.failsWith(1062, errOf(insert.Exec(1)))
			r.failsWith(1146, db.QueryRow("SELECT * FROM missing WHERE id = ?", 1).Scan())
			r.failsWith(1064, errOf(db.Prepare("SELEKT ?")))
		}

		// Errors that follow the first row reach a caller who reads no further.
		const late = "SELECT (SELECT o.id FROM t o WHERE o.id <= t.id) FROM t ORDER BY t.id"
		r.failsWith(1242, db.QueryRow(late).Scan(new(int)))
		r.failsWith(1242, db.QueryRowContext(r.Context(), late).Scan(new(int)))
		r.failsWith(1146, db.QueryRowContext(r.Context(), "SELECT 1; SELECT * FROM missing").Scan(new(int)))
		r.noteRows(db.QueryContext(r.Context(), "SELECT 1; SELECT * FROM missing"))
		expect(r, db, id, "SELECT CONNECTION_ID()")
	})
}

func TestRawReachesTheStockResult(t *testing.T) {
	same(t, func(r *run) {
		db := r.open("multiStatements=true")
		r.exec(db, "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY)")
		r.must(r.conn(db).Raw(func(conn any) error {
			//nolint:staticcheck // as the stock driver documents it
			result, err := conn.(driver.Execer).Exec("INSERT INTO t VALUES (NULL), (NULL); INSERT INTO t VALUES (NULL)", nil)
			if err != nil {
				return err
			}
			all := result.(mysql.Result)
			if !slices.Equal(all.AllRowsAffected(), []int64{2, 1}) || !slices.Equal(all.AllLastInsertIds(), []int64{1, 3}) {
				r.Errorf("counts %v, ids %v", all.AllRowsAffected(), all.AllLastInsertIds())
			}
			return nil
		}))
	})
}

func TestWarningsAndCountsDescribeTheAppsLastStatement(t *testing.T) {
	same(t, func(r *run) {
		db := r.open()
		r.exec(db, "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, s CHAR(1))")
		for i := range 9 { // enough for the statements to be kept
			r.exec(db, "INSERT IGNORE INTO t (s) VALUES (?)", "too long")
			if counts := r.noteRows(db.Query("SHOW WARNINGS")); counts[0] != 1 {
				r.Errorf("%d warnings, want 1", counts[0])
			}
			expect(r, db, i+1, "SELECT LAST_INSERT_ID()")
			r.exec(db, "UPDATE t SET s = ?", i)
			expect(r, db, i+1, "SELECT ROW_COUNT()")
		}
	})
}
