package reuse_test

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

// prepares returns how many statements the app's session has been asked to prepare.
func prepares(t *testing.T, r runner) int {
	t.Helper()
	return counter(t, r, "Com_stmt_prepare") - counter(t, r, "Com_stmt_reprepare")
}

func TestLongLivedStmtsArePreparedOnceInTransactionsAndAcrossSettings(t *testing.T) {
	eachWithItems(t, func(t *testing.T, s *dbtest.Server) {
		s.Exec(t, "CREATE PROCEDURE p(i INT) UPDATE items SET n = n + i")
		db := open(t, s)
		exec(t, db, "DO 1")
		stmts := []*sql.Stmt{must(db.Prepare("CALL p(?)")), must(db.Prepare("WITH c AS (SELECT ? x) SELECT x FROM c"))}
		for i := range 48 {
			stmts = append(stmts, must(db.Prepare(fmt.Sprint(pointRead, " OR n = ", i))))
		}
		for range 3 {
			exec(t, db, "SET time_zone = '+01:00'")
			for _, stmt := range stmts {
				must(stmt.Exec(1))
				tx := must(db.Begin())
				must(tx.Stmt(stmt).Exec(1))
				must(0, tx.Commit())
			}
		}
		if got := prepares(t, db); got != len(stmts) {
			t.Errorf("%d prepares for %d statements", got, len(stmts))
		}
	})
}

func TestPrepareUseCloseCostsOnePrepareAndForgetsThePast(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		db, values := open(t, s), args(1, "abc", 1.5, "def", 2, "ghi")
		for _, want := range values {
			stmt := must(db.Prepare("SELECT ?"))
			var got string
			if must(0, stmt.QueryRow(want).Scan(&got)); got != fmt.Sprint(want) {
				t.Errorf("got %q, want %v", got, want)
			}
			must(0, stmt.Close())
		}
		if got, closed := prepares(t, db), counter(t, db, "Com_stmt_close"); got != len(values) || closed != got {
			t.Errorf("%d prepares and %d closes for %d statements", got, closed, len(values))
		}
	})
}

func TestTwoStmtsOfOneTextShareOnlyUnderTheRule(t *testing.T) {
	eachWithItems(t, func(t *testing.T, s *dbtest.Server) {
		db := open(t, s)
		numbers, words := must(db.Prepare("SELECT ?")), must(db.Prepare("SELECT ?"))
		for range 5 {
			var number, word string
			must(0, numbers.QueryRow(1).Scan(&number))
			if must(0, words.QueryRow("abc").Scan(&word)); number != "1" || word != "abc" {
				t.Fatalf("got %q and %q", number, word)
			}
		}

		before, tx := prepares(t, db), must(db.Begin())
		for i, stmt := 0, tx.Stmt(numbers); i < 5; i++ {
			must(stmt.Exec(i))
		}
		if must(0, tx.Commit()); prepares(t, db) != before+1 {
			t.Errorf("%d prepares in one transaction", prepares(t, db)-before)
		}

		first, second := must(db.Prepare(pointRead)), must(db.Prepare(pointRead))
		dbtest.Eventually(t, "a hit", func() bool {
			for range warmUp {
				must(first.Exec(1))
				must(second.Exec(2))
			}
			return stats(db).StmtHits > 0
		})
	})
}
