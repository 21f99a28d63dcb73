// Package reuse_test checks on real servers that reusing statements changes no
// answer, and that it leaves room for the server's other clients.
package reuse_test

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// warmUp is more runs than any statement needs before it is reused.
const warmUp = 24

// A runner is a sql.DB, Conn or Tx, or a cache in front of one.
type runner interface {
	ExecContext(ctx context.Context, text string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, text string, args ...any) (*sql.Rows, error)
}

// open returns a handle with one connection.
func open(t *testing.T, s *dbtest.Server, params ...string) *sql.DB {
	t.Helper()
	return s.Open(t, "pooledmysql", append(params, "poolMax=1")...)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func stats(db *sql.DB) pooledmysql.Stats { return must(pooledmysql.PoolOf(db)).Stats() }

func exec(t *testing.T, r runner, text string, args ...any) {
	t.Helper()
	if _, err := r.ExecContext(t.Context(), text, args...); err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
}

// value returns the last column of a query's first row.
func value(t *testing.T, r runner, text string, args ...any) string {
	t.Helper()
	rows, err := r.QueryContext(t.Context(), text, args...)
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	defer rows.Close()
	if !rows.Next() {
		t.Fatalf("%.200s: no row: %v", text, rows.Err())
	}
	var last sql.NullString
	dest := make([]any, len(must(rows.Columns())))
	for i := range dest {
		dest[i] = &last
	}
	if err := rows.Scan(dest...); err != nil {
		t.Fatal(err)
	}
	return last.String
}

// counter returns one of the session's status counters, such as Com_stmt_prepare.
func counter(t *testing.T, r runner, name string) (n int) {
	t.Helper()
	must(fmt.Sscan(value(t, r, "SHOW SESSION STATUS LIKE '"+name+"'"), &n))
	return n
}

// untilHit runs a statement until it has been reused.
func untilHit(t *testing.T, db *sql.DB, r runner, text string, args ...any) {
	t.Helper()
	before := stats(db).StmtHits
	dbtest.Eventually(t, "a hit of "+text[:min(len(text), 200)], func() bool {
		for i := 0; i < warmUp && stats(db).StmtHits == before; i++ {
			exec(t, r, text, args...)
		}
		return stats(db).StmtHits > before
	})
}

// answer runs a statement and describes all that the app can see of the outcome.
func answer(ctx context.Context, r runner, text string, args ...any) string {
	if !strings.HasPrefix(text, "SELECT") && !strings.HasPrefix(text, "SHOW") && !strings.Contains(text, "RETURNING") {
		result, err := r.ExecContext(ctx, text, args...)
		if err != nil {
			return "error: " + err.Error()
		}
		return fmt.Sprintf("%d affected, id %d", must(result.RowsAffected()), must(result.LastInsertId()))
	}
	rows, err := r.QueryContext(ctx, text, args...)
	if err != nil {
		return "error: " + err.Error()
	}
	defer rows.Close()
	var b strings.Builder
	var dest []any
	for _, c := range must(rows.ColumnTypes()) {
		nullable, _ := c.Nullable()
		precision, scale, _ := c.DecimalSize()
		fmt.Fprintf(&b, "%s %s(%d,%d) null=%t %v; ", c.Name(), c.DatabaseTypeName(), precision, scale, nullable, c.ScanType())
		dest = append(dest, new(any))
	}
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return "error: " + err.Error()
		}
		b.WriteString("\n")
		for _, d := range dest {
			if bytes, ok := (*d.(*any)).([]byte); ok {
				fmt.Fprintf(&b, "%q ", bytes)
			} else {
				fmt.Fprintf(&b, "%v ", *d.(*any))
			}
		}
	}
	if err := rows.Err(); err != nil {
		fmt.Fprintf(&b, "\nerror: %v", err)
	}
	return b.String()
}

// A naiveCache keeps every statement of one session, by the text and, if
// byTypes, the Go types of the arguments. The tests must catch it out.
type naiveCache struct {
	*sql.DB
	byTypes bool
	kept    map[string]*sql.Stmt
}

func newNaiveCache(t *testing.T, s *dbtest.Server, byTypes bool, params ...string) *naiveCache {
	c := &naiveCache{s.Open(t, "mysql", params...), byTypes, map[string]*sql.Stmt{}}
	c.SetMaxOpenConns(1)
	return c
}

func (c *naiveCache) stmt(ctx context.Context, text string, args []any) (stmt *sql.Stmt, err error) {
	key := text
	for i := 0; c.byTypes && i < len(args); i++ {
		key += fmt.Sprintf(" %T", args[i])
	}
	if c.kept[key] == nil {
		c.kept[key], err = c.PrepareContext(ctx, text)
	}
	return c.kept[key], err
}

func (c *naiveCache) ExecContext(ctx context.Context, text string, args ...any) (sql.Result, error) {
	if len(args) == 0 {
		return c.DB.ExecContext(ctx, text)
	}
	stmt, err := c.stmt(ctx, text, args)
	if err != nil {
		return nil, err
	}
	return stmt.ExecContext(ctx, args...)
}

func (c *naiveCache) QueryContext(ctx context.Context, text string, args ...any) (*sql.Rows, error) {
	if len(args) == 0 {
		return c.DB.QueryContext(ctx, text)
	}
	stmt, err := c.stmt(ctx, text, args)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(ctx, args...)
}

// A twin runs the same statements on the stock driver and on a subject, each in
// a schema of its own.
type twin struct {
	t     *testing.T
	sides [2]side // the stock driver's, and the subject's
	last  string  // the stock driver's last answer
}

type side struct {
	*dbtest.Server
	runner
	foreign runner // another client
}

type subject func(t *testing.T, s *dbtest.Server, params ...string) runner

func pooled(t *testing.T, s *dbtest.Server, params ...string) runner { return open(t, s, params...) }

func keyedOnText(t *testing.T, s *dbtest.Server, params ...string) runner {
	return newNaiveCache(t, s, false, params...)
}

func keyedOnTypes(t *testing.T, s *dbtest.Server, params ...string) runner {
	return newNaiveCache(t, s, true, params...)
}

func newTwin(t *testing.T, s *dbtest.Server, sub subject, params ...string) *twin {
	a, b := s.NewAccount(t), s.NewAccount(t)
	stock := a.Open(t, "mysql", params...)
	stock.SetMaxOpenConns(1)
	return &twin{t: t, sides: [2]side{{a, stock, a.Admin}, {b, sub(t, b, params...), b.Admin}}}
}

// expand puts the side's own names for $schema and $account.
func (s side) expand(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "$schema", s.Schema), "$account", s.Account())
}

// foreign runs statements from another connection.
func (w *twin) foreign(texts ...string) {
	w.t.Helper()
	for _, text := range texts {
		for _, s := range w.sides {
			exec(w.t, s.foreign, s.expand(text))
		}
	}
}

// flush makes the server prepare every statement on these tables again.
func (w *twin) flush(tables string) string {
	w.t.Helper()
	text := "FLUSH LOCAL TABLES " + tables
	for _, s := range w.sides {
		s.Exec(w.t, text)
	}
	return text
}

// own runs a statement on the sessions under test.
func (w *twin) own(text string) {
	w.t.Helper()
	for _, s := range w.sides {
		exec(w.t, s.runner, s.expand(text))
	}
}

// differ runs a statement on both sides, and returns how they differ, or "".
func (w *twin) differ(text string, args ...any) string {
	var got [2]string
	for i, s := range w.sides {
		got[i] = answer(w.t.Context(), s.runner, s.expand(text), args...)
		got[i] = strings.ReplaceAll(strings.ReplaceAll(got[i], s.Schema, "$schema"), s.User, "$schema")
	}
	if w.last = got[0]; got[0] == got[1] {
		return ""
	}
	return fmt.Sprintf("%s\nwith %.300s\nstock: %.1500s\ngot:   %.1500s", text, fmt.Sprintf("%#v", args), got[0], got[1])
}

// differAfter compares what a write left: the rows of "SELECT stored", and what
// the session says of the write, unless the driver refused to send that.
func (w *twin) differAfter(write string, args []any, stored string) string {
	if !strings.HasPrefix(w.last, "error: ") || strings.HasPrefix(w.last, "error: Error ") {
		stored = "ROW_COUNT(), LAST_INSERT_ID(), @@warning_count, " + stored
	}
	if difference := w.differ("SELECT " + stored); difference != "" {
		return fmt.Sprintf("%s\nfollowing %s with %.300s", difference, write, fmt.Sprintf("%#v", args))
	}
	return ""
}
