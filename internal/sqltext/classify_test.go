package sqltext

import (
	"strings"
	"testing"
)

func TestClassifyTellsWhatATextMayDo(t *testing.T) {
	const ddl = ChangesSession | ChangesSchema
	for want, texts := range map[Effect][]string{
		0: {
			"", "select 1;", "/* SET */ (SELECT a FROM t) UNION (SELECT 'USE x; @v')",
			"SELECT count(*), NOW(), @@version FROM t USE INDEX (i) WHERE a IN (?) AND (b OR c) FOR UPDATE",
			"INSERT INTO `db`.`t` (`a`) VALUES (?),(?) ON DUPLICATE KEY UPDATE a = VALUES(a)",
			"INSERT INTO t VALUES (?) AS new (x) ON DUPLICATE KEY UPDATE a = x",
			"REPLACE t(a) VALUE (1)", "UPDATE t SET a = 1", "DELETE FROM t", "WITH c AS (SELECT 1) SELECT * FROM c",
			"SHOW TABLES", "EXPLAIN SELECT 1", "SAVEPOINT a", "ROLLBACK TO a", "RELEASE SAVEPOINT a",
			`INSERT INTO t VALUES ('it\'s')`, "SELECT /*+ SET_VAR(a=1) */ SLEEP(1)",
		},
		HoldsState: {
			"SELECT @v", "SELECT 1 INTO @v", "SELECT get_lock('a', 1)", "SELECT LAST_INSERT_ID()",
			"DO ROW_COUNT()", "SHOW WARNINGS", "show count(*) errors", "SELECT @@session.warning_count",
		},
		HoldsState | CountsRows: {"SELECT SQL_CALC_FOUND_ROWS a FROM t", "SELECT found_rows()"},
		ChangesSession:          {"SELECT 1; SELECT 2", "ANALYZE TABLE t", "DROP TEMPORARY TABLE t"},
		opaque: {
			"USE a", "set names utf8", "CALL p()", "LOCK TABLES t READ", "PREPARE s FROM 'x'", "NONSENSE",
			"CREATE TEMPORARY TABLE t (a INT)", "CREATE OR REPLACE TEMPORARY TABLE t (a INT)",
			"SELECT f(1)", "SELECT db.now()", "SELECT `f` /**/ (1)", "INSERT INTO t SET a = f(1)",
			"INSERT INTO t SELECT f(1)", "INSERT INTO t (a) VALUES (f(1))", "SELECT 1; USE a", "SELECT 1 /*! , f() */",
			`SELECT 'a\'; USE b -- '`, "START REPLICA", "USE a; SELECT '",
		},
		ddl: {
			"CREATE TABLE t (a VARCHAR(9), KEY k (a))", "ALTER TABLE t ADD b INT", "DROP VIEW v", "TRUNCATE t",
			"RENAME TABLE a TO b", "GRANT SELECT ON *.* TO a@b",
		},
		ddl | HoldsState: {
			"/*!50001 DROP VIEW v */", "EXECUTE s", "CREATE TABLE t AS SELECT f()", "BEGIN NOT ATOMIC END",
			"SET STATEMENT a=1 FOR ALTER TABLE t FORCE",
		},
		Begins:                         {"BEGIN", "begin work;", "START TRANSACTION READ ONLY", "COMMIT AND CHAIN", "XA START 'a'"},
		Ends:                           {"COMMIT", "ROLLBACK WORK", "COMMIT AND NO CHAIN", "XA COMMIT 'a'"},
		ChangesSession | Begins:        {"COMMIT; BEGIN"},
		ChangesSession | Begins | Ends: {"BEGIN; DELETE FROM t; COMMIT"},
	} {
		for _, text := range texts {
			if got := Classify(text); got != want {
				t.Errorf("Classify(%q) = %05b, want %05b", text, got, want)
			}
		}
	}
}

func TestClassifyDoesNotAllocate(t *testing.T) {
	text := "insert into t (a, b) values " + strings.Repeat(`(now(), 'it\'s'),`, 1000) + "(1, 2)"
	if n := testing.AllocsPerRun(3, func() { Classify(text) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkClassify(b *testing.B) {
	for name, text := range map[string]string{
		"point": "SELECT id, name, email FROM users WHERE id = ? AND deleted_at IS NULL",
		"1MB":   "INSERT INTO t (a, b) VALUES " + strings.Repeat("(12345, 'some text'),", 50_000) + "(1, '')",
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Classify(text)
			}
		})
	}
}
