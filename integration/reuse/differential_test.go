package reuse_test

import (
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

var (
	seed     = flag.Uint64("seed", 1, "of the differential test")
	rounds   = flag.Int("rounds", 8, "of the differential test")
	thorough = flag.Bool("thorough", false, "sweep the values through every use of a placeholder")
)

const (
	statementsInARound = 16
	runsOfAStatement   = 30
	smallPackets       = "maxAllowedPacket=16384" // so that the longest value is sent ahead in pieces
	// foreignAlterWindow is how long another client's change of a column's type
	// may go unseen, as the manual states.
	foreignAlterWindow = time.Second
)

func TestAnswersAreTheStockDrivers(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		d := newDifferential(t, s, pooled, smallPackets)
		failures := 0
		for round := 0; round < *rounds && failures < 8; round++ {
			if difference := d.round(round); difference != "" {
				t.Errorf("-seed=%d, round %d, columns %s:\n%s", *seed, round, d.describe(), difference)
				failures++
			}
		}
		expectHits(t, d.sides[1].runner.(*sql.DB))
	}, dbtest.All...)
}

func expectHits(t *testing.T, db *sql.DB) {
	t.Helper()
	got := stats(db)
	t.Logf("%d hits, %d misses, %d ruled out", got.StmtHits, got.StmtMisses, got.StmtRuledOut)
	if all := got.StmtHits + got.StmtMisses + got.StmtRuledOut; got.StmtHits < all/10 {
		t.Errorf("only %d of %d calls were hits, which proves little", got.StmtHits, all)
	}
}

func TestTheDifferentialTestCatchesNaiveCaches(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		for name, cache := range map[string]subject{"text": keyedOnText, "text and types": keyedOnTypes} {
			t.Run(name, func(t *testing.T) {
				d := newDifferential(t, s, cache)
				d.valuesOnly = s.Flavour != dbtest.MariaDB // which types each run anew
				for round := range 100 {
					if difference := d.round(round); difference != "" {
						t.Logf("caught in round %d: %.400s", round, difference)
						return
					}
				}
				t.Error("no difference found")
			})
		}
	})
}

type differential struct {
	*twin
	generator
	valuesOnly bool     // leave out USE, SET and the rest
	undo       []string // what puts the session back
}

func newDifferential(t *testing.T, s *dbtest.Server, sub subject, params ...string) *differential {
	d := &differential{twin: newTwin(t, s, sub, params...)}
	d.mariaDB = s.Flavour == dbtest.MariaDB
	for i, side := range d.sides { // a strict session cannot alter a table that holds a zero date
		d.sides[i].foreign = side.Open(t, "mysql", "sql_mode=''")
	}
	d.foreign("CREATE SCHEMA $schema_other")
	return d
}

func (d *differential) describe() (s string) {
	for _, c := range d.columns {
		s += c.name + " " + c.declared + "; "
	}
	return s
}

// round makes new tables, runs statements on them, and returns the first difference.
func (d *differential) round(n int) string {
	d.Rand = rand.New(rand.NewPCG(*seed, uint64(n)))
	defer d.restore()
	for _, ddl := range d.newTables(n) {
		if difference := d.differ(ddl); difference != "" {
			return difference
		}
	}
	var past []statement
	for range statementsInARound {
		past = append(past, d.statement())
		s := past[len(past)-1]
		signatures := [][][]any{d.signature(s), d.signature(s)}
		var history []any
		for run := range runsOfAStatement {
			text, args := s.text, d.args(signatures[d.IntN(5)/4])
			if d.IntN(12) == 0 { // one that may have lain unused through many changes
				old := pick(&d.generator, past)
				text, args = old.text, d.args(d.signature(old))
			}
			if run == runsOfAStatement/2 && !d.valuesOnly {
				history = append(history, d.disturb())
			}
			if difference := d.compare(text, args); difference != "" {
				return fmt.Sprintf("%s\nafter %.40v", difference, history)
			}
			history = append(history, args)
		}
		d.restore()
	}
	return ""
}

func (d *differential) compare(text string, args []any) string {
	difference := d.differ(text, args...)
	if difference != "" || strings.HasPrefix(text, "SELECT") {
		return difference
	}
	return d.differAfter(text, args, "t.* FROM t WHERE id < 5 OR id >= LAST_INSERT_ID() ORDER BY id LIMIT 12")
}

// disturb changes the session or the tables, and says how.
func (d *differential) disturb() string {
	own := func(text, undo string) string {
		d.own(text)
		d.undo = append(d.undo, undo)
		return text
	}
	foreign := func(text string) string {
		d.foreign(text)
		return "foreign " + text
	}
	switch d.IntN(20) {
	case 0:
		return own("USE $schema_other", "USE $schema")
	case 1:
		return own("SET sql_mode = '"+pick(&d.generator, []string{"", "ANSI", "TRADITIONAL", "NO_BACKSLASH_ESCAPES,HIGH_NOT_PRECEDENCE"})+"'", "SET sql_mode = DEFAULT")
	case 2:
		return own("SET NAMES "+pick(&d.generator, []string{"latin1", "binary", "utf8mb4 COLLATE utf8mb4_bin"}), "SET NAMES utf8mb4")
	case 3:
		return own("SET time_zone = '+05:30'", "SET time_zone = DEFAULT")
	case 4:
		return own("CREATE TEMPORARY TABLE t ("+d.otherDefinitions()+")", "DROP TEMPORARY TABLE t")
	case 5, 6:
		return own("START TRANSACTION", pick(&d.generator, []string{"COMMIT", "ROLLBACK"}))
	case 7, 8, 9, 10:
		return d.flush("t, k")
	case 11:
		return foreign("ALTER TABLE t MODIFY id BIGINT AUTO_INCREMENT")
	case 12:
		d.undo = append(d.undo, "ALTER TABLE t DROP extra")
		return foreign("ALTER TABLE t ADD extra INT NOT NULL DEFAULT 5 FIRST")
	case 13:
		return foreign("CREATE OR REPLACE VIEW v AS SELECT id, c1 c0, c2 c1, c3 c2, c0 c3 FROM t WHERE id > (SELECT MIN(id) FROM t)")
	case 14:
		if d.IntN(4) != 0 {
			break
		}
		const swap = "ALTER TABLE t RENAME COLUMN c0 TO c1, RENAME COLUMN c1 TO c0" // so each name changes its type
		d.undo = append(d.undo, swap)
		defer time.Sleep(foreignAlterWindow)
		return foreign(swap)
	}
	return "nothing"
}

func (d *differential) restore() {
	for _, text := range d.undo {
		d.own(text)
	}
	d.undo = nil
}
