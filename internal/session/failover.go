package session

import (
	"database/sql/driver"
	"errors"
	"strings"
	"sync/atomic"
	"time"
)

// redialPeriod is the least time between two drains for a read-only server.
// While the address still leads to the old writer, each one redials the pool.
const redialPeriod = 250 * time.Millisecond

type failover struct {
	// sawWriter is the pool's memory, not a connection's: those dialed between a
	// demotion and the move of the address are born read-only, and must go too.
	sawWriter atomic.Bool
	drains    throttle
}

// Misplaced reports whether err, from a call on s, means that the pool should
// replace its connections, because they lead to a server that no longer writes.
// first says that the call was the first of its lease.
func (s *Session) Misplaced(err error, first bool) bool {
	f := &s.group.failover
	misplaced := readOnlyServer(err) && f.sawWriter.Load()
	if errors.Is(err, driver.ErrBadConn) {
		// rejectReadOnly reports a read-only server this way, and counts on
		// database/sql's last try to dial anew, whatever sits idle.
		misplaced = (first || s.group.RejectReadOnly) && !s.readOnlyTx
	}
	// Once for each session, or a sql.Conn that stays on the old writer would use
	// up the drains that newer connections need.
	if !misplaced || s.server.misplaced || !f.drains.allow(redialPeriod) {
		return false
	}
	s.server.misplaced = true
	return true
}

func readOnlyServer(err error) bool {
	e := ServerError(err)
	if e == nil {
		return false
	}
	if e.Number == errOptionPrevents {
		// Other options give this error too. Each language names the option alike.
		return strings.Contains(e.Message, "read-only") || strings.Contains(e.Message, "read_only")
	}
	return e.Number == errReadOnlyMode || e.Number == errInnoDBReadOnly
}
