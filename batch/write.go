package batch

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
)

// This file sends a batch, and decides what follows a failure.

// maxRetries bounds how often a row is tried again. It is alone after four.
const maxRetries = 10

// A retry says how the rows of a batch that wrote nothing are tried again.
type retry uint8

const (
	never     retry = iota
	inSmaller       // the cause may be one of the rows, or their number
	oneByOne        // each smaller batch would meet the same lock, or the same session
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
	tx := transaction{w: w, conn: conn}
	err := tx.insertAll(b.ctx, b.rows)
	if err == nil {
		return tx.commit(b.commitCtx)
	}
	tx.rollBack(b.ctx)
	switch {
	case w.cannotUndo.Load():
		return never, unknown(err)
	case isAboutStatement(err):
		return never, err
	case isLockTimeout(err) || b.ctx.Err() != nil || errors.Is(err, errBulk):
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
	case r.retries < maxRetries && (isDeadlock(err) && !w.cannotUndo.Load() || errors.Is(err, driver.ErrBadConn)):
		return oneByOne, err
	case mayHaveCommitted(ctx, conn, err):
		return never, unknown(err)
	}
	return never, err
}
