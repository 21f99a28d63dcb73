package pooledmysql_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/DATA-DOG/go-sqlmock"
	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql"
)

// mocked runs test twice, on go-sqlmock's own sql.DB and through the pool, and
// checks that the same expectations hold.
func mocked(t *testing.T, test func(t *testing.T, db *sql.DB, mock sqlmock.Sqlmock)) {
	t.Helper()
	for _, name := range []string{"bare", "pooled"} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				db, mock, err := sqlmock.NewWithDSN(t.Name(), sqlmock.MonitorPingsOption(true), sqlmock.QueryMatcherOption(sqlmock.QueryMatcherEqual))
				must(t, err)
				defer db.Close()
				if name == "pooled" {
					db = sql.OpenDB(first(pooledmysql.WrapDriver(db.Driver(), t.Name())))
					defer db.Close()
				}
				test(t, db, mock)
				must(t, mock.ExpectationsWereMet())
			})
		})
	}
}

func oneRow(value int) *sqlmock.Rows { return sqlmock.NewRows([]string{"id"}).AddRow(value) }

func TestAMockSeesOnlyTheAppsCalls(t *testing.T) {
	mocked(t, func(t *testing.T, db *sql.DB, mock sqlmock.Sqlmock) {
		for i := range 3 {
			mock.ExpectExec("UPDATE t SET n = ?").WithArgs(i).WillReturnResult(sqlmock.NewResult(0, 2))
			mock.ExpectQuery("SELECT id").WillReturnRows(oneRow(7)).RowsWillBeClosed()
		}
		mock.ExpectPing()
		mock.ExpectClose()

		for i := range 3 {
			equal(t, "rows affected", first(first(db.Exec("UPDATE t SET n = ?", i)).RowsAffected()), 2)
			time.Sleep(time.Minute) // a real connection would be pinged
			equal(t, "value", connectionOf(t, db), 7)
		}
		must(t, db.Ping())
		must(t, db.Close())
	})
}

func TestAMockSeesOnePrepareForAStmt(t *testing.T) {
	mocked(t, func(t *testing.T, db *sql.DB, mock sqlmock.Sqlmock) {
		prepared := mock.ExpectPrepare("DO ?").WillBeClosed()
		prepared.ExpectExec().WithArgs(1).WillReturnResult(driver.ResultNoRows)
		prepared.ExpectQuery().WithArgs(2).WillReturnRows(oneRow(7))
		mock.ExpectBegin()
		prepared.ExpectExec().WithArgs(3).WillReturnResult(driver.ResultNoRows)
		mock.ExpectPrepare("DO ?, ?").WillBeClosed().ExpectExec().WithArgs(4, 5).WillReturnResult(driver.ResultNoRows)
		mock.ExpectCommit()

		stmt := first(db.Prepare("DO ?"))
		must(t, errOf(stmt.Exec(1)))
		must(t, stmt.QueryRow(2).Scan(new(int)))
		tx := first(db.Begin())
		must(t, errOf(tx.Stmt(stmt).Exec(3)))
		must(t, errOf(first(tx.Prepare("DO ?, ?")).Exec(4, 5)))
		must(t, errors.Join(tx.Commit(), stmt.Close()))
	})
}

func TestAMocksErrorsArriveUnwrapped(t *testing.T) {
	mocked(t, func(t *testing.T, db *sql.DB, mock sqlmock.Sqlmock) {
		var want error = &mysql.MySQLError{Number: 1062}
		mock.ExpectExec("DO ?").WillReturnError(want)
		mock.ExpectPrepare("DO ?").WillReturnError(want)
		mock.ExpectQuery("SELECT id").WillReturnRows(oneRow(1).RowError(0, want))
		mock.ExpectQuery("SELECT id").WillReturnRows(oneRow(1).CloseError(want))
		mock.ExpectQuery("SELECT id").WillReturnRows(oneRow(1).AddRow(2).RowError(1, want))
		mock.ExpectBegin().WillReturnError(want)
		mock.ExpectBegin()
		mock.ExpectCommit().WillReturnError(want)
		mock.ExpectBegin()
		mock.ExpectRollback()

		equal(t, "Exec", errOf(db.Exec("DO ?", 1)), want)
		equal(t, "Prepare", errOf(db.Prepare("DO ?")), want)
		equal(t, "Next", db.QueryRow("SELECT id").Scan(new(int)), want)
		equal(t, "Close", db.QueryRow("SELECT id").Scan(new(int)), want)
		equal(t, "a row that is never read", connectionOf(t, db), 1)
		equal(t, "Begin", errOf(db.Begin()), want)
		equal(t, "Commit", first(db.Begin()).Commit(), want)
		must(t, first(db.Begin()).Rollback())
	})
}

func TestAMocksDelayEndsWithTheContext(t *testing.T) {
	mocked(t, func(t *testing.T, db *sql.DB, mock sqlmock.Sqlmock) {
		mock.ExpectExec("DO 1").WillDelayFor(time.Hour).WillReturnResult(driver.ResultNoRows)
		mock.ExpectQuery("SELECT id").WillReturnRows(oneRow(1))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		is(t, errOf(db.ExecContext(ctx, "DO 1")), sqlmock.ErrCancelled)
		equal(t, "value", connectionOf(t, db), 1)
	})
}

func TestAMocksColumnTypesResultSetsAndArgumentsPass(t *testing.T) {
	mocked(t, func(t *testing.T, db *sql.DB, mock sqlmock.Sqlmock) {
		column := sqlmock.NewColumn("price").OfType("DECIMAL", 0.0).Nullable(true).WithLength(9).WithPrecisionAndScale(10, 2)
		mock.ExpectQuery("CALL p(?, ?)").WithArgs(sql.Named("a", 1), sqlmock.AnyArg()).
			WillReturnRows(sqlmock.NewRowsWithColumnDefinition(column).AddRow(1.5), sqlmock.NewRowsWithColumnDefinition(column))

		rows, err := db.Query("CALL p(?, ?)", sql.Named("a", 1), sql.Out{Dest: new(int)})
		must(t, err)
		defer rows.Close()
		c := first(rows.ColumnTypes())[0]
		nullable, _ := c.Nullable()
		length, _ := c.Length()
		precision, scale, _ := c.DecimalSize()
		equal(t, "column", [...]any{c.DatabaseTypeName(), c.ScanType().Name(), nullable, length, precision, scale},
			[...]any{"DECIMAL", "float64", true, int64(9), int64(10), int64(2)})
		equal(t, "steps", [...]bool{rows.Next(), rows.Next(), rows.NextResultSet(), rows.Next()}, [...]bool{true, false, true, false})
		must(t, rows.Err())
	})
}

// closingServer counts how often it is closed as a connector.
type closingServer struct {
	fakeServer
	closes int
}

func (s *closingServer) OpenConnector(string) (driver.Connector, error) { return s, nil }

func (s *closingServer) Close() error {
	s.closes++
	return errNowhere
}

func TestClosingClosesTheWrappedConnectorOnce(t *testing.T) {
	inner := new(closingServer)
	c := first(pooledmysql.Wrap(inner))
	is(t, sql.OpenDB(c).Close(), errNowhere)
	is(t, c.Close(), errNowhere)
	equal(t, "closes", inner.closes, 1)
}

func TestWrapDriverClosesTheConnectorItOpenedForABadOption(t *testing.T) {
	inner := new(closingServer)
	says(t, errOf(pooledmysql.WrapDriver(inner, "", pooledmysql.WithMax(0))), "poolMax")
	equal(t, "closes", inner.closes, 1)
}

func TestWrapDriverDoesNotWaitForAnOpenThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &fakeServer{dialTime: time.Hour}
		db := sql.OpenDB(first(pooledmysql.WrapDriver(server, "")))
		start := time.Now()
		is(t, db.Ping(), context.DeadlineExceeded)
		must(t, db.Close())
		equal(t, "took", time.Since(start), 10*time.Second)

		time.Sleep(2 * time.Hour)
		equal(t, "dials", server.dials(), 1)
		equal(t, "open", server.open(), 0)
	})
}

func TestNothingToWrapIsAnError(t *testing.T) {
	says(t, errOf(pooledmysql.Wrap(nil)), "needs a Connector")
	says(t, errOf(pooledmysql.WrapDriver(nil, "")), "needs a Driver")
	says(t, errOf(pooledmysql.NewConnector(nil)), "needs a Config")
}
