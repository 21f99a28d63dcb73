// Package fake gives tests real pools whose connections reach no server.
package fake

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"testing"

	"github.com/pooledmysql/pooledmysql"
)

// A DB is a handle and its pool.
type DB struct {
	*sql.DB
	Pool *pooledmysql.Pool
}

// Open returns a DB that closes when the test ends.
func Open(tb testing.TB, opts ...pooledmysql.Option) DB {
	tb.Helper()
	c, err := pooledmysql.Wrap(connector{}, opts...)
	if err != nil {
		tb.Fatal(err)
	}
	db := sql.OpenDB(c)
	tb.Cleanup(func() { db.Close() })
	return DB{db, c.Pool()}
}

// Hold takes a connection, until it is closed or the test ends.
func (db DB) Hold(tb testing.TB) *sql.Conn {
	tb.Helper()
	held, err := db.Conn(context.Background())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { held.Close() })
	return held
}

// Budget returns a budget that closes when the test ends.
func Budget(tb testing.TB, name string, n int) *pooledmysql.Budget {
	tb.Helper()
	b, err := pooledmysql.NewBudget(name, n)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(b.Close)
	return b
}

type connector struct{}

func (connector) Connect(context.Context) (driver.Conn, error) { return conn{}, nil }
func (connector) Driver() driver.Driver                        { return nil }

type conn struct{}

func (conn) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }
func (conn) Begin() (driver.Tx, error)           { return nil, errors.ErrUnsupported }
func (conn) Close() error                        { return nil }
