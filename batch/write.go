package batch

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"
)

// This file sends a batch. Several rows always go in a transaction, so that
// whatever fails before COMMIT is known to have written nothing.

// maxRetries bounds how often a row is tried again. It is alone after four.
const maxRetries = 10

// A retry says how the rows of a batch that wrote nothing are tried again.
type retry uint8

const (
	never     retry = iota
	inSmaller       // the cause may be one of the rows, or their number
	oneByOne        // one of the rows waits for a lock, and each smaller batch would wait anew
)

func (r retry) maxBatch(failed int) int {
	if r == oneByOne {
		return 1
	}
	return max(failed/8, 1)
}

// write sends b. An error is that of every row; without one, each has its own.
func (w *Writer) write(conn *sql.Conn, b *batch) (retry, error) {
	if len(b.rows) == 1 {
		return w.writeAlone(b.ctx, conn, b.rows[0])
	}
	err := w.insertAll(b.ctx, conn, b.rows)
	if err == nil {
		return commit(b.commitCtx, conn)
	}
	rollBack(b.ctx, conn)
	switch {
	case errors.Is(err, errLeftBehind):
		w.unbatchable.Store(true)
		return never, unknown(err)
	case isAboutStatement(err):
		return never, err
	case isLockTimeout(err) || b.ctx.Err() != nil:
		return oneByOne, err
	}
	return inSmaller, err
}

// writeAlone sends one row as a plain Exec would.
func (w *Writer) writeAlone(ctx context.Context, conn *sql.Conn, r *row) (retry, error) {
	_, err := conn.ExecContext(ctx, w.statements.text(1), r.values...)
	switch {
	case err == nil:
		return never, nil
	case (isDeadlock(err) || errors.Is(err, driver.ErrBadConn)) && r.retries < maxRetries:
		return oneByOne, err
	case mayHaveCommitted(ctx, conn, err):
		return never, unknown(err)
	}
	return never, err
}

// insertAll begins a transaction and inserts rows. A row that is refused, or whose
// context ends before its turn, gets its error and does not stop the others.
func (w *Writer) insertAll(ctx context.Context, conn *sql.Conn, rows []*row) error {
	// This is no sql.Tx, because no context can end the Commit of one.
	if _, err := conn.ExecContext(ctx, "START TRANSACTION"); err != nil {
		return err
	}
	var strict bool // New saw only one session, and only then
	if err := conn.QueryRowContext(ctx, "SELECT "+isStrict).Scan(&strict); err != nil {
		return err
	}
	tx := transaction{conn: conn, statements: w.statements}
	rows = slices.Clone(rows)
	slices.SortFunc(rows, byKey)
	for {
		rows = slices.DeleteFunc(rows, func(r *row) bool {
			r.err = r.ctx.Err()
			return r.err != nil
		})
		if len(rows) == 0 {
			return ctx.Err()
		}
		n := 1
		if strict {
			n = w.statements.fit(rows)
		}
		if err := tx.insert(ctx, rows[:n]); err != nil {
			return err
		}
		rows = rows[n:]
	}
}

type transaction struct {
	conn       *sql.Conn
	statements *statements
	args       []any // kept from statement to statement
	undoable   bool  // checkUndoable has passed
}

// insert sends rows in one statement, and halves that until each bad row stands
// alone. So a caller's error is the server's answer to its row and no other.
func (tx *transaction) insert(ctx context.Context, rows []*row) error {
	tx.args = tx.args[:0]
	for _, r := range rows {
		tx.args = append(tx.args, r.values...)
	}
	_, err := tx.conn.ExecContext(ctx, tx.statements.text(len(rows)), tx.args...)
	if !isAboutRow(err) {
		return err
	}
	if len(rows) == 1 {
		rows[0].err = err
		return nil
	}
	if err := tx.checkUndoable(ctx); err != nil {
		return err
	}
	half := len(rows) / 2
	if err := tx.insert(ctx, rows[:half]); err != nil {
		return err
	}
	return tx.insert(ctx, rows[half:])
}

var errLeftBehind = errors.New("its batch failed after writing to a table that cannot roll back")

// checkUndoable makes sure that a failed statement has left nothing behind. New
// cannot see a later ALTER, nor triggers that the account has no right to list.
func (tx *transaction) checkUndoable(ctx context.Context) error {
	if tx.undoable {
		return nil
	}
	// This undoes nothing, but warns if the transaction has such writes.
	for _, query := range [...]string{"SAVEPOINT batch", "ROLLBACK TO batch"} {
		if _, err := tx.conn.ExecContext(ctx, query); err != nil {
			return err
		}
	}
	rows, err := tx.conn.QueryContext(ctx, "SHOW WARNINGS")
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var level, message string
		var code int
		if err := rows.Scan(&level, &code, &message); err != nil {
			return err
		}
		if code == warnIncompleteRollback {
			return errLeftBehind
		}
	}
	tx.undoable = true
	return rows.Err()
}

func commit(ctx context.Context, conn *sql.Conn) (retry, error) {
	_, err := conn.ExecContext(ctx, "COMMIT")
	if err == nil {
		return never, nil
	}
	discard(conn)
	if isDeadlock(err) || errors.Is(err, driver.ErrBadConn) { // a cluster's conflict, or never sent
		return inSmaller, err
	}
	return never, unknown(err)
}

func rollBack(ctx context.Context, conn *sql.Conn) {
	if _, err := conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		discard(conn)
	}
}

// discard closes a connection that may still be in a transaction.
func discard(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
}
