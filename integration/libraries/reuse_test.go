package libraries

import (
	"testing"

	"gorm.io/gorm"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

func TestNineInTenGORMStatementsAreReused(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		db, pool := connectGORM(t, app{Server: s}, gorm.Config{})
		wantReuse(t, s, pool, func(n int) error { return gormCRUD(db, n) })
	})
}

func TestNineInTenSqlxStatementsAreReused(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		db := connectSqlx(t, app{Server: s})
		wantReuse(t, s, poolOf(t, db.DB), func(n int) error { return sqlxCRUD(db, n) })
	})
}

// wantReuse warms the pool up with crud, and then holds it to the rate on its own counts and
// on the server's.
func wantReuse(t *testing.T, s *dbtest.Server, pool *pooledmysql.Pool, crud func(n int) error) {
	t.Helper()
	const warm, measured, least = 10, 20, 0.9
	for n := range warm {
		check(t, crud(n))
	}
	before, prepared, executed := pool.Stats(), s.Status(t, "Com_stmt_prepare"), s.Status(t, "Com_stmt_execute")
	for n := range measured {
		check(t, crud(warm+n))
	}
	after := pool.Stats()
	prepared, executed = s.Status(t, "Com_stmt_prepare")-prepared, s.Status(t, "Com_stmt_execute")-executed
	hits, misses, ruledOut := after.StmtHits-before.StmtHits, after.StmtMisses-before.StmtMisses, after.StmtRuledOut-before.StmtRuledOut

	rate := float64(hits) / float64(hits+misses+ruledOut)
	t.Logf("%.1f%% reused: %d hits, %d misses, %d ruled out; the server prepared %d and executed %d",
		100*rate, hits, misses, ruledOut, prepared, executed)
	if hits == 0 || rate < least || float64(prepared) > (1-least)*float64(executed) {
		t.Errorf("want at least %.0f%%", 100*least)
	}
}
