package libraries

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"testing"
	"testing/fstest"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/golang-migrate/migrate/v4"
	"github.com/golang-migrate/migrate/v4/database"
	migratemysql "github.com/golang-migrate/migrate/v4/database/mysql"
	"github.com/golang-migrate/migrate/v4/source"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

// The migrations. The second is slow, so that two migrators overlap, and would show a second run.
// The third works only if its statements share a session.
var migrations = []string{
	"CREATE TABLE parents (id INT PRIMARY KEY AUTO_INCREMENT);\n" +
		"CREATE TABLE children (parent INT, FOREIGN KEY (parent) REFERENCES parents (id));",
	"DO SLEEP(0.2);\nINSERT INTO parents VALUES ();",
	"SET FOREIGN_KEY_CHECKS = 0;\nINSERT INTO children VALUES (99);\nSET FOREIGN_KEY_CHECKS = 1;",
}

func (a app) wantMigratedOnce(t *testing.T) {
	t.Helper()
	want(t, "parents", a.Int(t, "SELECT COUNT(*) FROM parents"), 1)
	want(t, "children", a.Int(t, "SELECT COUNT(*) FROM children"), 1)
}

func gooseUp(ctx context.Context, db *sql.DB, files fs.FS) error {
	locker, err := lock.NewMySQLTableLocker(lock.WithTableLockTimeout(250*time.Millisecond, 240))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectMySQL, db, files, goose.WithLocker(locker))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

func gooseFiles(annotation string) fs.FS {
	up := annotation + "-- +goose Up\n"
	return fstest.MapFS{
		"1_tables.sql": {Data: []byte(up + migrations[0])},
		"2_parent.sql": {Data: []byte(up + migrations[1])},
		"3_orphan.sql": {Data: []byte(up + migrations[2])},
	}
}

func TestTwoGooseMigratorsApplyEachMigrationOnce(t *testing.T) {
	each(t, func(t *testing.T, a app) {
		dbs := []*sql.DB{a.open(t), a.open(t)}
		together(t, len(dbs), func(i int) error { return gooseUp(t.Context(), dbs[i], gooseFiles("")) })
		a.wantMigratedOnce(t)
		want(t, "version", a.Int(t, "SELECT MAX(version_id) FROM goose_db_version"), 3)
	})
}

// The older API sends such a migration's statements one by one to the sql.DB.
func TestGooseWithoutATransactionStaysOnOneSession(t *testing.T) {
	each(t, func(t *testing.T, a app) {
		db := a.open(t, "poolMin=3")
		check(t, poolOf(t, db).Ready(t.Context()))
		goose.SetLogger(goose.NopLogger())
		goose.SetBaseFS(gooseFiles("-- +goose NO TRANSACTION\n"))
		check(t, goose.SetDialect("mysql"))
		check(t, goose.Up(db, "."))
		a.wantMigratedOnce(t)
	})
}

func migrateUp(ctx context.Context, db *sql.DB, files source.Driver) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	target, err := migratemysql.WithConnection(ctx, conn, &migratemysql.Config{})
	if err != nil {
		return err
	}
	m, err := migrate.NewWithInstance("files", files, "mysql", target)
	if err != nil {
		return err
	}
	if err := m.Up(); !errors.Is(err, migrate.ErrNoChange) {
		return err
	}
	return nil
}

func migrateFiles(t *testing.T) source.Driver {
	t.Helper()
	files, err := iofs.New(fstest.MapFS{
		"1_tables.up.sql": {Data: []byte(migrations[0])},
		"2_parent.up.sql": {Data: []byte(migrations[1])},
		"3_orphan.up.sql": {Data: []byte(migrations[2])},
	}, ".")
	check(t, err)
	return files
}

func TestTwoGolangMigratorsApplyEachMigrationOnce(t *testing.T) {
	each(t, func(t *testing.T, a app) {
		dbs, files := []*sql.DB{a.open(t, "multiStatements=true"), a.open(t, "multiStatements=true")}, migrateFiles(t)
		together(t, len(dbs), func(i int) error { return migrateUp(t.Context(), dbs[i], files) })
		a.wantMigratedOnce(t)
		want(t, "version", a.Int(t, "SELECT version FROM schema_migrations WHERE NOT dirty"), 3)
	})
}

func TestGolangMigrateGetsTheServersOwnError(t *testing.T) {
	each(t, func(t *testing.T, a app) {
		target, err := migratemysql.WithInstance(a.open(t, "multiStatements=true"), &migratemysql.Config{})
		check(t, err)
		m, err := migrate.NewWithInstance("files", migrateFiles(t), "mysql", target)
		check(t, err)
		defer m.Close()

		a.Exec(t, "CREATE TABLE children (id INT)")
		failure, _ := errors.AsType[database.Error](m.Up())
		if cause, ok := failure.OrigErr.(*mysql.MySQLError); !ok || cause.Number != 1050 { //nolint:errorlint // as migrate asserts it
			t.Errorf("got %v, want error 1050", failure.OrigErr)
		}
		want(t, "dirty version", a.Int(t, "SELECT version FROM schema_migrations WHERE dirty"), 1)
	})
}

func TestLockOnAConnHoldsPastTheTTLAndTheLifetime(t *testing.T) {
	each(t, func(t *testing.T, a app) {
		ctx, db := t.Context(), a.open(t, "poolIdleTTL=20ms", "poolMaxLifetime=100ms")
		pool := poolOf(t, db)
		conn, err := db.Conn(ctx)
		check(t, err)
		defer conn.Close()
		var id, granted int
		check(t, conn.QueryRowContext(ctx, "SELECT CONNECTION_ID(), GET_LOCK(?, 0)", a.Schema).Scan(&id, &granted))
		want(t, "granted", granted, 1)
		holder := func() int { return a.Int(t, "SELECT COALESCE(IS_USED_LOCK(?), 0)", a.Schema) }

		outlive(t, db, pool)
		want(t, "the lock's holder", holder(), id)
		check(t, conn.PingContext(ctx))
		check(t, conn.Close())
		dbtest.Eventually(t, "the overdue session ends, and its lock with it", func() bool { return holder() == 0 })
	})
}

// outlive sends traffic until younger connections have closed for their age and for idleness.
func outlive(t *testing.T, db *sql.DB, p *pooledmysql.Pool) {
	t.Helper()
	dbtest.Eventually(t, "a connection reaches its lifetime", func() bool {
		together(t, workers, func(int) error { return errorOf(db.Exec("DO SLEEP(0.03)")) })
		return p.DBStats().MaxLifetimeClosed > 0
	})
	dbtest.Eventually(t, "a connection reaches its TTL", func() bool {
		if p.Stats().Open == 1 { // only the lock's
			check(t, db.Ping())
		}
		return p.DBStats().MaxIdleTimeClosed > 0
	})
}
