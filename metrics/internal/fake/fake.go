// Package fake gives tests real pools whose connections reach no server.
package fake

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"runtime"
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

// Busy returns a DB with a maximum of 2 that, since its pool was passed to watch,
// has opened 2 connections, given 3 leases, ended 2 of them and lost 1 waiter to
// its context.
func Busy(tb testing.TB, watch func(...*pooledmysql.Pool), opts ...pooledmysql.Option) DB {
	tb.Helper()
	db := Open(tb, append(opts, pooledmysql.WithMax(2))...)
	watch(db.Pool)
	db.Hold(tb)
	db.Hold(tb).Close()
	second := db.Hold(tb)
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for db.Pool.Stats().Waiting == 0 {
			runtime.Gosched()
		}
		cancel()
	}()
	if err := db.PingContext(ctx); !errors.Is(err, context.Canceled) {
		tb.Fatalf("a full pool answered a cancelled waiter with %v", err)
	}
	second.Close()
	return db
}

type connector struct{}

func (connector) Connect(context.Context) (driver.Conn, error) { return conn{}, nil }
func (connector) Driver() driver.Driver                        { return nil }

type conn struct{}

func (conn) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }
func (conn) Begin() (driver.Tx, error)           { return nil, errors.ErrUnsupported }
func (conn) Close() error                        { return nil }
