package reuse_test

import (
	"database/sql"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

// A hazard is a way in which a reused statement is known to answer wrongly: text
// runs many times with earlier, then something happens, and it runs with now.
type hazard struct {
	name         string
	params       []string // of the DSN
	setUp        []string // from another connection
	text         string
	earlier, now []any
	foreign, own []string // in between, from another connection and from this one
	then         string   // a query that shows what text stored
	settles      bool     // only once the window after another client's ALTER has passed

	// bites says where a naive cache must be seen to fall for it. The faults of
	// MariaDB come and go with its version, so there the test is that the pool
	// never reuses the statement.
	bites          []dbtest.Flavour
	freshOnMariaDB bool
}

var onMySQL = []dbtest.Flavour{dbtest.MySQL8}

var hazardTables = []string{
	"CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(20), big BIGINT, y YEAR, dt DATETIME, d DATE, u INT UNSIGNED, l VARCHAR(9) CHARSET latin1)",
	`INSERT INTO t VALUES (1, 'zz', 9007199254740992, 2001, '2020-01-01', '2020-01-01', 1, 'a'),
		(2, 'abc', 9007199254740993, 2002, '2020-01-01', '2020-01-01', 2, 'b'), (3, 'b', 3, 2003, '2021-01-01', '2020-01-01', 3, 'c')`,
}

func args(values ...any) []any { return values }

// afterSetting is a hazard of running set between two runs of text.
func afterSetting(name, text, set string, setUp ...string) hazard {
	return hazard{name: name, setUp: setUp, text: text, earlier: args(1), now: args(1), own: []string{set}, bites: onMySQL}
}

// nextPartition is a hazard of time passing. A trigger moves the session's clock,
// since a SET would make the pool start again.
func nextPartition(name string, params ...string) hazard {
	return hazard{
		name: name, params: params, text: "INSERT IGNORE INTO log (n) VALUES (?)", earlier: args(1), now: args(2),
		setUp: []string{
			`CREATE TABLE log (n INT, at DATETIME DEFAULT CURRENT_TIMESTAMP) PARTITION BY RANGE COLUMNS (at)
				(PARTITION early VALUES LESS THAN ('2038-01-01'), PARTITION late VALUES LESS THAN (MAXVALUE))`,
			"CREATE TRIGGER g BEFORE UPDATE ON t FOR EACH ROW SET @@timestamp = UNIX_TIMESTAMP('2038-01-10')",
		},
		own: []string{"UPDATE t SET u = 9"}, then: "SELECT COUNT(*) FROM log",
	}
}

const division = "SELECT 1/3 FROM t WHERE id = ?"

var hazards = []hazard{
	{name: "a bare placeholder", text: "SELECT ?", earlier: args(1), now: args("abc"), bites: onMySQL},
	{name: "a number and then a string for VARCHAR", text: "SELECT id FROM t WHERE s = ?", earlier: args(0), now: args("abc"), bites: onMySQL},
	{name: "arithmetic", text: "SELECT id + ? FROM t", earlier: args("1.5"), now: args("7"), bites: onMySQL},
	{name: "strings for BIGINT", text: "SELECT id FROM t WHERE big = ?", earlier: args("1e300"), now: args("9007199254740993"), bites: onMySQL},
	{
		name: "strings inserted into BIGINT", text: "INSERT INTO t (id, big) VALUES (?, ?)", then: "SELECT big FROM t WHERE id = 9",
		earlier: args(8, "1e300"), now: args(9, "9007199254740993"), bites: onMySQL,
	},
	{name: "strings for YEAR", text: "UPDATE t SET y = ?", earlier: args("-1"), now: args("0"), then: "SELECT y FROM t", bites: onMySQL},
	{
		name: "a number for DATETIME across FLUSH", text: "SELECT id FROM t WHERE dt > ?", earlier: args(1700000000), now: args(1700000000),
		foreign: []string{"FLUSH TABLES t"}, bites: onMySQL,
	},
	{
		name: "a number for DATETIME across ALTER", text: "SELECT id FROM t WHERE dt > ?", earlier: args(1700000000), now: args(1700000000),
		foreign: []string{"ALTER TABLE t ADD extra INT"}, bites: onMySQL,
	},
	{
		name: "an unsigned column retypes its neighbour", text: "SELECT id FROM t WHERE d = ? AND u <> ?",
		earlier: args(7, 0), now: args(200101, 0), bites: onMySQL,
	},
	{
		name: "USE", setUp: []string{"CREATE SCHEMA $schema_other", "CREATE TABLE $schema_other.t SELECT 1 id, 'other' s"},
		text: "SELECT s FROM t WHERE id = ?", earlier: args(1), now: args(1), own: []string{"USE $schema_other"}, bites: dbtest.All,
	},
	afterSetting("sql_mode", "SELECT 1 || ?", "SET sql_mode = 'PIPES_AS_CONCAT'"),
	afterSetting("sql_mode in a statement that is reused", `SELECT "s" FROM t WHERE id = ?`, "SET sql_mode = 'ANSI_QUOTES'"),
	afterSetting("NAMES", "SELECT 'a' = 'A' FROM t WHERE id = ?", "SET NAMES utf8mb4 COLLATE utf8mb4_bin"),
	afterSetting("div_precision_increment", division, "SET div_precision_increment = 9"),
	afterSetting("group_concat_max_len", "SELECT GROUP_CONCAT(s) FROM t WHERE id >= ?", "SET group_concat_max_len = 4"),
	afterSetting("a setting in CALL", division, "CALL p()", "CREATE PROCEDURE p() SET div_precision_increment = 9"),
	afterSetting("a setting in a multi-statement", "SELECT 'a' = 'A' FROM t WHERE id = ?", "DO 1; SET NAMES utf8mb4 COLLATE utf8mb4_bin"),
	afterSetting("a setting in a stored function", division, "SELECT f()",
		"CREATE FUNCTION f() RETURNS INT NO SQL BEGIN SET div_precision_increment = 9; RETURN 1; END"),
	afterSetting("a setting in a trigger", division, "UPDATE t SET u = 9",
		"CREATE TRIGGER g BEFORE UPDATE ON t FOR EACH ROW SET div_precision_increment = 9"),
	afterSetting("a user variable", "SELECT @v, ?", "SET @v = 5"),
	{
		name: "a narrowed grant", text: "SELECT * FROM x$schema.t WHERE id = ?", earlier: args(1), now: args(1),
		setUp:   []string{"CREATE SCHEMA x$schema", "CREATE TABLE x$schema.t (id INT, s INT)", "GRANT SELECT ON x$schema.t TO $account"},
		foreign: []string{"REVOKE SELECT ON x$schema.t FROM $account", "GRANT SELECT (id) ON x$schema.t TO $account"}, bites: onMySQL,
	},
	{name: "ORDER BY a placeholder", text: "SELECT id, s FROM t ORDER BY ?", earlier: args(2), now: args(1), freshOnMariaDB: true},
	{
		name: "a subquery", text: subquery + " AND id > ?", earlier: args(0), now: args(0),
		setUp: []string{"CREATE TABLE m (id INT PRIMARY KEY)", "INSERT INTO m VALUES (1)"}, foreign: []string{"INSERT INTO m VALUES (2)"}, freshOnMariaDB: true,
	},
	{
		name: "a subquery in a view", text: "SELECT id FROM v WHERE id > ?", earlier: args(0), now: args(0),
		setUp:   []string{"CREATE TABLE m (id INT PRIMARY KEY)", "INSERT INTO m VALUES (1)", "CREATE VIEW v AS " + subquery},
		foreign: []string{"INSERT INTO m VALUES (2)"}, freshOnMariaDB: true,
	},
	{
		name: "an outer join", text: "SELECT a.id, b.id FROM t a LEFT JOIN t b ON b.u = a.id WHERE b.u > ? ORDER BY a.s",
		earlier: args(1), now: args(1), freshOnMariaDB: true,
	},
	{
		name: "a time that rounds past the year 9999", text: "SELECT id FROM t WHERE dt > ? AND u <> ?", earlier: args(date(2020, 1, 1, 0, 0), 0),
		now: args(date(10000, 1, 1, 0, 0).Add(-1), 0), bites: onMySQL,
	},
	{name: "a negative limit", text: "SELECT id FROM t WHERE u > ? LIMIT ?", earlier: args(1, 1), now: args(1, -1), bites: onMySQL},
	{
		name: "a character that the column lacks", text: "SELECT id FROM t WHERE l BETWEEN ? AND ?",
		earlier: args("a", "b"), now: args("a", "日本"),
	},
	{
		name: "a character that the connection lacks", params: []string{"charset=utf8"},
		text: "SELECT id FROM t WHERE s IN (?, ?)", earlier: args("a", "b"), now: args("a", "😀"),
	},
	{
		name: "bytes that are no text on a binary connection", params: []string{"charset=binary"},
		text: "SELECT id FROM t WHERE s = ?", earlier: args("a"), now: args("\xff"), foreign: []string{"FLUSH TABLES t"},
	},
	{
		name: "bytes for a two-byte character set", params: []string{"charset=binary"},
		setUp: []string{"CREATE TABLE m (s VARCHAR(9) CHARSET ucs2)", "INSERT INTO m VALUES ('a'), ('b')"},
		text:  "SELECT COUNT(*) FROM m WHERE s = ?", earlier: args("abc"), now: args("b"), foreign: []string{"FLUSH TABLES m"},
	},
	{
		name:  "a character set that lacks part of ASCII",
		setUp: []string{"CREATE TABLE m (id INT NOT NULL, s VARCHAR(9)) CHARSET swe7", "INSERT INTO m VALUES (1, 'a')"},
		text:  "SELECT id FROM m WHERE s IN (?, ?)", earlier: args("a", "b"), now: args("a", "["),
	},
	{
		name:  "a number converted to such a character set",
		setUp: []string{"CREATE TABLE m (id INT NOT NULL, s VARCHAR(9) CHARSET sjis)", "INSERT INTO m VALUES (1, 'a')"},
		text:  "SELECT IFNULL(s, id) FROM m WHERE id = ?", earlier: args(1), now: args(1),
	},
	{
		name:  "a result that mixes two character sets",
		setUp: []string{"CREATE TABLE m (id INT, s VARCHAR(9) CHARSET utf8mb4, l VARCHAR(9) CHARSET latin1 NOT NULL)"},
		text:  "SELECT COALESCE(s, l) FROM m WHERE id = ?", earlier: args(1), now: args(1),
	},
	nextPartition("the clock reaches the next partition"),
	nextPartition("the clock reaches the next partition under ANSI", "sql_mode='ANSI'"),
	{
		name: "a temporary table hides the real one", text: "SELECT id FROM t WHERE u > ?", earlier: args(1700000000), now: args(1700000000),
		own: []string{"CREATE TEMPORARY TABLE t SELECT id, dt u FROM t"}, bites: onMySQL,
	},
	{
		name: "this process changes a column's type", text: "SELECT id FROM t WHERE u > ?", earlier: args(1700000000), now: args(1700000000),
		own: []string{"ALTER TABLE t RENAME COLUMN u TO dt, RENAME COLUMN dt TO u"}, bites: onMySQL,
	},
	{
		name: "another client changes a column's type", text: "SELECT id FROM t WHERE u > ?", earlier: args(1700000000), now: args(1700000000),
		foreign: []string{"ALTER TABLE t RENAME COLUMN u TO dt, RENAME COLUMN dt TO u"}, settles: true, bites: onMySQL,
	},
}

const subquery = "SELECT id FROM t WHERE id = (SELECT MAX(id) FROM m)"

func (h hazard) run(t *testing.T, s *dbtest.Server, sub subject) (difference string) {
	w := newTwin(t, s, sub, append(h.params, "multiStatements=true")...)
	w.foreign(append(hazardTables[:2:2], h.setUp...)...)
	for range warmUp {
		difference += w.differ(h.text, h.earlier...)
	}
	w.foreign(h.foreign...)
	for _, text := range h.own {
		w.own(text)
	}
	if h.settles {
		time.Sleep(foreignAlterWindow)
	}
	for range 2 {
		difference += w.differ(h.text, h.now...)
	}
	if h.then != "" {
		difference += w.differ(h.then)
	}
	if db, ok := w.sides[1].runner.(*sql.DB); ok && h.freshOnMariaDB && s.Flavour == dbtest.MariaDB && stats(db).StmtHits > 0 {
		difference += "it was reused"
	}
	return difference
}

func TestEachKnownHazardMisleadsANaiveCacheAndNotThePool(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		for _, h := range hazards {
			t.Run(h.name, func(t *testing.T) {
				if difference := h.run(t, s, pooled); difference != "" {
					t.Error(difference)
				}
				if slices.Contains(h.bites, s.Flavour) && h.run(t, s, keyedOnText) == "" {
					t.Error("a cache keyed on the text answers rightly too, so this shows nothing")
				}
			})
		}
	}, dbtest.All...)
}

func TestAnotherClientsEverydayMigrationsChangeNoAnswerEvenAtOnce(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		w := newTwin(t, s, pooled)
		w.foreign(hazardTables...)
		texts := []string{"SELECT * FROM t WHERE u = ?", "SELECT s, MAX(big) FROM t WHERE u < ? GROUP BY s", "UPDATE t SET big = big + ?"}
		if s.Flavour == dbtest.MariaDB {
			texts = append(texts, "REPLACE INTO t (id) VALUES (?) RETURNING *", "DELETE FROM t WHERE id = ? RETURNING *")
		}
		db := w.sides[1].runner.(*sql.DB)
		for _, change := range []string{
			"ADD extra INT FIRST", "RENAME COLUMN extra TO other", "MODIFY other BIGINT UNSIGNED", "DROP other", "ADD INDEX (u)",
			"MODIFY u BIGINT", "MODIFY s TEXT", "MODIFY dt DATETIME(6)", "DROP s", "RENAME TO gone",
		} {
			for _, text := range texts {
				if !strings.HasPrefix(text, "SELECT s") || change != "RENAME TO gone" { // s has been dropped
					untilHit(t, db, db, text, 0)
					exec(t, w.sides[0].runner, text, 0)
				}
			}
			w.foreign("ALTER TABLE t " + change)
			for _, text := range texts {
				if difference := w.differ(text, 2); difference != "" {
					t.Errorf("after %s: %s", change, difference)
				}
			}
		}
	}, dbtest.All...)
}
