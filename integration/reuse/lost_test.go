package reuse_test

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

// A forgetful connection makes its next few executions fail. Each names a
// statement that the server does not have, so nothing runs and the answer is
// error 1243, which it can turn into another.
type forgetful struct {
	number          uint16
	failures, runs  atomic.Int32
	awaitingRefusal atomic.Bool
}

type forgetfulConn struct {
	net.Conn
	*forgetful
}

func (c forgetfulConn) Write(packet []byte) (int, error) {
	const comStmtExecute = 0x17
	if len(packet) > 9 && packet[3] == 0 && packet[4] == comStmtExecute {
		if c.runs.Add(1); c.failures.Add(-1) >= 0 {
			binary.LittleEndian.PutUint32(packet[5:], 1<<30)
			c.awaitingRefusal.Store(true)
		}
	}
	return c.Conn.Write(packet)
}

func (c forgetfulConn) Read(packet []byte) (int, error) {
	n, err := c.Conn.Read(packet)
	if c.awaitingRefusal.Swap(false) && n > 6 {
		binary.LittleEndian.PutUint16(packet[5:], c.number)
	}
	return n, err
}

func (f *forgetful) open(t *testing.T, s *dbtest.Server) *sql.DB {
	cfg := s.Config()
	cfg.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		return forgetfulConn{conn, f}, err
	}
	db := sql.OpenDB(must(pooledmysql.NewConnector(cfg, pooledmysql.WithMax(1))))
	t.Cleanup(func() { db.Close() })
	return db
}

func errorNumber(err error) uint16 {
	if e, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return e.Number
	}
	return 0
}

func TestALostStatementIsRetriedOnceAndWritesOnce(t *testing.T) {
	const write = "UPDATE items SET n = n + ? WHERE id = 1"
	type writer func(args ...any) (sql.Result, error)
	ways := map[string]func(t *testing.T, db *sql.DB) (writer, runner){
		"reused": func(t *testing.T, db *sql.DB) (writer, runner) {
			untilHit(t, db, db, write, 0)
			return func(args ...any) (sql.Result, error) { return db.Exec(write, args...) }, db
		},
		"long-lived": func(_ *testing.T, db *sql.DB) (writer, runner) { return must(db.Prepare(write)).Exec, db },
		"of a transaction": func(t *testing.T, db *sql.DB) (writer, runner) {
			tx := must(db.Begin())
			t.Cleanup(func() { tx.Rollback() })
			return must(tx.Prepare(write)).Exec, tx
		},
	}
	eachWithItems(t, func(t *testing.T, s *dbtest.Server) {
		for name, way := range ways {
			for _, number := range []uint16{1243, 1615} {
				t.Run(fmt.Sprint(name, " ", number), func(t *testing.T) {
					s.Exec(t, "UPDATE items SET n = 0")
					f := &forgetful{number: number}
					run, session := way(t, f.open(t, s))

					f.failures.Store(1)
					must(run(1))
					f.runs.Store(0)
					f.failures.Store(100)
					if _, err := run(10); errorNumber(err) != number || f.runs.Load() != 2 {
						t.Errorf("a lasting failure gave %v after %d runs", err, f.runs.Load())
					}
					f.failures.Store(0)
					must(run(100))
					if n := value(t, session, "SELECT n FROM items WHERE id = 1"); n != "101" {
						t.Errorf("n is %s, want 101", n)
					}
					if open := prepares(t, session) - counter(t, session, "Com_stmt_close"); open > 1 {
						t.Errorf("%d statements are left open", open)
					}
				})
			}
		}
	})
}

func TestAnErrorFromStoredCodeIsNeverRetried(t *testing.T) {
	eachWithItems(t, func(t *testing.T, s *dbtest.Server) {
		s.Exec(t, "CREATE TABLE log (i INT) ENGINE=MyISAM") // which no failure rolls back
		s.Exec(t, "CREATE PROCEDURE p(i INT) BEGIN INSERT INTO log VALUES (i); EXECUTE missing; END")
		s.Exec(t, `CREATE FUNCTION f(i INT) RETURNS INT DETERMINISTIC BEGIN
			INSERT INTO log VALUES (i); SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1615; RETURN 1; END`)
		s.Exec(t, `CREATE TRIGGER g BEFORE INSERT ON items FOR EACH ROW BEGIN
			INSERT INTO log VALUES (NEW.n); SIGNAL SQLSTATE '45000' SET MYSQL_ERRNO = 1615; END`)
		db := open(t, s)
		for text, number := range map[string]uint16{"CALL p(?)": 1243, "SELECT f(?)": 1615, "INSERT INTO items (n) VALUES (?)": 1615} {
			s.Exec(t, "DELETE FROM log")
			_, direct := db.Exec(text, 1)
			_, prepared := must(db.Prepare(text)).Exec(1)
			if n := s.Int(t, "SELECT COUNT(*) FROM log"); errorNumber(direct) != number || errorNumber(prepared) != number || n != 2 {
				t.Errorf("%s: two calls wrote %d rows, and gave %v and %v", text, n, direct, prepared)
			}
		}
	})
}
