package compat

import (
	"database/sql"
	"strconv"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

var lastingStatements = []string{
	"SELECT n FROM t WHERE id = ?",
	"SELECT * FROM t WHERE n > ?",
	"SELECT ?",
	"WITH c AS (SELECT n FROM t WHERE id = ?) SELECT n FROM c",
	"INSERT INTO t VALUES (?, 0) ON DUPLICATE KEY UPDATE n = n + 1",
	"UPDATE t SET n = n + ?",
	"DELETE FROM t WHERE n < -?",
	"CALL one(?)",
	"DO ?",
	"SET @v = ?",
}

// prepares returns how many statements q's client has prepared on its session.
func (r *run) prepares(q querier) int {
	r.Helper()
	all, err := strconv.Atoi(r.status(q, "Com_stmt_prepare"))
	r.must(err)
	byTheServer, err := strconv.Atoi(r.status(q, "Com_stmt_reprepare"))
	r.must(err)
	return all - byTheServer
}

// preparesOnce checks that many uses of one sql.Stmt, on each of two connections,
// cost each of them one prepare.
func (r *run) preparesOnce(open func() *sql.DB) {
	r.server.Exec(r, "CREATE TABLE t (id INT PRIMARY KEY, n INT)")
	r.server.Exec(r, "CREATE PROCEDURE one(n INT) SELECT n")
	for _, query := range lastingStatements {
		db := open()
		stmt := r.prepare(db, query)
		for connection := range 2 {
			for i := range 5 {
				r.must(errOf(stmt.Exec(i)))
				r.noteRows(stmt.QueryContext(r.Context(), i))
				tx := r.begin(db, nil)
				r.must(errOf(tx.Stmt(stmt).Exec(i)))
				r.must(tx.Commit())
			}
			// Holding this connection moves the next round to another.
			if n := r.prepares(r.conn(db)); n != 1 {
				r.Errorf("%s: connection %d prepared %q %d times", r.driver, connection, query, n)
			}
		}
	}
}

func TestALongLivedStmtOfAnyKindIsPreparedOnceForEachConnection(t *testing.T) {
	same(t, func(r *run) { r.preparesOnce(func() *sql.DB { return r.open() }) })
}

func TestALongLivedStmtIsPreparedOnceUnderWrapWithACache(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		r := &run{T: t, server: s, driver: "pooledmysql"}
		r.preparesOnce(func() *sql.DB {
			inner, err := mysql.NewConnector(s.Config())
			r.must(err)
			c, err := pooledmysql.Wrap(inner, pooledmysql.WithStmtCache(16))
			r.must(err)
			db := sql.OpenDB(c)
			t.Cleanup(func() { r.must(db.Close()) })
			return db
		})
	})
}

func TestAStmtOfAConnIsPreparedOnce(t *testing.T) {
	same(t, func(r *run) {
		conn := r.conn(r.open())
		stmt, err := conn.PrepareContext(r.Context(), "SELECT ?")
		r.must(err)
		defer stmt.Close()
		for i := range 5 {
			r.noteRows(stmt.Query(i))
		}
		if n := r.prepares(conn); n != 1 {
			r.Errorf("%d prepares", n)
		}
	})
}

func TestRowsOutliveTheirStmt(t *testing.T) {
	same(t, func(r *run) {
		db := r.open()
		stmt := r.prepare(db, "SELECT ? + 0 UNION SELECT 2")
		rows, err := stmt.Query(1)
		r.must(stmt.Close())
		if counts := r.noteRows(rows, err); counts[0] != 2 {
			r.Errorf("%d rows, want 2", counts[0])
		}
		r.fails(errOf(stmt.Exec(1)))
	})
}
