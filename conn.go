package pooledmysql

import (
	"context"
	"database/sql/driver"

	"github.com/pooledmysql/pooledmysql/internal/session"
)

// The handle has every interface of the stock driver's connection, since apps
// reach them through sql.Conn.Raw.
var _ interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.Execer //nolint:staticcheck // the stock driver documents it for mysql.Result
	driver.ExecerContext
	driver.NamedValueChecker
	driver.Pinger
	driver.Queryer //nolint:staticcheck // as Execer
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
} = (*conn)(nil)

func (c *conn) ExecContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Result, error) {
	return c.exec(ctx, nil, session.Call{Text: text, Args: args})
}

func (c *conn) QueryContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Rows, error) {
	return c.query(ctx, nil, session.Call{Text: text, Args: args, WantRows: true})
}

func (c *conn) exec(ctx context.Context, st *session.Stmt, call session.Call) (driver.Result, error) {
	if err := c.start(ctx, call.Text); err != nil {
		return nil, err
	}
	reply, err := c.run(ctx, st, call)
	return reply.Result, c.finish(ctx, err)
}

func (c *conn) query(ctx context.Context, st *session.Stmt, call session.Call) (driver.Rows, error) {
	if err := c.start(ctx, call.Text); err != nil {
		return nil, err
	}
	reply, err := c.run(ctx, st, call)
	if err != nil {
		return nil, c.finish(ctx, err)
	}
	c.lease.Rest() // the call is finished when the rows close
	return newRows(ctx, c, reply.Rows), nil
}

func (c *conn) run(ctx context.Context, st *session.Stmt, call session.Call) (session.Reply, error) {
	if st != nil {
		return c.session.RunStmt(ctx, st, call)
	}
	return c.session.Run(ctx, call)
}

func (c *conn) Ping(ctx context.Context) error {
	if err := c.start(ctx, ""); err != nil {
		return err
	}
	return c.finish(ctx, c.session.Ping(ctx))
}

func (c *conn) CheckNamedValue(v *driver.NamedValue) error {
	if c.checker == nil {
		return driver.ErrSkip
	}
	return c.checker.CheckNamedValue(v)
}

func (c *conn) Exec(text string, args []driver.Value) (driver.Result, error) {
	return c.ExecContext(context.Background(), text, named(args))
}

func (c *conn) Query(text string, args []driver.Value) (driver.Rows, error) {
	return c.QueryContext(context.Background(), text, named(args))
}

func named(args []driver.Value) []driver.NamedValue {
	values := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		values[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	return values
}
