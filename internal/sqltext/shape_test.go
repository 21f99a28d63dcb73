package sqltext

import (
	"fmt"
	"strings"
	"testing"
)

func describe(s *Shape) string {
	var parts []string
	for _, t := range s.Tables {
		parts = append(parts, strings.Trim(t.Schema+"."+t.Name+"/"+t.Alias, "./"))
	}
	for _, p := range s.Params {
		column := strings.TrimLeft(p.Column.Schema+"."+p.Column.Table+"."+p.Column.Name, ".")
		if column == "" && p.Use != Limit {
			column = fmt.Sprint(p.Position)
		}
		parts = append(parts, string(" =~:+#"[p.Use])+column)
	}
	if s.OuterJoin {
		parts = append(parts, "outer")
	}
	if s.Combines {
		parts = append(parts, "combines")
	}
	return strings.Join(parts, " ")
}

var scanned = map[string]string{
	"-- name: Get\nselect * from t where id=?;":                                              "t =id",
	"SELECT count(*) FROM `d`.`t` WHERE ? <= d.t.a AND (b<=>? OR NOT c != ?)":                "d.t =d.t.a =b =c",
	"SELECT a FROM t WHERE a NOT IN (?,?) AND b BETWEEN ? AND ? AND c LIKE ? ESCAPE '!'":     "t =a =a =b =b ~c",
	"SELECT u.*, o.n AS m FROM u LEFT JOIN orders o ON o.u = u.id AND o.order = ? LIMIT ?,?": "u orders/o =o.order # # outer",
	"SELECT a, SUM(b) s FROM t FORCE INDEX (i) WHERE c = ? GROUP BY a HAVING s > 1":          "t =c",
	"SELECT a FROM t WHERE b IS NULL ORDER BY a DESC LIMIT ? FOR UPDATE SKIP LOCKED":         "t #",
	"SELECT a FROM t WHERE b = \"?\" AND c > NOW() - INTERVAL 1 DAY AND `x``y` = ? /* ? */":  "t =x`y",
	"INSERT INTO t (a, b, c) VALUES (?, NOW(), ?), (DEFAULT, ?, 1) RETURNING id":             "t :a :c :b",
	"INSERT t VALUES (NULL, ?, ?)":                                                           "t :1 :2",
	"INSERT INTO t SET a = ? ON DUPLICATE KEY UPDATE a = VALUES(a), n = n + ?, b = ?":        "t :a +n :b",
	"SELECT a, IFNULL(b, LOWER(c)) FROM t WHERE a = ?":                                       "t =a combines",
	"REPLACE INTO t (a) VALUE (?)":                                                           "t :a",
	"UPDATE t x SET x.a = ?, n = n - ? WHERE b = ?":                                          "t/x :x.a +n =b",
	"DELETE FROM t WHERE a < ? ORDER BY a LIMIT ?":                                           "t =a #",
	"SELECT a FROM t JOIN u USING (a), v WHERE u.b = ?":                                      "t u v =u.b",
}

func TestScanFindsTheColumnOfEachPlaceholder(t *testing.T) {
	for text, want := range scanned {
		if shape, err := Scan(text); err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := describe(shape); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestScanGivesUpOnWhatItDoesNotKnow(t *testing.T) {
	texts := []string{
		"SELECT ?", "SELECT a + ? FROM t", "SELECT a = ? FROM t", "SELECT @v FROM t", "SELECT @@v FROM t",
		"SELECT 1/3 FROM t", "SELECT AVG(a) FROM t", "SELECT GROUP_CONCAT(a) FROM t", "SELECT f(a) FROM t",
		"SELECT /*+ BKA(t) */ a FROM t", "SELECT /*! a */ FROM t", "SELECT a FROM t; SELECT 1", "SELECT a FROM DUAL",
		"SELECT a FROM t ORDER BY ?", "SELECT a FROM t GROUP BY a HAVING a > ?", "SELECT a FROM (SELECT 1 a) d",
		"SELECT a FROM t UNION SELECT 1", "SELECT a FROM t NATURAL JOIN u", "SELECT a FROM t INTO OUTFILE 'secret'",
		"SELECT BINARY a FROM t", "SELECT COUNT(*) OVER w FROM t", "CALL p(?)", "WITH c AS (SELECT 1) SELECT * FROM c",
		"INSERT INTO t (a) VALUES (?, ?)", "INSERT INTO t (a) VALUES (? + 1)", "INSERT INTO t SELECT ?",
		"UPDATE t SET a = b + ?", "UPDATE t SET a = a + ? + 1", "UPDATE t SET a = a * ?", "UPDATE t, u SET a = ?",
	}
	for _, condition := range []string{
		"?", "? = ?", "? IS NULL", "1 = ?", "a + 1 = ?", "a + ? = 1", "a = ? + 1", "a = -?", "a = (?)", "a = ? = b",
		"LOWER(a) = ?", "a = LOWER(?)", "a IN (1, ?)", "? IN (a, b)", "a BETWEEN 1 AND ?", "? LIKE a",
		"a LIKE 'secret' ESCAPE ?", "a = ? COLLATE x", "BINARY a = ?", "CURRENT_DATE = ?", "NULL = ?", "a || b = ?",
		"a << ?", "a->'secret' = ?", `"a" = ?`, `a = 'secret\'' AND b = ?`, "a = 'secret' 'secret'", "(a, b) = (?, ?)",
		"a IN (SELECT b FROM u)", "EXISTS (SELECT 1)", "a = 'secret", "a IN (" + strings.Repeat("1,", maxList) + "1)",
		strings.Repeat("(", 1<<20),
	} {
		texts = append(texts, "SELECT a FROM t WHERE "+condition)
	}
	for _, text := range texts {
		if shape, err := Scan(text); err == nil {
			t.Errorf("%.80s: scanned as %q", text, describe(shape))
		} else if strings.Contains(err.Error(), "secret") {
			t.Errorf("%.80s: the reason shows a literal: %v", text, err)
		}
	}
}

func FuzzScan(f *testing.F) {
	for text := range scanned {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		shape, err := Scan(text)
		if err != nil {
			return
		}
		for _, mode := range []Mode{0, ANSIQuotes, NoBackslashEscapes} {
			placeholders, lex := 0, NewLexer(text, mode)
			for tok := lex.Next(); tok.Kind != End; tok = lex.Next() {
				switch tok.Kind {
				case Placeholder:
					placeholders++
				case Variable, Hint, Executable, Unterminated, Unclear:
					t.Fatalf("accepted %q", lex.Text(tok))
				}
			}
			if placeholders != len(shape.Params) {
				t.Fatalf("mode %d has %d placeholders, the shape %d", mode, placeholders, len(shape.Params))
			}
		}
		for _, p := range shape.Params {
			if p.Use == 0 || p.Column.Name == "" && p.Use != Limit && p.Use != Stored {
				t.Fatalf("placeholder without a column: %+v", p)
			}
		}
		if len(shape.Tables) == 0 {
			t.Fatal("no table")
		}
	})
}
