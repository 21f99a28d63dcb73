package libraries

import (
	"database/sql"
	"errors"
	"fmt"
	"testing"

	"github.com/DATA-DOG/go-sqlmock"
	"github.com/jmoiron/sqlx"

	"github.com/pooledmysql/pooledmysql"
)

func pooledMock(t *testing.T) (*sql.DB, sqlmock.Sqlmock) {
	t.Helper()
	plain, mock, err := sqlmock.NewWithDSN(t.Name())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { plain.Close() })
	connector, err := pooledmysql.WrapDriver(plain.Driver(), t.Name(), pooledmysql.WithMax(1))
	if err != nil {
		t.Fatal(err)
	}
	db := sql.OpenDB(connector)

	return db, mock
}

func TestSqlmockExpectationsHoldUnderThePool(t *testing.T) {
	for _, maxOpen := range []int{0, 1} {
		t.Run(fmt.Sprint("SetMaxOpenConns=", maxOpen), func(t *testing.T) {
			db, mock := pooledMock(t)
			app{maxOpen: maxOpen}.adopt(t, db, poolOf(t, db))
			shop := sqlx.NewDb(db, "pooledmysql")
			expectSale := func() *sqlmock.ExpectedExec {
				mock.ExpectBegin()
				mock.ExpectQuery("SELECT stock").WithArgs(7).WillReturnRows(mock.NewRows([]string{"stock"}).AddRow(5)).RowsWillBeClosed()
				return mock.ExpectExec("UPDATE products").WithArgs(3, 7)
			}

			for range 4 { // a text that recurs must not be prepared behind the mock's back
				expectSale().WillReturnResult(sqlmock.NewResult(0, 1))
				mock.ExpectCommit()
				check(t, sell(shop, 7, 2))
			}

			refused := errors.New("refused")
			expectSale().WillReturnError(refused)
			mock.ExpectRollback()
			want(t, "the mock's error", sell(shop, 7, 2), refused)

			if err := sell(shop, 7, 2); err == nil {
				t.Error("a sale that the mock did not expect succeeded")
			}
			check(t, mock.ExpectationsWereMet())
		})
	}
}

func TestSqlmockSeesOnePrepareAndOneClose(t *testing.T) {
	db, mock := pooledMock(t)
	defer db.Close()
	prepared := mock.ExpectPrepare("DELETE FROM products").WillBeClosed()
	for id := range 3 {
		prepared.ExpectExec().WithArgs(id).WillReturnResult(sqlmock.NewResult(0, 1))
	}

	stmt, err := db.Prepare("DELETE FROM products WHERE id = ?")
	check(t, err)
	for id := range 3 {
		check(t, errorOf(stmt.Exec(id)))
	}
	check(t, stmt.Close())
	check(t, mock.ExpectationsWereMet())
}
