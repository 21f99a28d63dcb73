package main

import (
	"context"
	"database/sql"
)

// A statement runs its text as its contender would: hand-prepared or not. It is
// no interface, which would move every call's arguments to the heap.
type statement struct {
	text     string
	db       *sql.DB
	tx       *sql.Tx
	prepared *sql.Stmt
}

func (h *handle) statement(text string) statement {
	s := statement{text: text, db: h.DB}
	if h.prepared {
		s.prepared = must(h.Prepare(text))
	}
	return s
}

// in returns the statement for use in tx, by readItem and exec.
func (s statement) in(tx *sql.Tx) statement {
	s.tx = tx
	if s.prepared != nil {
		s.prepared = tx.Stmt(s.prepared)
	}
	return s
}

// readItem takes the statement for a point read, and runs it on a random item.
func (s statement) readItem(c *caller) error {
	id := c.pick(itemCount)
	switch {
	case s.prepared != nil:
		return c.checkItem(id, s.prepared.QueryRowContext(c.ctx, id))
	case s.tx != nil:
		return c.checkItem(id, s.tx.QueryRowContext(c.ctx, s.text, id))
	}
	return c.checkItem(id, s.db.QueryRowContext(c.ctx, s.text, id))
}

func (s statement) query(ctx context.Context, args ...any) (*sql.Rows, error) {
	if s.prepared != nil {
		return s.prepared.QueryContext(ctx, args...)
	}
	return s.db.QueryContext(ctx, s.text, args...)
}

// exec runs a write, which must affect that many rows.
func (s statement) exec(ctx context.Context, affected int64, args ...any) (err error) {
	var result sql.Result
	switch {
	case s.prepared != nil:
		result, err = s.prepared.ExecContext(ctx, args...)
	case s.tx != nil:
		result, err = s.tx.ExecContext(ctx, s.text, args...)
	default:
		result, err = s.db.ExecContext(ctx, s.text, args...)
	}
	if err == nil {
		expect("the number of rows affected", must(result.RowsAffected()), affected)
	}
	return err
}
