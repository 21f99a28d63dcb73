// Package batch writes the rows of many concurrent callers in few statements,
// behind a call that feels like Exec.
//
//	w, err := batch.New(db, "INSERT INTO presence (user_id, seen_at) VALUES (?, ?) "+
//		"ON DUPLICATE KEY UPDATE seen_at = VALUES(seen_at)")
//	err = w.Exec(ctx, userID, now) // returns once this row is committed
//	err = w.Close()                // writes what is queued
//
// There is no timer. A lone caller's row goes at once, and batches form only
// while earlier ones are in flight. The package needs nothing but a *sql.DB for
// MySQL or MariaDB, opened with this module's driver or the stock one.
package batch

import (
	"container/list"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/pooledmysql/pooledmysql/internal/sqltext"
)

var (
	// ErrClosed means that Close came first. The row was not sent.
	ErrClosed = errors.New("batch: the writer is closed")
	// ErrUnknown means that the row may or may not have been written, and will not
	// be sent again. The error also matches its cause, such as the context's error.
	ErrUnknown = errors.New("batch: the row's outcome is unknown")
)

// A Writer runs one INSERT or REPLACE for many callers. It is safe for
// concurrent use. While idle it holds no connection and runs no goroutine.
type Writer struct {
	db          *sql.DB
	statements  *statements
	connections int
	room        chan struct{} // holds a token for each Exec that was let in
	running     sync.WaitGroup
	spareRows   sync.Pool // garbage is dear when each collection scans thousands of callers' stacks

	// What transactions have shown of the table; see checkUndo.
	undoChecked, cannotUndo atomic.Bool

	mu         sync.Mutex
	queue      list.List // of *row, oldest first
	senders    int
	connecting bool // one of the senders waits for a connection
	holds      int  // batches that later rows must not overtake; see watch
	closed     bool
}

// New returns a Writer for query, which is an INSERT, INSERT IGNORE, REPLACE or
// upsert of one row of VALUES, with every placeholder in that row.
//
// It asks the server about the table and the session, for up to 30 seconds, and
// refuses whatever would make a row's outcome depend on its batch: a view, a
// table that has triggers or cannot roll back, a sql_mode that is not strict,
// or sessions that do not commit by themselves or are set up for bulk loads.
func New(db *sql.DB, query string, opts ...Option) (*Writer, error) {
	s, err := newSettings(opts)
	if err != nil {
		return nil, err
	}
	insert, err := sqltext.SplitInsert(query)
	if err != nil {
		return nil, fmt.Errorf("batch: cannot batch this statement: %w", err)
	}
	target, err := inspect(db, insert)
	if err != nil {
		return nil, fmt.Errorf("batch: %w", err)
	}
	return &Writer{
		db:          db,
		statements:  newStatements(insert, target),
		connections: s.connections,
		room:        make(chan struct{}, s.maxPending),
	}, nil
}

// Exec writes one row, and returns nil once it is committed. A row that the
// server refuses fails its own caller and no other, with the server's error.
// After any error but ErrUnknown, the row has not been written.
//
// Exec returns as soon as ctx ends: with the context's error if the row was still
// waiting, and with an error that also matches ErrUnknown if it was on its way.
// Either way the caller may then reuse its arguments.
func (w *Writer) Exec(ctx context.Context, args ...any) error {
	if err := w.enter(ctx); err != nil {
		return err
	}
	defer func() { <-w.room }()
	r, err := w.newRow(ctx, args)
	if err != nil {
		return err
	}
	if err := w.submit(r); err != nil {
		return err
	}
	if ctx.Done() == nil { // a select costs several times as much
		<-r.settled
		return w.recycle(r)
	}
	select {
	case <-r.settled:
		return w.recycle(r)
	case <-ctx.Done():
		return w.leave(r)
	}
}

// enter waits until there is room for one more row.
func (w *Writer) enter(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case w.room <- struct{}{}:
		return nil
	default:
	}
	select {
	case w.room <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close writes the rows that are queued and waits for their outcomes, which go to
// their callers. Later calls of Exec fail with ErrClosed. It leaves the sql.DB
// open, may be called again, and always returns nil.
func (w *Writer) Close() error {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.running.Wait()
	return nil
}
