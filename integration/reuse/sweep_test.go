package reuse_test

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

// The random test reaches each pairing of a column and a value only by chance.
// This one takes them all. A value that retypes a statement misleads later ones,
// so the values go by twice, and the server prepares anew in between.
func TestEveryValueMeetsEveryColumnTypeAsOnTheStockDriver(t *testing.T) {
	texts := []string{
		"SELECT id FROM t FORCE INDEX (i) WHERE c = ? ORDER BY id",
		"SELECT id FROM t IGNORE INDEX (i) WHERE c > ? AND u <> ? ORDER BY id", // u makes MySQL retype every parameter
		"UPDATE w SET c = ?",
	}
	if *thorough {
		texts = append(texts,
			"SELECT id FROM t IGNORE INDEX (i) WHERE c NOT IN (?, ?) ORDER BY id",
			"SELECT id FROM t FORCE INDEX (i) WHERE c BETWEEN ? AND ? ORDER BY id",
			"SELECT id FROM t FORCE INDEX (i) WHERE c LIKE ? ORDER BY id",
			"REPLACE INTO w (id, c) VALUES (1, ?)",
			"UPDATE IGNORE w SET c = ? WHERE u <> ?",
			"UPDATE w SET c = c - ?")
	}
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		sides := newTwin(t, s, pooled, smallPackets).sides
		for _, k := range kinds {
			for _, declared := range k.types {
				t.Run(declared, func(t *testing.T) {
					w := &twin{t: t, sides: sides}
					w.createSweptTables(declared, k.literals)
					for _, text := range texts {
						for _, values := range append([][]any{nulls}, k.natural...) {
							if difference := w.sweep(text, values); difference != "" {
								t.Error(difference)
							}
						}
					}
				})
			}
		}
		expectHits(t, sides[1].runner.(*sql.DB))
	}, dbtest.All...)
}

func (w *twin) createSweptTables(declared string, literals []string) {
	index := "c"
	if !indexable(declared) {
		index = "u"
	}
	w.own("DROP TABLE IF EXISTS t, w")
	// Statistics that arrive in the background would give the two sides different
	// plans, and a plan can decide how a float compares with a DECIMAL.
	w.own("CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, u INT UNSIGNED DEFAULT 9, c " + declared + " NULL, KEY i (" + index + ")) STATS_AUTO_RECALC=0")
	w.own("INSERT IGNORE INTO t (c) VALUES (NULL), (" + strings.Join(literals, "), (") + ")")
	w.own("CREATE TABLE w (PRIMARY KEY (id)) SELECT * FROM t WHERE id = 1")
}

func (w *twin) sweep(text string, values []any) (difference string) {
	for pass := range 2 {
		for i, v := range values {
			args := []any{v}
			if strings.Contains(text, "u <> ?") {
				args = append(args, 0)
			} else if strings.Count(text, "?") == 2 {
				args = append(args, values[(i+pass+1)%len(values)])
			}
			if strings.Contains(text, "c - ?") {
				w.own("UPDATE w SET c = (SELECT c FROM t WHERE id = 5)")
			}
			difference = w.differ(text, args...)
			if difference == "" && !strings.HasPrefix(text, "SELECT") {
				difference = w.differAfter(text, args, "c FROM w")
			}
			if difference != "" {
				return difference
			}
		}
		if pass == 0 {
			w.flush("t, w")
		}
	}
	return ""
}
