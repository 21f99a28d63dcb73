package libraries

import (
	"strings"
	"testing"

	entsql "entgo.io/ent/dialect/sql"
	"github.com/golang-migrate/migrate/v4"
	"github.com/pressly/goose/v3"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

// That is why the docs show these three with a ready sql.DB.
func TestEntGooseAndGolangMigrateRejectTheDriversName(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		drv, err := entsql.Open("pooledmysql", s.DSN())
		check(t, err)
		defer drv.Close()

		for library, err := range map[string]error{
			"ent":            migratePets(t.Context(), drv),
			"goose":          errorOf(goose.OpenDBWithDriver("pooledmysql", s.DSN())),
			"golang-migrate": errorOf(migrate.NewWithSourceInstance("files", migrateFiles(t), "pooledmysql://"+s.DSN())),
		} {
			if err == nil || !strings.Contains(err.Error(), "pooledmysql") {
				t.Errorf("%s: got %v, want it to reject the name", library, err)
			}
		}
	})
}
