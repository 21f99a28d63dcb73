package dbtest

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
)

// Exec runs a statement as the administrator.
func (s *Server) Exec(tb testing.TB, query string, args ...any) {
	tb.Helper()
	if _, err := s.Admin.Exec(query, args...); err != nil {
		tb.Fatalf("%s: %v", query, err)
	}
}

// Int returns the one number that a query gives the administrator.
func (s *Server) Int(tb testing.TB, query string, args ...any) int {
	tb.Helper()
	var n int
	if err := s.Admin.QueryRow(query, args...).Scan(&n); err != nil {
		tb.Fatalf("%s: %v", query, err)
	}
	return n
}

// Status returns a global counter such as Aborted_connects. On a shared server,
// parallel tests move it too.
func (s *Server) Status(tb testing.TB, name string) int {
	tb.Helper()
	var n int
	if err := s.Admin.QueryRow("SHOW GLOBAL STATUS LIKE '"+name+"'").Scan(new(string), &n); err != nil {
		tb.Fatalf("status %s: %v", name, err)
	}
	return n
}

// Connects returns how often the account has logged in since the server started.
func (s *Server) Connects(tb testing.TB) int {
	tb.Helper()
	table := "performance_schema.users"
	if s.Flavour == MariaDB {
		table = "information_schema.user_statistics"
	}
	return s.Int(tb, "SELECT COALESCE(MAX(total_connections), 0) FROM "+table+" WHERE user = '"+s.User+"'")
}

// Sessions returns how many sessions the account has. A session lingers for a moment
// after its client closes it, so wait for a lower count with [Eventually].
func (s *Server) Sessions(tb testing.TB) int {
	tb.Helper()
	return len(s.SessionIDs(tb))
}

// SessionIDs returns the connection ids of the account's sessions, in rising order.
func (s *Server) SessionIDs(tb testing.TB) []int64 {
	tb.Helper()
	rows, err := s.Admin.Query("SELECT id FROM information_schema.processlist WHERE user = '" + s.User + "' ORDER BY id")
	must(tb, err)
	defer rows.Close()
	var ids []int64
	for rows.Next() {
		var id int64
		must(tb, rows.Scan(&id))
		ids = append(ids, id)
	}
	must(tb, rows.Err())
	return ids
}

// KillSessions tells the server to end every session of the account.
func (s *Server) KillSessions(tb testing.TB) {
	tb.Helper()
	alreadyGone := &mysql.MySQLError{Number: 1094}
	for _, id := range s.SessionIDs(tb) {
		if _, err := s.Admin.Exec(fmt.Sprint("KILL ", id)); !errors.Is(err, alreadyGone) {
			must(tb, err)
		}
	}
}

// Eventually waits for cond, and fails the test if it is still false after 30 seconds.
func Eventually(tb testing.TB, what string, cond func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(30 * time.Second); !cond(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatal("gave up waiting:", what)
		}
	}
}
