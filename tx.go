package pooledmysql

import (
	"context"
	"database/sql/driver"
)

type tx struct {
	ctx   context.Context // of BeginTx, whose values a kill passes to BeforeConnect
	conn  *conn
	inner driver.Tx
}

func (c *conn) Begin() (driver.Tx, error) {
	return c.BeginTx(context.Background(), driver.TxOptions{})
}

func (c *conn) BeginTx(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	if err := c.start(ctx, "START TRANSACTION"); err != nil {
		return nil, err
	}
	inner, err := c.session.Begin(ctx, opts)
	if c.finish(ctx, err) != nil {
		return nil, err
	}
	return &tx{ctx, c, inner}, nil
}

func (t *tx) Commit() error   { return t.end("COMMIT", t.inner.Commit) }
func (t *tx) Rollback() error { return t.end("ROLLBACK", t.inner.Rollback) }

func (t *tx) end(text string, end func() error) error {
	c, ctx := t.conn, t.ctx
	if c.start(ctx, text) != nil {
		return c.ended
	}
	if err := c.finish(ctx, end()); err != nil {
		c.end(err, false) // the transaction may still be open
		return err
	}
	c.session.EndTx()
	return nil
}
