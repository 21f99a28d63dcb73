package reuse_test

import (
	"bytes"
	"database/sql"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

const pointRead = "SELECT name FROM items WHERE id = ?"

func createItems(t *testing.T, s *dbtest.Server) {
	s.Exec(t, "CREATE TABLE items (id INT PRIMARY KEY AUTO_INCREMENT, name VARCHAR(20), n BIGINT, price DECIMAL(9,2), at DATETIME(3), doc JSON)")
	s.Exec(t, "INSERT INTO items (name, n) VALUES ('one', 0), ('two', 0), ('three', 0)")
}

// eachWithItems runs test on each server, with a table of three items.
func eachWithItems(t *testing.T, test func(t *testing.T, s *dbtest.Server)) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		createItems(t, s)
		test(t, s)
	})
}

func TestWhatOrdinaryAppsSendIsReused(t *testing.T) {
	eachWithItems(t, func(t *testing.T, s *dbtest.Server) {
		db, now := open(t, s), time.Now()
		calls := map[string][]any{
			pointRead: {1},
			"-- name: Find\nSELECT * FROM `items` WHERE `items`.`name` = ? AND `items`.`at` IS NULL ORDER BY `items`.`id` LIMIT ?": {"one", 1},
			"SELECT count(*) FROM items WHERE id IN (?,?) OR at BETWEEN ? AND ? OR name LIKE ?":                                    {1, 2, now, now, "o%"},
			"SELECT a.id FROM items a JOIN " + s.Schema + ".items AS b ON b.id = a.id WHERE b.price > ? FOR UPDATE":                {1.5},
			"INSERT INTO items (name, price, at, doc) VALUES (?, ?, ?, ?), (?, ?, ?, ?)":                                           {"é", "19.90", now, "{}", nil, 2, nil, []byte(nil)},
			"INSERT INTO items (id, n) VALUES (?, ?) ON DUPLICATE KEY UPDATE n = VALUES(n), name = ?":                              {1, true, "one"},
			"UPDATE items SET n = n + ?, at = NOW() WHERE id = ?":                                                                  {-1, uint64(2)},
			"DELETE FROM items WHERE id > ? LIMIT ?":                                                                               {3, 10},
		}
		if s.Flavour == dbtest.MariaDB {
			calls["INSERT INTO items (name) VALUES (?) RETURNING id"] = args("new")
		} else {
			calls["SELECT b.id FROM items a LEFT JOIN items b ON b.id = a.n WHERE a.id = ?"] = args(1)
		}
		for text, values := range calls {
			untilHit(t, db, db, text, values...)
		}
	})
}

func TestStatsCountWhatTheServerSees(t *testing.T) {
	eachWithItems(t, func(t *testing.T, s *dbtest.Server) {
		db := open(t, s)
		for i := range 100 {
			exec(t, db, pointRead, i)
			exec(t, db, "SELECT ?", i)
		}
		got := stats(db)
		if got.StmtHits == 0 || got.StmtRuledOut != 99 || got.StmtHits+got.StmtMisses+got.StmtRuledOut != 200 {
			t.Errorf("%d hits, %d misses, %d ruled out", got.StmtHits, got.StmtMisses, got.StmtRuledOut)
		}
		prepared, closed := counter(t, db, "Com_stmt_prepare")-counter(t, db, "Com_stmt_reprepare"), counter(t, db, "Com_stmt_close")
		if int64(prepared) != 200-got.StmtHits || prepared-closed != 1 {
			t.Errorf("%d hits, but the server prepared %d and closed %d", got.StmtHits, prepared, closed)
		}
	})
}

func TestAnAppThatOnlyWritesInTransactionsGetsReuse(t *testing.T) {
	eachWithItems(t, func(t *testing.T, s *dbtest.Server) {
		db := open(t, s)
		dbtest.Eventually(t, "a hit", func() bool {
			for range warmUp {
				tx := must(db.Begin())
				exec(t, tx, "INSERT INTO items (name) VALUES (?)", "new")
				must(0, tx.Commit())
			}
			return stats(db).StmtHits > 0
		})
	})
}

func TestReuseResumesAfterTheSessionChanges(t *testing.T) {
	eachWithItems(t, func(t *testing.T, s *dbtest.Server) {
		s.Exec(t, "CREATE SCHEMA "+s.Schema+"_other")
		s.Exec(t, "CREATE TABLE "+s.Schema+"_other.items SELECT 1 id, 'other' name")
		db := open(t, s)
		for _, change := range []string{"SET time_zone = '+01:00'", "TRUNCATE items", "USE " + s.Schema + "_other"} {
			untilHit(t, db, db, pointRead, 1)
			exec(t, db, change)
		}
		untilHit(t, db, db, pointRead, 1)
		if got := value(t, db, pointRead, 1); got != "other" {
			t.Errorf("read %q", got)
		}
	})
}

// Each script runs until its statement has been looked up, counted and kept.
func TestThePoolsOwnQueriesLeaveNoTrace(t *testing.T) {
	const write = "UPDATE items SET n = ? WHERE id = 1"
	for name, script := range map[string][]string{
		"ROW_COUNT":    {write, "SELECT ROW_COUNT()"},
		"warnings":     {"UPDATE IGNORE items SET n = ?, name = 'more than twenty characters' WHERE id = 2", "SHOW WARNINGS"},
		"FOUND_ROWS":   {"SELECT SQL_CALC_FOUND_ROWS id FROM items LIMIT 1", write, "SELECT FOUND_ROWS()", pointRead},
		"a snapshot":   {"BEGIN", write, "foreign", "SELECT COUNT(*) FROM items", "COMMIT"},
		"autocommit=0": {write, "foreign", "SELECT COUNT(*) FROM items", "ROLLBACK"},
	} {
		t.Run(name, func(t *testing.T) {
			dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
				var params []string
				if strings.Contains(name, "=") {
					params = append(params, name)
				}
				w := newTwin(t, s, pooled, params...)
				createItems(t, w.sides[0].Server)
				createItems(t, w.sides[1].Server)
				db := w.sides[1].runner.(*sql.DB)
				for i := 0; i < warmUp || stats(db).StmtHits == 0; i++ {
					if i == 100*warmUp {
						t.Fatal("no hit")
					}
					for _, text := range script {
						var values []any
						if strings.Contains(text, "?") {
							values = args(i)
						}
						if text == "foreign" {
							w.foreign("INSERT INTO items (n) VALUES (0)")
						} else if difference := w.differ(text, values...); difference != "" {
							t.Fatal(difference)
						}
					}
				}
			})
		})
	}
}

func TestCountingTheServersStatementsLeavesNoTraceForALongLivedStmt(t *testing.T) {
	eachWithItems(t, func(t *testing.T, s *dbtest.Server) {
		db := open(t, s)
		exec(t, db, "UPDATE items SET n = 1")
		var changed int
		if must(0, must(db.Prepare("SELECT ROW_COUNT()")).QueryRow().Scan(&changed)); changed != 3 {
			t.Errorf("ROW_COUNT() is %d", changed)
		}

		write := must(db.Prepare("UPDATE items SET n = ?"))
		exec(t, db, "SET TRANSACTION READ ONLY")
		if _, err := write.Exec(2); errorNumber(err) != 1792 {
			t.Errorf("a write after SET TRANSACTION READ ONLY gave %v", err)
		}
		if counted := counter(t, db, "Com_show_status") - 1; counted != 1 {
			t.Errorf("the pool counted %d times", counted)
		}
	})
}

func TestAnAccountThatCannotLookUpColumnsJustGetsNoReuse(t *testing.T) {
	eachWithItems(t, func(t *testing.T, s *dbtest.Server) {
		guest := s.NewAccount(t)
		s.Exec(t, "GRANT SELECT (id, name) ON items TO "+guest.Account())
		db := open(t, guest)
		for range 2 * warmUp {
			if got := value(t, db, "SELECT name FROM "+s.Schema+".items WHERE id = ?", 2); got != "two" {
				t.Fatalf("read %q", got)
			}
		}
		if got, asked := stats(db), counter(t, db, "Com_show_create_table"); got.StmtHits != 0 || asked > 1 {
			t.Errorf("%d hits and %d look-ups", got.StmtHits, asked)
		}
	})
}

func TestBadArgumentsGetTheStockErrors(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		w := newTwin(t, s, pooled)
		createItems(t, w.sides[0].Server)
		createItems(t, w.sides[1].Server)
		db := w.sides[1].runner.(*sql.DB)
		untilHit(t, db, db, pointRead, 1)
		for _, text := range []string{pointRead, "SELECT nonsense ? ?", "DELETE FROM items WHERE id = ? AND n = ? AND n = ?"} {
			for _, values := range [][]any{{sql.Named("id", 1)}, {1, sql.Named("id", 1)}, {1, 2}, {struct{}{}}} {
				for range 6 {
					if difference := w.differ(text, values...); difference != "" {
						t.Fatal(difference)
					}
				}
			}
		}
	})
}

func TestTheDebugLogSaysOnceWhyATextIsNotReused(t *testing.T) {
	eachWithItems(t, func(t *testing.T, s *dbtest.Server) {
		var log bytes.Buffer
		logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		db := sql.OpenDB(must(pooledmysql.NewConnector(s.Config(), pooledmysql.WithLogger(logger), pooledmysql.WithMax(1))))
		defer db.Close()
		s.Exec(t, "CREATE VIEW v AS SELECT * FROM items")
		for why, text := range map[string]string{
			"does not meet a column":  "SELECT id FROM items WHERE name <> 'secret' AND LOWER(name) = ?",
			"argument 1 does not fit": pointRead,
			"uses a view":             "SELECT id FROM v WHERE name = ?",
			"longer than 16 KiB":      pointRead + strings.Repeat(" ", 1<<14),
		} {
			dbtest.Eventually(t, why, func() bool {
				for range warmUp {
					exec(t, db, text, "secret")
				}
				return strings.Contains(log.String(), why)
			})
		}
		if strings.Count(log.String(), "\n") != 4 || strings.Contains(log.String(), "secret") {
			t.Errorf("the log holds:\n%s", &log)
		}
	})
}

func TestASequentialProgramKeepsItsSettingAmongIdleConnections(t *testing.T) {
	eachWithItems(t, func(t *testing.T, s *dbtest.Server) {
		s.Exec(t, "CREATE TABLE parts (item INT, FOREIGN KEY (item) REFERENCES items (id))")
		for _, waits := range []bool{false, true} { // while the minimum opens, and after
			db := s.Open(t, "pooledmysql", "poolMin=5")
			if waits {
				must(0, must(pooledmysql.PoolOf(db)).Ready(t.Context()))
			}
			exec(t, db, "SET FOREIGN_KEY_CHECKS = 0")
			for range 5 {
				exec(t, db, "TRUNCATE items")
			}
		}
	})
}
