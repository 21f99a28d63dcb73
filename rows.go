package pooledmysql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"reflect"

	"github.com/pooledmysql/pooledmysql/internal/session"
)

// rows is a reply that is being read. Its call lasts until Close.
type rows struct {
	ctx    context.Context
	conn   *conn
	inner  driver.Rows
	err    error // the failure that ended the reading
	atEnd  bool  // of the current result set
	closed bool
}

var _ interface {
	driver.RowsNextResultSet
	driver.RowsColumnTypeDatabaseTypeName
	driver.RowsColumnTypeLength
	driver.RowsColumnTypeNullable
	driver.RowsColumnTypePrecisionScale
	driver.RowsColumnTypeScanType
} = (*rows)(nil)

// gone reports whether the connection is no longer ours to touch.
func (r *rows) gone() bool { return r.conn.session == nil }

func (r *rows) Next(dest []driver.Value) error {
	if r.gone() {
		return r.conn.ended
	}
	r.conn.lease.Busy()
	return r.read(r.inner.Next(dest))
}

// read ends a read that began with Busy.
func (r *rows) read(err error) error {
	r.conn.lease.Rest()
	if r.atEnd = err == io.EOF; err != nil && !r.atEnd { //nolint:errorlint // drivers must return it bare
		r.err = err
	}
	return err
}

func (r *rows) HasNextResultSet() bool {
	sets, ok := r.inner.(driver.RowsNextResultSet)
	return ok && !r.gone() && sets.HasNextResultSet()
}

func (r *rows) NextResultSet() error {
	if r.gone() {
		return r.conn.ended
	}
	sets, ok := r.inner.(driver.RowsNextResultSet)
	if !ok {
		return io.EOF
	}
	// If the stock driver meets an error in rows that it skips, its Close hangs.
	if err := r.skipRows(); fromServer(err) {
		return err
	}
	r.conn.lease.Busy()
	return r.read(sets.NextResultSet())
}

func (r *rows) Close() error {
	if r.closed {
		return nil
	}
	r.closed = true
	if r.gone() {
		return r.conn.ended
	}
	drainErr := r.drain()
	r.conn.lease.Busy()
	err := r.inner.Close()
	if fromServer(drainErr) { // of the others, Close reports those that matter
		err = drainErr
	}
	r.conn.session.RowsClosed()
	_ = r.conn.finish(r.ctx, cmp.Or(err, r.err))
	return err
}

// drain reads what is left of the reply. The stock Close would do that too, but
// stops watching the context first.
func (r *rows) drain() error {
	if r.ctx.Done() == nil || r.err != nil || r.conn.session.IsMock() {
		return nil
	}
	for r.skipRows() == nil && r.HasNextResultSet() {
		if r.NextResultSet() != nil {
			break
		}
	}
	return r.err
}

// skipRows reads the rest of the current result set.
func (r *rows) skipRows() error {
	if r.atEnd || r.conn.session.IsMock() {
		return nil
	}
	// A driver that has NextRow need not have a working Next.
	scanner, scans := r.inner.(driver.RowsColumnScanner)
	var dest []driver.Value
	if !scans {
		dest = make([]driver.Value, len(r.inner.Columns()))
	}
	r.conn.lease.Busy()
	var err error
	for err == nil {
		if scans {
			err = scanner.NextRow()
		} else {
			err = r.inner.Next(dest)
		}
	}
	if _ = r.read(err); r.atEnd {
		return nil
	}
	return err
}

// fromServer tells the server's errors from a lost connection or a value that
// does not decode. rejectReadOnly turns some of them into ErrBadConn.
func fromServer(err error) bool {
	return err != nil && (session.ServerError(err) != nil || errors.Is(err, driver.ErrBadConn))
}

func (r *rows) Columns() []string { return r.inner.Columns() }

// Each of the rest answers as database/sql does when a driver lacks the method.

func (r *rows) ColumnTypeDatabaseTypeName(i int) string {
	if t, ok := r.inner.(driver.RowsColumnTypeDatabaseTypeName); ok {
		return t.ColumnTypeDatabaseTypeName(i)
	}
	return ""
}

func (r *rows) ColumnTypeLength(i int) (length int64, ok bool) {
	if t, ok := r.inner.(driver.RowsColumnTypeLength); ok {
		return t.ColumnTypeLength(i)
	}
	return 0, false
}

func (r *rows) ColumnTypeNullable(i int) (nullable, ok bool) {
	if t, ok := r.inner.(driver.RowsColumnTypeNullable); ok {
		return t.ColumnTypeNullable(i)
	}
	return false, false
}

func (r *rows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	if t, ok := r.inner.(driver.RowsColumnTypePrecisionScale); ok {
		return t.ColumnTypePrecisionScale(i)
	}
	return 0, 0, false
}

func (r *rows) ColumnTypeScanType(i int) reflect.Type {
	if t, ok := r.inner.(driver.RowsColumnTypeScanType); ok {
		return t.ColumnTypeScanType(i)
	}
	return reflect.TypeFor[any]()
}
