package batch

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"
)

// A transaction holds a batch of several rows, so that whatever fails before COMMIT
// is known to have written nothing. It is no sql.Tx, because no context can end the
// Commit of one.
type transaction struct {
	w        *Writer
	conn     *sql.Conn
	args     []any // kept from statement to statement
	searched bool  // for a bad row, and so checked
}

var errLeftBehind = errors.New("its batch failed after writing to a table that cannot roll back")

func (tx *transaction) exec(ctx context.Context, query string, args ...any) error {
	_, err := tx.conn.ExecContext(ctx, query, args...)
	return err
}

// insertAll begins the transaction and inserts rows. A row that is refused, or whose
// context ends before its turn, gets its error and does not stop the others.
func (tx *transaction) insertAll(ctx context.Context, rows []*row) error {
	if err := tx.exec(ctx, "START TRANSACTION"); err != nil {
		return err
	}
	var strict, bulk bool // New saw only one session, and only then
	if err := tx.conn.QueryRowContext(ctx, "SELECT "+isStrict+", "+loadsInBulk).Scan(&strict, &bulk); err != nil {
		return err
	}
	if bulk {
		return errBulk
	}
	rows = slices.Clone(rows)
	slices.SortFunc(rows, byKey)
	for rows = dropEnded(rows); len(rows) > 0; rows = dropEnded(rows) {
		n, checked := 1, tx.w.undoChecked.Load()
		if strict && checked && !tx.w.cannotUndo.Load() {
			n = tx.w.statements.fit(rows)
		}
		err := tx.insert(ctx, rows[:n])
		if err == nil && !checked && rows[0].err == nil {
			err = tx.checkUndo(ctx)
		}
		if err != nil {
			return err
		}
		rows = rows[n:]
	}
	return ctx.Err()
}

func dropEnded(rows []*row) []*row {
	return slices.DeleteFunc(rows, func(r *row) bool {
		r.err = r.ctx.Err()
		return r.err != nil
	})
}

// insert sends rows in one statement, and halves that until each bad row stands
// alone. So a caller's error is the server's answer to its row and no other.
func (tx *transaction) insert(ctx context.Context, rows []*row) error {
	tx.args = tx.args[:0]
	for _, r := range rows {
		tx.args = append(tx.args, r.values...)
	}
	err := tx.exec(ctx, tx.w.statements.text(len(rows)), tx.args...)
	if !isAboutRow(err) {
		return err
	}
	if len(rows) == 1 {
		rows[0].err = err
		return nil
	}
	if !tx.searched {
		if err := tx.checkUndo(ctx); err != nil {
			return err
		}
		tx.searched = true
	}
	if tx.w.cannotUndo.Load() {
		return errLeftBehind
	}
	half := len(rows) / 2
	if err := tx.insert(ctx, rows[:half]); err != nil {
		return err
	}
	return tx.insert(ctx, rows[half:])
}

// checkUndo notes whether the transaction has written to a table that cannot roll
// back. New cannot see a later ALTER, nor triggers that the account may not list, so
// this runs after a Writer's first batched row, and before rows are sent a second time.
func (tx *transaction) checkUndo(ctx context.Context) error {
	// This undoes nothing, but warns of such writes.
	for _, query := range [...]string{"SAVEPOINT batch", "ROLLBACK TO batch"} {
		if err := tx.exec(ctx, query); err != nil {
			return err
		}
	}
	warnings, err := tx.conn.QueryContext(ctx, "SHOW WARNINGS")
	if err != nil {
		return err
	}
	defer warnings.Close()
	for warnings.Next() {
		var level, message string
		var code int
		if err := warnings.Scan(&level, &code, &message); err != nil {
			return err
		}
		if code == warnIncompleteRollback {
			tx.w.cannotUndo.Store(true)
		}
	}
	if err := warnings.Err(); err != nil {
		return err
	}
	tx.w.undoChecked.Store(true)
	return nil
}

func (tx *transaction) commit(ctx context.Context) (retry, error) {
	err := tx.exec(ctx, "COMMIT")
	if err == nil {
		return never, nil
	}
	tx.discard()
	unwritten := isDeadlock(err) || errors.Is(err, driver.ErrBadConn) // a cluster's conflict, or never sent
	if unwritten && !tx.w.cannotUndo.Load() {
		return inSmaller, err
	}
	return never, unknown(err)
}

func (tx *transaction) rollBack(ctx context.Context) {
	if tx.exec(ctx, "ROLLBACK") != nil {
		tx.discard()
	}
}

// discard closes the connection, which may still be in the transaction.
func (tx *transaction) discard() {
	_ = tx.conn.Raw(func(any) error { return driver.ErrBadConn })
}
