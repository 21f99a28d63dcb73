package batch

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/go-sql-driver/mysql"
)

// This file tells what an error says about the rows that were sent. An error
// that it does not know costs speed and nothing else.

const warnIncompleteRollback = 1196

func unknown(cause error) error { return fmt.Errorf("%w: %w", ErrUnknown, cause) }

// serverError returns the number and SQLSTATE class of err, or zeros if it is not
// the server's.
func serverError(err error) (number uint16, class string) {
	e, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return 0, ""
	}
	return e.Number, string(e.SQLState[:2])
}

func isDeadlock(err error) bool {
	number, _ := serverError(err)
	return number == 1213
}

func isLockTimeout(err error) bool {
	number, _ := serverError(err)
	return number == 1205
}

// isAboutRow reports whether some row's values caused err, and it undid its
// statement and nothing more.
func isAboutRow(err error) bool {
	switch number, class := serverError(err); number {
	case 0:
		return errors.Is(err, mysql.ErrPktTooLarge) // the driver's limit, which only this reveals
	case 1265, // data truncated
		1366,       // incorrect value
		1411,       // incorrect value for a function
		1526,       // no partition for the value
		1644,       // a trigger's SIGNAL
		3819,       // a CHECK constraint
		3854, 3988: // not in the character set
		return true
	default:
		return class == "22" || class == "23" // bad data, or a constraint
	}
}

// isAboutStatement reports whether any row would get err, which holds no value.
func isAboutStatement(err error) bool {
	switch number, _ := serverError(err); number {
	case 1046, 1049, 1054, 1136, 1146, // the schema, table or columns are not as they were
		1044, 1142, 1143, // not granted
		1290, 1792, 1836, 1874: // read-only
		return true
	}
	return false
}

// mayHaveCommitted reports whether a statement that commits by itself may have
// done so in spite of err.
func mayHaveCommitted(ctx context.Context, conn *sql.Conn, err error) bool {
	switch number, class := serverError(err); number {
	case 0:
		// The driver gives up a connection that fails while a statement is on its
		// way. If this one lives, the driver refused to send.
		return !errors.Is(err, driver.ErrBadConn) && conn.PingContext(ctx) != nil
	case 1153: // too large to be read
		return false
	case 1180: // failed during the commit
		return true
	default:
		return class == "08" || class == "70" // shut down or killed, at any point
	}
}
