//go:build !go1.27

package pooledmysql

import (
	"context"
	"database/sql/driver"
)

func newRows(ctx context.Context, c *conn, inner driver.Rows) driver.Rows {
	return &rows{ctx: ctx, conn: c, inner: inner}
}
