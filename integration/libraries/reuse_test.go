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

// wantReuse runs crud until a stretch of it meets the rate, on the pool's counts and on the
// server's. The first stretch is cold, and a pause of the machine can cool a later one.
func wantReuse(t *testing.T, s *dbtest.Server, pool *pooledmysql.Pool, crud func(n int) error) {
	t.Helper()
	const stretches, rounds, least = 8, 20, 0.9
	for stretch := range stretches {
		before, prepared, executed := pool.Stats(), s.Status(t, "Com_stmt_prepare"), s.Status(t, "Com_stmt_execute")
		for n := range rounds {
			check(t, crud(stretch*rounds+n))
		}
		after := pool.Stats()
		prepared, executed = s.Status(t, "Com_stmt_prepare")-prepared, s.Status(t, "Com_stmt_execute")-executed
		hits, misses, ruledOut := after.StmtHits-before.StmtHits, after.StmtMisses-before.StmtMisses, after.StmtRuledOut-before.StmtRuledOut

		rate := float64(hits) / float64(hits+misses+ruledOut)
		t.Logf("%.1f%% reused: %d hits, %d misses, %d ruled out; the server prepared %d and executed %d",
			100*rate, hits, misses, ruledOut, prepared, executed)
		if stretch > 0 && rate >= least && float64(prepared) <= (1-least)*float64(executed) {
			return
		}
	}
	t.Errorf("want at least %.0f%%", 100*least)
}
