package pooledmysql

import (
	"context"
	"database/sql/driver"
)

// scanningRows are rows whose driver scans straight into the app's variables.
type scanningRows struct {
	rows
	scanner driver.RowsColumnScanner
}

var _ driver.RowsColumnScanner = (*scanningRows)(nil)

func newRows(ctx context.Context, c *conn, inner driver.Rows) driver.Rows {
	r := &scanningRows{ctx: ctx, conn: c, inner: inner}
	if r.scanner, _ = inner.(driver.RowsColumnScanner); r.scanner == nil {
		return &r.rows
	}
	return r
}

func (r *scanningRows) NextRow() error {
	if r.gone() {
		return r.conn.ended
	}
	r.conn.lease.Busy()
	return r.read(r.scanner.NextRow())
}

func (r *scanningRows) ScanColumn(ctx driver.ScanContext, i int, dest any) error {
	return r.scanner.ScanColumn(ctx, i, dest)
}
