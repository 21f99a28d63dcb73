package reuse_test

import (
	"database/sql"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

func nthRead(n int) string { return fmt.Sprint(pointRead, " OR n = ", n) }

// settle waits until the server holds no more than most statements. A close has
// no reply, so the count lags.
func settle(t *testing.T, s *dbtest.Server, most int) (held int) {
	t.Helper()
	dbtest.Eventually(t, fmt.Sprint("at most ", most, " statements"), func() bool {
		held = s.Status(t, "Prepared_stmt_count")
		return held <= most
	})
	return held
}

// withLimit runs test on a server of its own, which allows 200 statements.
func withLimit(t *testing.T, test func(t *testing.T, s *dbtest.Server)) {
	dbtest.EachFlavour(t, func(t *testing.T, f dbtest.Flavour) {
		s := dbtest.Dedicated(t, f, "--max-prepared-stmt-count=200")
		createItems(t, s)
		test(t, s)
	})
}

func TestManyPoolsLeaveAQuarterOfTheServersStatementsFree(t *testing.T) {
	withLimit(t, func(t *testing.T, s *dbtest.Server) {
		var wg sync.WaitGroup
		for pool := range 8 {
			db := s.Open(t, "pooledmysql", "poolMax=2")
			for caller := range 2 {
				wg.Go(func() {
					for i := range 200 {
						var err error
						if pool%2 == 0 {
							_, err = db.Exec(nthRead(i/5), 1)
						} else if i%5 == 0 {
							_, err = must(db.Prepare(nthRead(2*i + caller))).Exec(1)
						}
						if err != nil {
							t.Error(err)
							return
						}
					}
				})
			}
		}
		wg.Wait()
		if held := settle(t, s, 150); held < 50 {
			t.Errorf("the pools keep only %d statements", held)
		}
		other := s.Open(t, "mysql")
		for i := range 50 {
			must(other.Prepare(nthRead(i)))
		}
	})
}

func TestAFullServerTakesBackTheStatementsOfIdleConnections(t *testing.T) {
	withLimit(t, func(t *testing.T, s *dbtest.Server) {
		fill := func() *sql.DB {
			s.Exec(t, "SET GLOBAL max_prepared_stmt_count = 200")
			db := open(t, s)
			for i := range 10 {
				untilHit(t, db, db, nthRead(i), 1)
			}
			s.Exec(t, "SET GLOBAL max_prepared_stmt_count = 5")
			return db
		}
		exec(t, fill(), "SELECT ?", 1) // from its own statements

		fill()
		db := open(t, s)
		exec(t, db, "SELECT ?", 1) // from those of a connection that lies idle
		settle(t, s, 0)

		s.Exec(t, "SET GLOBAL max_prepared_stmt_count = 0")
		if _, err := db.Exec("SELECT ?", 1); errorNumber(err) != 1461 {
			t.Errorf("with nothing to give up: %v", err)
		}
	})
}

func TestAConnectionKeepsNoMoreThanItsCacheHolds(t *testing.T) {
	eachWithItems(t, func(t *testing.T, s *dbtest.Server) {
		const size = 8
		db := open(t, s, fmt.Sprint("poolStmtCache=", size))
		expect := func(what string, least, most int) {
			t.Helper()
			if open := prepares(t, db) - counter(t, db, "Com_stmt_close"); open < least || open > most {
				t.Errorf("%d statements are open after %s, want %d to %d", open, what, least, most)
			}
		}
		inList := func(n int) {
			values := make([]any, n)
			for i := range values {
				values[i] = i
			}
			for range 5 {
				exec(t, db, "SELECT id FROM items WHERE id IN (?"+strings.Repeat(",?", n-1)+")", values...)
			}
		}

		for i := range 200 {
			exec(t, db, nthRead(i), 1)
		}
		expect("texts that never recur", 0, 0)
		inList(5000)
		huge := pointRead + " OR name = '" + strings.Repeat("x", 1<<20) + "'"
		for range 5 {
			exec(t, db, huge, 1)
		}
		lasting := must(db.Prepare(huge))
		before, tx := prepares(t, db), must(db.Begin())
		for i, stmt := 0, tx.Stmt(lasting); i < 3; i++ {
			must(stmt.Exec(i))
		}
		if must(0, tx.Commit()); prepares(t, db) != before+1 {
			t.Errorf("%d prepares in one transaction", prepares(t, db)-before)
		}
		expect("huge statements", 0, 0)
		for i := range 3 * size {
			untilHit(t, db, db, nthRead(i), 1)
			must(must(db.Prepare(nthRead(-1 - i))).Exec(1))
		}
		expect("many hot texts", size, size)
		for n := 100; n < 110; n++ {
			inList(n)
		}
		expect("long lists, which weigh four each", 1, 2)
	})
}
