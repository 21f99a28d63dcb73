package faults_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

const (
	// wideRows overflow the server's buffer, so the first arrives while a later one waits.
	wideRows = "SELECT REPEAT(id, 100000) FROM items ORDER BY id FOR UPDATE"
	// failingRows gives two rows and then error 1242.
	failingRows = "SELECT (SELECT b.id FROM items b WHERE b.id = 1 OR a.id = 3) FROM items a ORDER BY a.id"
)

func TestCancelEndsAReplyThatIsBeingRead(t *testing.T) {
	reads := map[string]func(*sql.Rows){
		"Close": func(rows *sql.Rows) { rows.Close() },
		"NextResultSet": func(rows *sql.Rows) {
			for rows.NextResultSet() {
			}
		},
		"nothing": func(*sql.Rows) {},
		"Next": func(rows *sql.Rows) {
			for rows.Next() || rows.NextResultSet() {
			}
		},
	}
	queries := map[string][]any{
		wideRows:                {},
		"SELECT 1; " + wideRows: {},
		strings.Replace(wideRows, "100000", "?", 1): {100000},
	}
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		defer lockLastItem(t, s)()
		for name, read := range reads {
			t.Run(name, func(t *testing.T) {
				for query, args := range queries {
					a := open(t, s.Config("multiStatements=true"))
					ctx, cancel := context.WithCancel(t.Context())
					rows, err := a.QueryContext(ctx, query, args...)
					must(t, err)
					want(t, "a first row", rows.Next(), true)
					wait := background(t, func() error {
						read(rows)
						return nil
					})
					dbtest.Eventually(t, "the query runs", func() bool { return working(t, s) == 1 })
					time.Sleep(50 * time.Millisecond) // for read to block; the outcome is the same if it has not
					cancel()

					must(t, wait())
					a.wantKills(t, 1, 0)
					want(t, "the error of "+query, rows.Err(), context.Canceled)
					want(t, "statements still running", working(t, s), 0)
				}
			})
		}
	})
}

func TestClosingRowsEarlyGivesWhatTheStockDriverGives(t *testing.T) {
	queries := []string{
		"SELECT id FROM items",
		"SELECT id FROM items WHERE id > 3",
		"DO 1",
		"SELECT 1; DO 1; SELECT id, n FROM items; SELECT 2",
		"SELECT 1; SELECT nothing",
		"SELECT 1; " + failingRows,
		failingRows,
		failingRows + "; SELECT 1",
		"CALL twice()",
	}
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		createItems(t, s)
		s.Exec(t, "CREATE PROCEDURE twice() BEGIN SELECT id FROM items; SELECT id, n FROM items; END")
		stock, a := s.Open(t, "mysql", "multiStatements=true"), open(t, s.Config("multiStatements=true"))
		for _, query := range queries {
			for n := range 5 {
				want(t, fmt.Sprintf("%d rows of %s", n, query), readAndClose(t, a.DB, query, n), readAndClose(t, stock, query, n))
			}
		}
		want(t, "dials", a.pool.Stats().Dials, 1)
	})
}

func TestClosingRowsReportsARejectedWrite(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		createItems(t, s)
		params := []string{"multiStatements=true", "rejectReadOnly=true"}
		query := "START TRANSACTION READ ONLY; SELECT 1; " + update
		want(t, "the outcome", readAndClose(t, open(t, s.Config(params...)).DB, query, 1), readAndClose(t, s.Open(t, "mysql", params...), query, 1))
	})
}

// readAndClose reads up to n rows, and describes all that the caller sees.
func readAndClose(t *testing.T, db *sql.DB, query string, n int) string {
	t.Helper()
	rows, err := db.QueryContext(patient(t), query)
	if err != nil {
		return err.Error()
	}
	var seen []any
	for ; n > 0 && rows.Next(); n-- {
		var value sql.RawBytes
		err := rows.Scan(&value)
		seen = append(seen, string(value), err)
	}
	return fmt.Sprintln(append(seen, rows.Close(), rows.Err())...)
}

func TestErrorInSkippedRowsReachesTheCaller(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		createItems(t, s)
		a := open(t, s.Config("multiStatements=true"))
		rows, err := a.Query(failingRows + "; SELECT 1")
		must(t, err)
		wantError(t, background(t, func() error {
			rows.NextResultSet()
			return rows.Err()
		})(), serverError(1242))
		must(t, a.PingContext(patient(t)))
		want(t, "logins", s.Connects(t), 1)
	})
}

func TestRawBytesSurviveACancel(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		createItems(t, s)
		a := open(t, s.Config("poolMax=2"))
		ctx, cancel := context.WithCancel(t.Context())
		rows, err := a.QueryContext(ctx, wideRows) //nolint:rowserrcheck // one row is read
		must(t, err)
		defer rows.Close()
		var value sql.RawBytes
		rows.Next()
		must(t, rows.Scan(&value))
		cancel()

		must(t, a.QueryRowContext(patient(t), "SELECT REPEAT('x', 100000)").Scan(new(string)))
		want(t, "bytes intact", strings.Count(string(value), "1"), 100000)
	})
}

func TestClosingRawRowsLeavesTheLastValuesAlone(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		createItems(t, s)
		values := make([]driver.Value, 1)
		must(t, open(t, s.Config()).conn(t).Raw(func(conn any) error {
			rows, err := conn.(driver.QueryerContext).QueryContext(t.Context(), "SELECT id FROM items ORDER BY id", nil)
			must(t, err)
			must(t, rows.Next(values))
			return rows.Close()
		}))
		want[any](t, "the first id", values[0], int64(1))
	})
}
