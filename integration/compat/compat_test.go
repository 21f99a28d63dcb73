// Package compat proves that what works on the stock driver works the same on
// this one, by running each program on both.
package compat

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	_ "github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// A run is one program on one driver, in a schema of its own.
type run struct {
	*testing.T
	server  *dbtest.Server
	driver  string
	maxOpen int
	seen    []string
}

// same runs program on the stock driver and on ours, there also with a leftover
// SetMaxOpenConns, and fails unless every run notes the same things.
func same(t *testing.T, program func(r *run)) {
	t.Helper()
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		play := func(t *testing.T, driver string, maxOpen int) []string {
			r := &run{T: t, server: s.NewAccount(t), driver: driver, maxOpen: maxOpen}
			program(r)
			return r.seen
		}
		want := play(t, "mysql", 0)
		for name, maxOpen := range map[string]int{"plain": 0, "SetMaxOpenConns": 3} {
			t.Run(name, func(t *testing.T) {
				got := play(t, "pooledmysql", maxOpen)
				for i := range min(len(got), len(want)) {
					if got[i] != want[i] {
						t.Errorf("note %d differs:\n ours: %.400s\nstock: %.400s", i, got[i], want[i])
					}
				}
				if len(got) != len(want) {
					t.Errorf("%d notes, and %d on the stock driver", len(got), len(want))
				}
			})
		}
	})
}

func (r *run) open(params ...string) *sql.DB { return r.openDSN(r.server.DSN(params...)) }

func (r *run) openDSN(dsn string) *sql.DB {
	r.Helper()
	db, err := sql.Open(r.driver, dsn)
	r.must(err)
	db.SetMaxOpenConns(r.maxOpen)
	r.Cleanup(func() { r.must(db.Close()) })
	return db
}

// note records values, with their types, for the comparison.
func (r *run) note(values ...any) {
	var line strings.Builder
	for _, v := range values {
		fmt.Fprintf(&line, "%T(%v) ", v, v)
	}
	r.seen = append(r.seen, strings.ReplaceAll(line.String(), r.server.User, "ACCOUNT"))
}

// noteRows notes every result set of a query, and returns how many rows each had.
func (r *run) noteRows(rows *sql.Rows, err error) (counts []int) {
	r.Helper()
	r.must(err)
	defer rows.Close()
	for more := true; more; more = rows.NextResultSet() {
		columns, err := rows.ColumnTypes()
		r.must(err)
		values, into := make([]any, len(columns)), make([]any, len(columns))
		for i, c := range columns {
			nullable, knowsNull := c.Nullable()
			length, knowsLength := c.Length()
			precision, scale, knowsSize := c.DecimalSize()
			r.note(c.Name(), c.DatabaseTypeName(), c.ScanType(), nullable, knowsNull, length, knowsLength, precision, scale, knowsSize)
			into[i] = &values[i]
		}
		n := 0
		for ; rows.Next(); n++ {
			r.must(rows.Scan(into...))
			r.note(values...)
		}
		counts = append(counts, n)
	}
	r.note(rows.Err())
	return counts
}

func (r *run) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatalf("%s: %v", r.driver, err)
	}
}

// fails notes err, which must not be nil.
func (r *run) fails(err error) {
	r.Helper()
	if err == nil {
		r.Fatalf("%s: no error", r.driver)
	}
	r.note(err)
}

// failsWith notes err, which must be the server's error of that number, bare.
func (r *run) failsWith(number uint16, err error) {
	r.Helper()
	if e, bare := err.(*mysql.MySQLError); !bare || e.Number != number { //nolint:errorlint // libraries assert the type
		r.Fatalf("%s: got %T %v, want a bare error %d", r.driver, err, err, number)
	}
	r.note(err)
}

func (r *run) is(err, want error) {
	r.Helper()
	if !errors.Is(err, want) {
		r.Fatalf("%s: got %v, want %v", r.driver, err, want)
	}
	r.note(err)
}

// A querier is a DB, a Conn or a Tx.
type querier interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
	QueryRowContext(context.Context, string, ...any) *sql.Row
}

func (r *run) exec(q querier, query string, args ...any) sql.Result {
	r.Helper()
	result, err := q.ExecContext(r.Context(), query, args...)
	r.must(err)
	return result
}

// expect checks the one value that a query gives.
func expect[T comparable](r *run, q querier, want T, query string, args ...any) {
	r.Helper()
	if got := value[T](r, q, query, args...); got != want {
		r.Fatalf("%s: %s gave %v, want %v", r.driver, query, got, want)
	}
}

func value[T any](r *run, q querier, query string, args ...any) (v T) {
	r.Helper()
	r.must(q.QueryRowContext(r.Context(), query, args...).Scan(&v))
	return v
}

func (r *run) conn(db *sql.DB) *sql.Conn {
	r.Helper()
	conn, err := db.Conn(r.Context())
	r.must(err)
	r.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (r *run) begin(db *sql.DB, opts *sql.TxOptions) *sql.Tx {
	r.Helper()
	tx, err := db.BeginTx(r.Context(), opts)
	r.must(err)
	return tx
}

func (r *run) prepare(db *sql.DB, query string) *sql.Stmt {
	r.Helper()
	stmt, err := db.Prepare(query)
	r.must(err)
	r.Cleanup(func() { r.must(stmt.Close()) })
	return stmt
}

// status returns a status variable of q's session.
func (r *run) status(q querier, name string) (value string) {
	r.Helper()
	r.must(q.QueryRowContext(r.Context(), "SHOW SESSION STATUS LIKE '"+name+"'").Scan(new(string), &value))
	return value
}

func errOf[T any](_ T, err error) error { return err }
