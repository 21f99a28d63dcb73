package compat

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"testing"
	"time"
)

func TestValuesAndColumnTypesAreTheStockDrivers(t *testing.T) {
	same(t, func(r *run) {
		r.server.Exec(r, `CREATE TABLE v (id INT PRIMARY KEY, flag TINYINT(1), big BIGINT UNSIGNED, f FLOAT, d DOUBLE,
			price DECIMAL(10,2), s VARCHAR(20), b BLOB, j JSON, e ENUM('a','b'), bits BIT(8), day DATE, at DATETIME(6), span TIME)`)
		at := time.Date(2024, 2, 29, 12, 30, 45, 123456000, time.UTC)
		for _, params := range []string{"parseTime=false", "parseTime=true&loc=Local", "interpolateParams=true", "columnsWithAlias=true"} {
			db := r.open(params)
			r.exec(db, "REPLACE INTO v VALUES (1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
				true, uint64(math.MaxUint64), float32(1.5), math.Pi, "12.34", "žluť'\\", []byte{0, 255}, `{"a": 1}`, "b", 5, "2024-02-29", at, "-01:02:03")
			r.exec(db, "REPLACE INTO v (id, s) VALUES (?, ?)", 2, nil)
			const query = "SELECT * FROM v WHERE id > ? ORDER BY id"
			stmt := r.prepare(db, query)
			for range 8 { // enough for the statement to be kept
				counts := slices.Concat(
					r.noteRows(db.Query("SELECT * FROM v ORDER BY id")), r.noteRows(db.Query(query, 0)), r.noteRows(stmt.Query(0)))
				if !slices.Equal(counts, []int{2, 2, 2}) {
					r.Fatalf("%s: row counts %v", params, counts)
				}
			}
		}
	})
}

type valuer struct {
	value driver.Value
	err   error
}

func (v valuer) Value() (driver.Value, error) { return v.value, v.err }

func TestArgumentsConvertAsOnTheStockDriver(t *testing.T) {
	same(t, func(r *run) {
		db := r.open()
		const huge = uint64(math.MaxUint64)
		expect(r, db, huge, "SELECT CAST(? AS UNSIGNED)", huge)

		type name string
		seven := 7
		stmt := r.prepare(db, "SELECT CONCAT(?)")
		for _, arg := range []any{
			huge, &seven, (*int)(nil), name("n"), json.RawMessage(`{}`), valuer{value: huge}, (*valuer)(nil), sql.NullString{}, []byte(nil), []byte{},
			struct{}{}, []int{1}, valuer{err: errors.New("no value")}, sql.Named("a", 1),
		} {
			var direct, prepared sql.NullString
			r.note(db.QueryRow("SELECT CONCAT(?)", arg).Scan(&direct), direct)
			r.note(stmt.QueryRow(arg).Scan(&prepared), prepared)
		}
		for _, args := range [][]any{{}, {1, 2}} {
			r.fails(errOf(db.Exec("DO ?", args...)))
			r.fails(errOf(stmt.Exec(args...)))
		}
	})
}

func TestRawBytesStayValidUntilTheNextRow(t *testing.T) {
	same(t, func(r *run) {
		db := r.open()
		rows, err := db.QueryContext(r.Context(), "SELECT REPEAT('a', ?) UNION ALL SELECT REPEAT('b', ?)", 5000, 5000)
		r.must(err)
		defer rows.Close()
		for _, letter := range []string{"a", "b"} {
			var raw sql.RawBytes
			if !rows.Next() {
				r.Fatal("a row is missing:", rows.Err())
			}
			r.must(rows.Scan(&raw))
			value[string](r, db, "SELECT REPEAT('x', 9000)") // would overwrite a shared buffer
			if !bytes.Equal(raw, bytes.Repeat([]byte(letter), 5000)) {
				r.Fatalf("row %s changed to %.20s", letter, raw)
			}
		}
	})
}

func TestResultsGiveTheIDAndTheCountAfterTheConnectionHasMovedOn(t *testing.T) {
	same(t, func(r *run) {
		db := r.open()
		r.exec(db, "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT)")
		results := []sql.Result{
			r.exec(db, "INSERT INTO t (n) VALUES (?), (?)", 1, 2),
			r.exec(db, "INSERT INTO t (n) VALUES (3)"),
			r.exec(db, "UPDATE t SET n = ?", 3),
			r.exec(r.open("clientFoundRows=true"), "UPDATE t SET n = ?", 3),
		}
		for i, want := range [][2]int64{{1, 2}, {3, 1}, {0, 2}, {0, 3}} {
			id, err := results[i].LastInsertId()
			r.must(err)
			affected, err := results[i].RowsAffected()
			r.must(err)
			if got := [2]int64{id, affected}; got != want {
				r.Errorf("result %d: id and count %v, want %v", i, got, want)
			}
		}
	})
}

func TestLargeArgumentsAndRowsPass(t *testing.T) {
	same(t, func(r *run) {
		// With this limit the argument travels ahead of its execution, in pieces.
		db := r.open("maxAllowedPacket=65536")
		r.exec(db, "CREATE TABLE t (b LONGBLOB)")
		for i := range 3 {
			blob := bytes.Repeat([]byte{byte(i), 1, 2}, 100_000)
			r.exec(db, "DELETE FROM t")
			r.exec(db, "INSERT INTO t VALUES (?)", blob)
			expect(r, db, string(blob), "SELECT b FROM t")
		}
	})
}
