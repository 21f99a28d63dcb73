package batch_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql/batch"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

const auditTrigger = "CREATE TRIGGER audit AFTER INSERT ON t FOR EACH ROW INSERT INTO log VALUES (NEW.id, NEW.v)"

func TestNewRefusesATableOnWhichABatchWouldDiffer(t *testing.T) {
	each(t, func(t *testing.T, s *dbtest.Server, driver string) {
		s.Exec(t, createPairs)
		s.Exec(t, "CREATE TABLE log (id INT, v INT) ENGINE=MyISAM")
		s.Exec(t, "CREATE VIEW seen AS SELECT * FROM log")
		s.Exec(t, auditTrigger)
		causes := map[string]string{"log": "MyISAM", "seen": "VIEW", "t": "trigger", "scratch": "", "missing": "1146"}
		if s.Flavour == dbtest.MariaDB {
			s.Exec(t, "CREATE TABLE aria (id INT, v INT) ENGINE=Aria TRANSACTIONAL=1")
			s.Exec(t, "CREATE TABLE history (id INT, v INT) WITH SYSTEM VERSIONING")
			s.Exec(t, "CREATE TABLE checked (id INT, v INT, CHECK (v > id))")
			s.Exec(t, "CREATE TABLE documents (id INT, v JSON)")
			causes["aria"], causes["history"], causes["checked"], causes["documents"] = "Aria", "VERSIONED", "CHECK", "JSON"
		}
		db := s.Open(t, driver)
		if _, err := db.Exec("CREATE TEMPORARY TABLE scratch (id INT, v INT)"); err != nil {
			t.Fatal(err)
		}
		for table, cause := range causes {
			_, err := batch.New(db, "INSERT IGNORE INTO "+table+" VALUES (?, ?)")
			if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), table) {
				t.Errorf("%s: got %v, want an error about %q", table, err, cause)
			}
		}
	})
}

func TestNewRefusesASessionOnWhichABatchWouldDifferAndItsAdviceWorks(t *testing.T) {
	each(t, func(t *testing.T, s *dbtest.Server, driver string) {
		s.Exec(t, createPairs)
		params := []string{"sql_mode=''", "autocommit=0", "completion_type=1"}
		if s.Flavour == dbtest.MariaDB {
			params = append(params, "unique_checks=0&foreign_key_checks=0")
		}
		for _, param := range params {
			_, err := batch.New(s.Open(t, driver, param), insertPair)
			if name, _, _ := strings.Cut(param, "="); err == nil || !strings.Contains(err.Error(), name) {
				t.Fatalf("%s: got %v", param, err)
			}
			_, advice, _ := strings.Cut(err.Error(), "add ")
			newWriter(t, s.Open(t, driver, strings.Fields(advice)[0]), insertPair)
		}
	})
}

func TestAnAccountThatMayOnlyInsertCanWrite(t *testing.T) {
	each(t, func(t *testing.T, s *dbtest.Server, driver string) {
		s.Exec(t, createPairs)
		s.Exec(t, "REVOKE ALL PRIVILEGES, GRANT OPTION FROM "+s.Account())
		s.Exec(t, "GRANT INSERT ON t TO "+s.Account())
		rows := pairs(50)
		rows[9][1] = nil
		wantOnlyFailure(t, s, newRig(t, driver, s.DSN(), insertPair).together(t, rows), 9, 1048)
	})
}

func TestNewAcceptsOtherQuotingModes(t *testing.T) {
	each(t, func(t *testing.T, s *dbtest.Server, driver string) {
		s.Exec(t, createPairs)
		r := newRig(t, driver, s.DSN("sql_mode='ANSI,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES'"), `INSERT INTO "t" VALUES (?, ?)`)
		wantSuccess(t, r.together(t, pairs(50)))
		wantCount(t, s, "t", 50)
	})
}

func TestASessionThatStopsBeingStrictStillRefusesNull(t *testing.T) {
	each(t, func(t *testing.T, s *dbtest.Server, driver string) {
		s.Exec(t, createPairs)
		r, rows := newRig(t, driver, s.DSN(), insertPair), pairs(100)
		if _, err := r.db.Exec("SET sql_mode = ''"); err != nil {
			t.Fatal(err)
		}
		rows[30][1] = nil
		wantOnlyFailure(t, s, r.together(t, rows), 30, 1048)
	})
}

func TestABadRowUndoesNoOtherInASessionSetUpForBulkLoads(t *testing.T) {
	each(t, func(t *testing.T, s *dbtest.Server, driver string) {
		s.Exec(t, createPairs)
		r, rows := newRig(t, driver, s.DSN(), insertPair), pairs(100)
		wantSuccess(t, r.together(t, rows)) // a Writer's first batch takes a savepoint, which hides the fault
		s.Exec(t, "TRUNCATE t")
		if _, err := r.db.Exec("SET unique_checks = 0, foreign_key_checks = 0"); err != nil {
			t.Fatal(err)
		}
		rows[70][1] = nil
		wantOnlyFailure(t, s, r.together(t, rows), 70, 1048)
	})
}

func TestATriggerThatTheAccountCannotSeeStillRunsOnceForEachRow(t *testing.T) {
	each(t, func(t *testing.T, s *dbtest.Server, driver string) {
		s.Exec(t, createPairs)
		s.Exec(t, "CREATE TABLE log (id INT, v INT) ENGINE=MyISAM")
		s.Exec(t, "REVOKE ALL PRIVILEGES, GRANT OPTION FROM "+s.Account())
		s.Exec(t, "GRANT INSERT ON t TO "+s.Account())
		r, rows := newRig(t, driver, s.DSN(), insertPair), pairs(100)
		s.Exec(t, auditTrigger) // after New, since MariaDB may list it to any account
		rows[30][1] = nil
		wantOnlyFailure(t, s, r.together(t, rows), 30, 1048)
		wantCount(t, s, "log", 99)
	})
}

func TestWritesThatStopBeingUndoableAreNotRepeated(t *testing.T) {
	for name, change := range map[string]string{"log": auditTrigger, "t": "ALTER TABLE t ENGINE=MyISAM"} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, s *dbtest.Server, driver string) {
				s.Exec(t, "CREATE TABLE t (id INT, v INT NOT NULL)")
				s.Exec(t, "CREATE TABLE log (id INT, v INT) ENGINE=MyISAM")
				r, rows := newRig(t, driver, s.DSN("sql_mode=TRADITIONAL"), insertPair), pairs(100)
				wantSuccess(t, r.together(t, rows))
				s.Exec(t, "DELETE FROM t")
				s.Exec(t, change)
				rows[30][1] = nil
				for _, err := range r.together(t, rows) {
					if err != nil && !errors.Is(err, batch.ErrUnknown) && !errors.Is(err, &mysql.MySQLError{Number: 1048}) {
						t.Error(err)
					}
				}
				wantCount(t, s, "(SELECT id FROM "+name+" GROUP BY id HAVING COUNT(*) > 1) doubled", 0)

				s.Exec(t, "DELETE FROM t")
				s.Exec(t, "DELETE FROM log")
				wantOnlyFailure(t, s, r.together(t, rows), 30, 1048)
				wantCount(t, s, name, 99)
			})
		})
	}
}
