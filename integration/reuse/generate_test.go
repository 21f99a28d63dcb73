package reuse_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"
)

// Values, by Go type. They include those that have been seen to mislead a server.
var (
	nulls = []any{nil, []byte(nil), json.RawMessage(nil)}
	ints  = []any{
		0, 1, 2, 3, 7, -1, 69, 127, 128, 255, 256, -129, 2000, 65536, 200101, 20200101, 1700000000,
		20200101120000, 9007199254740993, math.MaxInt32, math.MaxInt64, math.MinInt64,
	}
	uints  = []any{uint64(0), uint64(1), uint64(7), uint64(200101), uint64(math.MaxInt64), uint64(1 << 63), uint64(math.MaxUint64)}
	bools  = []any{false, true}
	floats = []any{
		0.0, 1.0, 1.5, -1.5, 0.1, 7.0, 2.675, 0.005, 16777217.0, 9007199254740993.0, 1e-40, 1e30, 1e70, 1e300, -1e300,
		math.SmallestNonzeroFloat64, math.Inf(1), math.NaN(),
	}
	texts = []any{
		"a", "1", "7", "abc", "1.5", "b", "", " ", "A", "a ", "a%", "%", "_b_", `\`, "0", "2", "-1", "2.675", "-0.00", "007", " 7",
		"99999999999999999999999999999999999.999999999999999999999999999999", "7x", "1e300", "9007199254740993",
		"0.1234567890123456789012345678901234567", "2020-01-01", "2020-01-01 12:00:00.5", "12:00:00", "é", "ß", "日本", "😀", "\xff\xfe", "a\x00",
		`{"a": 1}`, `"abc"`, "null", "[1,", []byte{}, []byte("abc"), []byte{0x80}, json.RawMessage(`[1, 2]`),
		strings.Repeat("x", 300), strings.Repeat("long ", 1200),
	}
	times = []any{
		time.Time{}, date(2020, 1, 1, 0, 0), date(2020, 1, 1, 12, 0), date(2020, 1, 1, 12, 500_000_000), date(2020, 1, 1, 12, 999_999_999),
		date(2020, 1, 2, 0, 1000), date(1970, 1, 1, 0, 0), date(1, 1, 2, 0, 0), date(999, 1, 1, 0, 0), date(2038, 1, 20, 0, 0),
		date(9999, 12, 30, 0, 0).Add(-1), date(9999, 12, 31, 23, 0), date(9999, 12, 31, 0, 0).Add(24*time.Hour - 1), date(10000, 1, 1, 0, 0),
	}
	goTypes = [][]any{nulls, ints, uints, bools, floats, texts, times}
)

func date(year int, month time.Month, day, hour, nanos int) time.Time {
	return time.Date(year, month, day, hour, 0, 0, nanos, time.UTC)
}

// A kind is some column types, the values to fill them with, and the Go types
// that an app would send to them.
type kind struct {
	types    []string
	literals []string
	natural  [][]any
}

var (
	numbers = []string{"0", "1", "2", "7", "-1", "1.5", "0.1", "2.675", "255", "200101", "9007199254740992", "9007199254740993", "18446744073709551615"}
	words   = []string{"''", "'a'", "'A'", "'abc'", "'b'", "'0'", "'7'", "'7x'", "'1.5'", "'é'", "'ss'", "'2020-01-01'"}
	days    = []string{"'2020-01-01'", "'2020-01-01 12:00:00'", "'2020-01-01 12:00:00.5'", "'2020-01-02'", "'1999-01-01'", "'2037-01-01'", "0"}

	integerKind = kind{
		[]string{"TINYINT", "BOOL", "TINYINT UNSIGNED", "SMALLINT", "MEDIUMINT", "INT", "INT UNSIGNED", "BIGINT", "BIGINT UNSIGNED"},
		numbers, [][]any{ints, uints, bools},
	}
	kinds = []kind{
		integerKind,
		{[]string{"DECIMAL(10,2)", "DECIMAL(20,0) UNSIGNED", "DECIMAL(65,30)"}, numbers, [][]any{ints, uints, bools, floats, texts}},
		{[]string{"FLOAT", "DOUBLE", "DOUBLE(10,2)"}, numbers, [][]any{floats, ints}},
		{[]string{
			"CHAR(3)", "VARCHAR(20)", "VARCHAR(20) COLLATE utf8mb4_bin", "VARCHAR(20) CHARSET latin1", "VARCHAR(20) CHARSET utf8mb3",
			"VARCHAR(20) CHARSET utf16", "VARCHAR(20) CHARSET ascii", "TEXT", "LONGTEXT", "BINARY(3)", "VARBINARY(20)", "BLOB",
			"ENUM('a','b','abc','7','1')",
		}, words, [][]any{texts}},
		{[]string{"DATE", "DATETIME", "DATETIME(3)", "DATETIME(6)", "TIMESTAMP", "TIMESTAMP(6)"}, days, [][]any{times}},
		{[]string{"JSON"}, []string{"'1'", `'"abc"'`, `'{"a": 1}'`}, [][]any{texts}},
		// No YEAR: on MySQL 9, two fresh runs that compare one with a string can disagree.
		{[]string{"TIME", "BIT(8)", "SET('a','b')"}, []string{"0", "1", "2", "7"}, [][]any{ints, texts}},
	}
)

func indexable(declared string) bool {
	return !strings.Contains(declared, "TEXT") && declared != "BLOB" && declared != "JSON"
}

type column struct {
	name, declared string
	kind
}

// A statement has, for each placeholder, the Go types that come naturally.
type statement struct {
	text    string
	natural [][][]any
}

type generator struct {
	*rand.Rand
	mariaDB bool
	columns []column
}

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }

// newTables returns the DDL of t, which is written to, and of k, which has
// indexes and never changes, so that both sides plan its queries alike. The
// rounds stride through the column types.
func (g *generator) newTables(round int) (ddl []string) {
	var all []column
	for _, k := range kinds {
		for _, declared := range k.types {
			all = append(all, column{declared: declared, kind: k})
		}
	}
	g.columns = []column{all[5*round%len(all)], pick(g, all), pick(g, all), pick(g, all)}
	definitions, keys := "id INT PRIMARY KEY AUTO_INCREMENT", ""
	for i := range g.columns {
		c := &g.columns[i]
		c.name = fmt.Sprint("c", i)
		definitions += ", " + c.name + " " + c.declared + " NULL"
		if indexable(c.declared) {
			keys += ", KEY (" + c.name + ")"
		}
	}
	var rows []string
	for range 8 {
		row := "(NULL"
		for _, c := range g.columns {
			row += ", " + pick(g, append([]string{"NULL"}, c.literals...))
		}
		rows = append(rows, row+")")
	}
	return []string{
		"DROP TABLE IF EXISTS t, k, $schema_other.t",
		"CREATE TABLE t (" + definitions + ") STATS_AUTO_RECALC=0",
		"CREATE TABLE k (" + definitions + keys + ") STATS_AUTO_RECALC=0",
		"INSERT IGNORE INTO t VALUES " + strings.Join(rows, ", "),
		"INSERT IGNORE INTO k VALUES " + strings.Join(rows, ", "),
		"CREATE TABLE $schema_other.t (" + g.otherDefinitions() + ")",
		"INSERT INTO $schema_other.t (id) VALUES (1), (2)",
		"CREATE OR REPLACE VIEW v AS SELECT id, c0, c1, c2, c3 FROM t",
	}
}

// otherDefinitions gives the same names other types.
func (g *generator) otherDefinitions() string {
	definitions := "id INT PRIMARY KEY AUTO_INCREMENT"
	for _, c := range g.columns {
		definitions += ", " + c.name + " " + pick(g, pick(g, kinds).types) + " NULL"
	}
	return definitions
}

// shapes are templates. In each, {a} and {b} are two columns, ?a and ?b their
// placeholders, ?i one for id and ?n a count. {if} is a condition.
var (
	conditions = []string{
		"{a} = ?a", "{a} = ?a", "?a <= {a}", "{a} > ?a", "{a} <> ?a", "{a} <=> ?a", "{a} IN (?a)", "{a} IN (?a, ?a, ?a)", "{a} NOT IN (?a, ?a)",
		"{a} BETWEEN ?a AND ?a", "{a} LIKE ?a", "{a} NOT LIKE ?a ESCAPE '!'", "{a} = ?a AND {b} <> ?b", "({a} < ?a OR {b} = ?b)",
		"NOT ({a} = ?a)", "{a} >= ?a AND {b} IS NOT NULL", "{a} = ?a AND {a} = {b}", "{a} = ?a AND {b} = '7'", "{a} > ?a AND {a} < ?a",
	}
	shapes = []string{
		"SELECT * FROM t WHERE {if} ORDER BY id",
		"SELECT * FROM k WHERE {if} ORDER BY id",
		"SELECT `id`, {a} FROM `$schema`.`k` /* ? */ WHERE {if} ORDER BY `k`.`id` DESC LIMIT ?n",
		"SELECT id, {a} FROM t WHERE id = ?i AND {if}",
		"SELECT {a} AS x FROM t WHERE {if} ORDER BY id LIMIT ?n OFFSET ?n FOR UPDATE",
		"SELECT COUNT(*), MIN(id), SUM(id), COUNT(DISTINCT {b}) FROM k WHERE {if}",
		"SELECT MAX({a}), MIN({a}) FROM k WHERE {if}",
		"SELECT id % 2 = 0, id * 2 - 1 FROM t WHERE {if} ORDER BY id",
		"SELECT id, COALESCE({a}, {b}), IFNULL({a}, 0), CONCAT({a}, 'x'), LOWER({b}), LENGTH({a}), ABS(id) FROM t WHERE {if} ORDER BY id",
		"SELECT DISTINCT id, COUNT({a}) n FROM t WHERE {if} GROUP BY id HAVING n > 0 ORDER BY id",
		"SELECT x.id, y.{b} FROM t x JOIN k AS y ON y.id = x.id AND y.{a} = ?a WHERE x.id >= ?i ORDER BY x.id",
		"SELECT x.*, y.id FROM k x LEFT JOIN t y ON y.id = x.id AND y.{a} > ?a ORDER BY x.id",
		"SELECT x.id, y.id FROM k x LEFT JOIN t y ON y.id = x.id WHERE y.{a} <> ?a ORDER BY x.id",
		"SELECT * FROM v WHERE {if} ORDER BY id",
		"SELECT ?a, id + ?i FROM t WHERE id = 1",
		"SELECT id FROM t WHERE id IN (SELECT id FROM k WHERE {if}) ORDER BY id",
		"INSERT INTO t ({a}) VALUES (?a)",
		"INSERT INTO `t` (`{a}`, `{b}`) VALUES (?a, ?b), (?a, DEFAULT)",
		"INSERT IGNORE INTO t SET id = ?i, {a} = ?a",
		"INSERT INTO t VALUES (NULL, ?0, ?1, NULL, NULL)",
		"INSERT INTO t (id, {a}) VALUES (?i, ?a), (2, ?a) ON DUPLICATE KEY UPDATE {a} = VALUES({a}), {b} = ?b",
		"INSERT INTO t (id, {b}) VALUES (1, ?b) ON DUPLICATE KEY UPDATE {a} = {a} + ?a",
		"REPLACE INTO t (id, {a}) VALUES (3, ?a)",
		"UPDATE t SET {a} = ?a WHERE id = 2",
		"UPDATE t SET {a} = ?a, {b} = ?b WHERE id = ?i",
		"UPDATE IGNORE t SET {b} = ?b WHERE {if}",
		"UPDATE t SET {a} = {a} + ?a WHERE id = 1",
		"UPDATE t SET {a} = {a} - ?a WHERE id < 4 ORDER BY id LIMIT ?n",
		"DELETE FROM t WHERE id > 4 AND {if} ORDER BY id LIMIT ?n",
	}
	mysqlShapes   = []string{"INSERT INTO t (id, {a}) VALUES (4, ?a) AS new ON DUPLICATE KEY UPDATE {a} = new.{a}"}
	mariaDBShapes = []string{"INSERT INTO t ({a}) VALUES (?a) RETURNING id, {a}", "DELETE FROM t WHERE id > 4 AND {if} RETURNING *"}
	counts        = [][]any{{0, 1, 2, 3, 100, -1, math.MaxInt64}, {1, 2, 5}, {uint64(2), uint64(math.MaxUint64)}}
)

func (g *generator) statement() statement {
	own := mysqlShapes
	if g.mariaDB {
		own = mariaDBShapes
	}
	first := g.IntN(2)
	a, b := g.columns[first], g.columns[first+1+g.IntN(2)]
	text := strings.Replace(pick(g, append(own[:len(own):len(own)], shapes...)), "{if}", pick(g, conditions), 1)
	text = strings.NewReplacer("{a}", a.name, "{b}", b.name).Replace(text)
	natural := map[byte][][]any{
		'a': a.natural, 'b': b.natural, '0': g.columns[0].natural, '1': g.columns[1].natural, 'i': {ints[:6], ints}, 'n': counts,
	}
	var s statement
	for i := 0; i < len(text); i++ {
		if s.text += text[i : i+1]; text[i] == '?' && natural[text[i+1]] != nil {
			i++
			s.natural = append(s.natural, natural[text[i]])
		}
	}
	return s
}

// signature draws a Go type for each placeholder, mostly a natural one.
func (g *generator) signature(s statement) (types [][]any) {
	for _, natural := range s.natural {
		if g.IntN(6) == 0 {
			natural = goTypes
		}
		types = append(types, pick(g, natural))
	}
	return types
}

func (g *generator) args(signature [][]any) (args []any) {
	for _, values := range signature {
		if g.IntN(2) == 0 { // the first few are tame, and an error costs the statement
			values = values[:min(len(values), 6)]
		}
		args = append(args, pick(g, values))
	}
	return args
}
