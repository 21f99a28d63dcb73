package session

import (
	"context"
	"database/sql/driver"
	"errors"
)

// The functions here call a driver through its optional interfaces, as
// database/sql does. The stock driver has them all; Wrap accepts any driver.

func runText(ctx context.Context, conn driver.Conn, call Call) (reply Reply, err error) {
	if q, ok := conn.(driver.QueryerContext); ok && call.WantRows {
		reply.Rows, err = q.QueryContext(ctx, call.Text, call.Args)
	} else if e, ok := conn.(driver.ExecerContext); ok && !call.WantRows {
		reply.Result, err = e.ExecContext(ctx, call.Text, call.Args)
	} else {
		err = driver.ErrSkip
	}
	return reply, err
}

func prepare(ctx context.Context, conn driver.Conn, text string) (driver.Stmt, error) {
	if p, ok := conn.(driver.ConnPrepareContext); ok {
		return p.PrepareContext(ctx, text)
	}
	return conn.Prepare(text)
}

//nolint:staticcheck // the deprecated methods are all that an old driver has
func runStmt(ctx context.Context, stmt driver.Stmt, call Call) (reply Reply, err error) {
	if q, ok := stmt.(driver.StmtQueryContext); ok && call.WantRows {
		reply.Rows, err = q.QueryContext(ctx, call.Args)
		return reply, err
	}
	if e, ok := stmt.(driver.StmtExecContext); ok && !call.WantRows {
		reply.Result, err = e.ExecContext(ctx, call.Args)
		return reply, err
	}
	values := make([]driver.Value, len(call.Args))
	for i, arg := range call.Args {
		if arg.Name != "" {
			return reply, errors.New("sql: driver does not support the use of Named Parameters")
		}
		values[i] = arg.Value
	}
	if call.WantRows {
		reply.Rows, err = stmt.Query(values)
	} else {
		reply.Result, err = stmt.Exec(values)
	}
	return reply, err
}

func begin(ctx context.Context, conn driver.Conn, opts driver.TxOptions) (driver.Tx, error) {
	if b, ok := conn.(driver.ConnBeginTx); ok {
		return b.BeginTx(ctx, opts)
	}
	if opts != (driver.TxOptions{}) {
		return nil, errors.New("sql: driver does not support transaction options")
	}
	return conn.Begin() //nolint:staticcheck // all that an old driver has
}
