package batch_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

// compare writes rows one by one with the stock driver, and then in batches with
// each driver. Every error and the table t, by id, must come out the same.
func compare(t *testing.T, s *dbtest.Server, columns, query string, rows [][]any, params ...string) {
	t.Helper()
	s.Exec(t, "DROP TABLE IF EXISTS t")
	s.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, "+columns+")")
	stock := s.Open(t, "mysql", params...)
	defer stock.Close()
	wantErrs := make([]error, len(rows))
	for i, row := range rows {
		_, wantErrs[i] = stock.Exec(query, row...)
	}
	want := dump(t, s)
	if len(want) == 0 {
		t.Fatalf("%s into %s stores nothing: %v", query, columns, wantErrs[0])
	}

	for _, driver := range drivers {
		s.Exec(t, "DELETE FROM t")
		r := newRig(t, driver, s.DSN(params...), query)
		for i, err := range r.together(t, rows) {
			if fmt.Sprint(err) != fmt.Sprint(wantErrs[i]) {
				t.Errorf("%s: %s into %s, %#v:\n got %v\nwant %v", driver, query, columns, rows[i], err, wantErrs[i])
			}
		}
		got := dump(t, s)
		for _, row := range got {
			if !slices.Contains(want, row) {
				t.Errorf("%s: %s into %s stored %s, as no single row did", driver, query, columns, row)
			}
		}
		if len(got) != len(want) {
			t.Errorf("%s: %s into %s stored %d rows, want %d", driver, query, columns, len(got), len(want))
		}
		r.db.Close()
	}
}

func dump(t *testing.T, s *dbtest.Server) (table []string) {
	t.Helper()
	rows, err := s.Admin.Query("SELECT id, HEX(CONCAT(v)), n FROM t")
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	for rows.Next() {
		var id, v, n sql.NullString
		if err := rows.Scan(&id, &v, &n); err != nil {
			t.Fatal(err)
		}
		table = append(table, fmt.Sprint(id, v, n))
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	return table
}

// awkward returns rows (id, v, n) with values of every type for v. Each is next to
// a row whose n makes MySQL take the types of all parameters from the arguments.
func awkward() (rows [][]any) {
	for i, v := range []any{
		nil, true, 0, 7, -1, 70, 200101, 1700000000, int64(20240102030405), int64(9007199254740993),
		uint(7), uint64(math.MaxUint64), 1.5, 2.5, 1e300, 16777217.0, math.NaN(),
		"", "0", "7", "-1", " -1", "1.5", "1e3", "-1e3", "abc", "a", "7abc", "é", "9007199254740993", "99999999999999999999999",
		"2024-01-02", "2024-01-02 03:04:05.678", "2024-01-02 03:04:05+02:00", "03:04:05", "200101",
		"10.0.0.1", "POINT(1 2)", "6ccd780c-baba-1026-9564-5b8c656024db", json.RawMessage(`{"a":1}`), []byte{0xff, 1},
		time.Date(2024, 1, 2, 23, 59, 59, 678e6, time.UTC), time.Time{}, time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC),
	} {
		rows = append(rows, []any{2 * i, v, 1}, []any{2*i + 1, nil, 1.5})
	}
	return rows
}

func TestEveryValueFaresInABatchAsItDoesAlone(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		for _, column := range []string{
			"INT NOT NULL", "BIGINT", "BIGINT UNSIGNED", "DECIMAL(40,20)", "FLOAT", "BIT(16)", "YEAR", "DATE", "DATETIME(3)",
			"TIMESTAMP NULL", "TIME", "VARCHAR(9)", "TEXT CHARSET latin1", "VARBINARY(40)", "ENUM('a','7','0')", "JSON",
		} {
			compare(t, s, "v "+column+", n INT", "INSERT INTO t VALUES (?, ?, ?)", awkward())
			if column != "JSON" || s.Flavour != dbtest.MariaDB { // which New refuses
				compare(t, s, "v "+column+", n INT", "INSERT IGNORE INTO t VALUES (?, ?, ?)", awkward())
			}
		}
	})
}

func TestEveryAcceptedExpressionComputesInABatchWhatItDoesAlone(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		expressions := []string{
			"FROM_UNIXTIME(CAST(? AS SIGNED))", "COALESCE(CAST(? AS CHAR), 0)", "CAST(? AS DECIMAL(30,5)) + 1", "CAST(? AS DATETIME(3))",
			"FROM_BASE64(?)", "INET6_ATON(?)", "INET_ATON(?)", "LOWER(?)", "UPPER(?)", "UNHEX(?)",
			"ST_ASTEXT(ST_GEOMFROMTEXT(?))", "ST_ASTEXT(ST_GEOMFROMWKB(?))",
		}
		if s.Flavour != dbtest.MariaDB {
			expressions = append(expressions, "UUID_TO_BIN(?, 1)", "CAST(CAST(? AS CHAR) AS JSON)")
		}
		for _, e := range expressions {
			compare(t, s, "v VARBINARY(99), n INT", "INSERT INTO t VALUES (?, "+e+", ?)", awkward())
		}
	})
}

func TestInterpolatedValuesFareInABatchAsTheyDoAlone(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		for _, column := range []string{"BIGINT", "VARCHAR(9)", "DATETIME"} {
			compare(t, s, "v "+column+", n INT", "INSERT INTO t VALUES (?, ?, ?)", awkward(), "interpolateParams=true")
		}
	})
}

func TestEveryFormOfStatementDoesInABatchWhatItDoesRowByRow(t *testing.T) {
	var rows [][]any // each key five times, to the same effect in any order
	for i := range 100 {
		rows = append(rows, []any{i % 20, i % 20})
	}
	rows = append(rows, []any{20, nil}, []any{21, -1}, []any{22, "many"})
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		queries := []string{
			"REPLACE INTO t (id, v) VALUE (?, ?);",
			"/* why? */ insert `" + s.Schema + "`.`t` (id, v, n) values (?, ?, DEFAULT) on duplicate key update n = n + 1 -- why?",
			"INSERT INTO t (id, v) VALUES (?, ?) ON DUPLICATE KEY UPDATE n = n + VALUES(v)",
			"REPLACE INTO t VALUES (?, ?, n + v)", // n is its default, not the previous row's
			"REPLACE INTO t (id, v, n) VALUES (?, ?, n + v)",
		}
		if s.Flavour != dbtest.MariaDB {
			queries = append(queries,
				"INSERT INTO t (id, v) VALUES (?, ?) AS new ON DUPLICATE KEY UPDATE n = t.n + new.v",
				"INSERT INTO t (id, v) VALUES (?, ?) AS new (a, b) ON DUPLICATE KEY UPDATE n = n + b",
				"INSERT INTO t (id, v) VALUES ROW(?, ?) ON DUPLICATE KEY UPDATE n = n + 1",
				"INSERT IGNORE INTO t (id, v) VALUES (?, ?)")
		}
		for _, query := range queries {
			compare(t, s, "v INT NOT NULL CHECK (v >= 0), n INT NOT NULL DEFAULT 3", query, rows)
		}
		compare(t, s, "v INT NOT NULL, n INT", "INSERT IGNORE INTO t (id, v) VALUES (?, ?)", rows)
	})
}

func TestOfRowsWithOneKeyExactlyOneIsInsertedAndNoErrorShowsAnothersValue(t *testing.T) {
	each(t, func(t *testing.T, s *dbtest.Server, driver string) {
		s.Exec(t, "CREATE TABLE t (name VARCHAR(20) PRIMARY KEY, v INT)")
		rows := make([][]any, 200)
		for i := range rows {
			rows[i] = []any{fmt.Sprintf("key%03d", i/2), i}
		}
		for i, err := range newRig(t, driver, s.DSN(), insertPair).together(t, rows) {
			if err == nil {
				wantCount(t, s, fmt.Sprint("t WHERE v = ", i), 1)
			} else if number(err) != 1062 || !strings.Contains(err.Error(), rows[i][0].(string)) {
				t.Errorf("%v got %v", rows[i], err)
			}
		}
		wantCount(t, s, "t", 100)
	})
}

func TestABadRowCostsFewStatementsAndNoCommit(t *testing.T) {
	each(t, func(t *testing.T, s *dbtest.Server, driver string) {
		s.Exec(t, createPairs)
		r, rows := newRig(t, driver, s.DSN(), upsertPair), pairs(1000)
		rows[600][1] = nil
		wantOnlyFailure(t, s, r.together(t, rows), 600, 1048)
		if inserts, rollbacks := r.status(t, "Com_insert"), r.status(t, "Com_rollback"); inserts > 100 || rollbacks > 0 {
			t.Errorf("%d statements and %d rollbacks", inserts, rollbacks)
		}
	})
}

func TestWideRowsStayUnderThePlaceholderLimit(t *testing.T) {
	each(t, func(t *testing.T, s *dbtest.Server, driver string) {
		const width = 300 // 256 such rows would pass 65,535
		var columns []string
		for i := range width {
			columns = append(columns, fmt.Sprintf("c%d TINYINT", i))
		}
		s.Exec(t, "CREATE TABLE t ("+strings.Join(columns, ",")+")")
		r := newRig(t, driver, s.DSN(), "INSERT INTO t VALUES (?"+strings.Repeat(",?", width-1)+")")
		wantSuccess(t, r.together(t, slices.Repeat([][]any{slices.Repeat([]any{1}, width)}, 300)))
		wantCount(t, s, "t", 300)
		if n := r.status(t, "Com_rollback"); n > 0 {
			t.Errorf("%d batches failed", n)
		}
	})
}
