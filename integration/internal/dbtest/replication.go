package dbtest

import (
	"fmt"
	"net"
	"testing"
)

// Replicated starts a primary and a read-only replica of it, both dedicated and with the
// same account and schema.
func Replicated(tb testing.TB, f Flavour, flags ...string) (primary, replica *Server) {
	tb.Helper()
	flags = append([]string{"--log-bin=binlog", "--relay-log=relay"}, flags...)
	primary = Dedicated(tb, f, flags...)
	replica = primary.Twin(tb, append(flags, "--read-only")...)

	change := "CHANGE REPLICATION SOURCE TO GET_SOURCE_PUBLIC_KEY=1, SOURCE_HOST='%s', SOURCE_PORT=%s, " +
		"SOURCE_USER='%s', SOURCE_PASSWORD='%s', SOURCE_LOG_FILE='%s', SOURCE_LOG_POS=%d"
	if f == MariaDB {
		change = "CHANGE MASTER TO MASTER_HOST='%s', MASTER_PORT=%s, " +
			"MASTER_USER='%s', MASTER_PASSWORD='%s', MASTER_LOG_FILE='%s', MASTER_LOG_POS=%d"
	}
	host, port, err := net.SplitHostPort(primary.peerAddr)
	must(tb, err)
	file, offset := primary.logPosition(tb)
	replica.Exec(tb, fmt.Sprintf(change, host, port, adminUser, adminPassword, file, offset))
	replica.Exec(tb, "START REPLICA")
	return primary, replica
}

// CatchUp waits until the replica s has applied all that primary has committed.
func (s *Server) CatchUp(tb testing.TB, primary *Server) {
	tb.Helper()
	wait := "SOURCE_POS_WAIT"
	if s.Flavour == MariaDB {
		wait = "MASTER_POS_WAIT"
	}
	file, offset := primary.logPosition(tb)
	if s.Int(tb, "SELECT COALESCE("+wait+"(?, ?, 60), -1)", file, offset) < 0 {
		tb.Fatalf("the replica did not reach %s:%d", file, offset)
	}
}

func (s *Server) logPosition(tb testing.TB) (file string, offset int64) {
	tb.Helper()
	query, columns := "SHOW BINARY LOG STATUS", []any{&file, &offset, new(any), new(any), new(any)}
	if s.Flavour == MariaDB {
		query, columns = "SHOW MASTER STATUS", columns[:4]
	}
	must(tb, s.Admin.QueryRow(query).Scan(columns...))
	return file, offset
}
