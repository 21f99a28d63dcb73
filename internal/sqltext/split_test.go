package sqltext

import (
	"strings"
	"testing"
)

var splittable = []struct {
	text, twice  string
	table        Table
	placeholders int
}{
	{"INSERT INTO t VALUES (?, ?)", "INSERT INTO t VALUES (?, ?),(?, ?)", Table{Name: "t"}, 2},
	{"insert ignore s.t(a)value(?);", "insert ignore s.t(a)value(?),(?);", Table{Schema: "s", Name: "t"}, 1},
	{"REPLACE LOW_PRIORITY INTO `a``b` () VALUES ()", "REPLACE LOW_PRIORITY INTO `a``b` () VALUES (),()", Table{Name: "a`b"}, 0},
	{"INSERT INTO t PARTITION (p0) (a) VALUES ROW(?)", "INSERT INTO t PARTITION (p0) (a) VALUES ROW(?),ROW(?)", Table{Name: "t"}, 1},
	{
		"INSERT INTO t (a, b) VALUES (?, NOW(3)) ON DUPLICATE KEY UPDATE b = VALUES(b)",
		"INSERT INTO t (a, b) VALUES (?, NOW(3)),(?, NOW(3)) ON DUPLICATE KEY UPDATE b = VALUES(b)", Table{Name: "t"}, 1,
	},
	{
		"INSERT INTO t VALUES (?) AS new (x) ON DUPLICATE KEY UPDATE a = x",
		"INSERT INTO t VALUES (?),(?) AS new (x) ON DUPLICATE KEY UPDATE a = x", Table{Name: "t"}, 1,
	},
	{
		"/* VALUES (?) */ INSERT /*+ x */ INTO t VALUES ('?)', ? -- ?)\n) # ?",
		"/* VALUES (?) */ INSERT /*+ x */ INTO t VALUES ('?)', ? -- ?)\n),('?)', ? -- ?)\n) # ?", Table{Name: "t"}, 1,
	},
	{
		"INSERT INTO t VALUES (UUID_TO_BIN(?, 1), 1 + CAST(? AS SIGNED)); -- end",
		"INSERT INTO t VALUES (UUID_TO_BIN(?, 1), 1 + CAST(? AS SIGNED)),(UUID_TO_BIN(?, 1), 1 + CAST(? AS SIGNED)); -- end",
		Table{Name: "t"}, 2,
	},
}

var unsplittable = []struct{ text, cause string }{
	{"", "not an INSERT"},
	{"UPDATE t SET a = ?", "not an INSERT"},
	{"INSERT INTO", "no table"},
	{"INSERT INTO ?.t VALUES ()", "no table"},
	{"INSERT DELAYED INTO t VALUES (?)", "DELAYED"},
	{"INSERT INTO t SET a = ?", "no VALUES"},
	{"INSERT INTO t SELECT ?", "SELECT"},
	{"INSERT INTO t TABLE u", "SELECT"},
	{"INSERT INTO t VALUES (?, (SELECT MAX(a) FROM u))", "subquery"},
	{"INSERT INTO t VALUES (?) ON DUPLICATE KEY UPDATE a = rand (3)", "seeded"},
	{"INSERT INTO t (?) VALUES (1)", "stands for a name"},
	{"INSERT INTO t VALUES (1) AS new (?)", "stands for a name"},
	{"INSERT INTO t VALUES (1) AS new (?", "stands for a name"},
	{"INSERT INTO t VALUES (1) AS ?", "a name"},
	{"INSERT INTO t VALUES ?", "parentheses"},
	{"INSERT INTO t VALUES (?", "parentheses"},
	{"INSERT INTO t VALUES (?), (?)", "more than one row"},
	{"INSERT INTO t VALUES (?) LIMIT 1", "neither an alias"},
	{"INSERT INTO t VALUES (?) ON DUPLICATE KEY UPDATE a = ?", "outside the row"},
	{"INSERT INTO t VALUES (?) RETURNING a", "RETURNING"},
	{"INSERT INTO t VALUES (?) ON DUPLICATE KEY UPDATE a = 1 RETURNING a", "RETURNING"},
	{"INSERT INTO t VALUES (?); DELETE FROM t", "more than one statement"},
	{"INSERT INTO t VALUES (?, 'secret)", "never closes"},
	{`INSERT INTO t VALUES (?, 'secret\'s')`, "sql_mode"},
	{"INSERT /*! DELAYED */ INTO t VALUES (?)", "executable comment"},
	{"INSERT INTO t VALUES (?, @n := @n + 1)", "user variable"},
	{"INSERT INTO t VALUES (?, mine('secret'))", "stored function"},
	{"INSERT INTO t VALUES (?, LAST_INSERT_ID())", "session's state"},
	{"INSERT INTO t VALUES (? + 1)", "CAST"},
	{"INSERT INTO t VALUES (1 + ?)", "CAST"},
	{"INSERT INTO t VALUES (COALESCE(1, ?, 0))", "CAST"},
	{"INSERT INTO t VALUES (FROM_UNIXTIME(?))", "CAST"},
	{"INSERT INTO t VALUES (CAST(? + 1 AS SIGNED))", "CAST"},
	{"INSERT INTO t VALUES (CAST(? AS JSON))", "CAST"},
	{"INSERT INTO t VALUES (UNHEX(? + 1))", "CAST"},
}

func TestSplitInsertRepeatsTheRowAndNothingElse(t *testing.T) {
	for _, c := range splittable {
		in, err := SplitInsert(c.text)
		if err != nil {
			t.Errorf("%q: %v", c.text, err)
		} else if got := in.Repeat(2); got != c.twice || in.Table != c.table || in.Placeholders != c.placeholders {
			t.Errorf("%q: got %q into %v with %d placeholders", c.text, got, in.Table, in.Placeholders)
		}
	}
}

func TestSplitInsertRefusesWithTheCauseAndNoLiteral(t *testing.T) {
	for _, c := range unsplittable {
		_, err := SplitInsert(c.text)
		if err == nil || !strings.Contains(err.Error(), c.cause) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want an error about %q", c.text, err, c.cause)
		}
	}
}

func FuzzSplitInsert(f *testing.F) {
	for _, c := range splittable {
		f.Add(c.text)
	}
	for _, c := range unsplittable {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		in, err := SplitInsert(text)
		if err != nil {
			return
		}
		if in.Repeat(1) != text {
			t.Fatalf("one row gives %q", in.Repeat(1))
		}
		if _, err := SplitInsert(in.Repeat(3)); err == nil || !strings.Contains(err.Error(), "more than one row") {
			t.Fatalf("three rows are read as: %v", err)
		}
		for _, mode := range []Mode{0, ANSIQuotes, NoBackslashEscapes} {
			l, placeholders := NewLexer(in.Repeat(3), mode), 0
			for tok := l.Next(); tok.Kind != End; tok = l.Next() {
				if tok.Kind == Placeholder {
					placeholders++
				}
			}
			if placeholders != 3*in.Placeholders {
				t.Fatalf("three rows of %d placeholders have %d in mode %d", in.Placeholders, placeholders, mode)
			}
		}
	})
}
