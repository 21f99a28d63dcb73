package pooledmysql

import (
	"context"
	"database/sql/driver"
	"errors"

	"github.com/pooledmysql/pooledmysql/internal/callsite"
	"github.com/pooledmysql/pooledmysql/internal/session"
)

// stmt is a statement of one checkout. The session keeps the server's.
type stmt struct {
	conn *conn
	st   session.Stmt
}

var _ interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
	driver.NamedValueChecker
	driver.ColumnConverter //nolint:staticcheck // the stock statement has it
} = (*stmt)(nil)

func (c *conn) Prepare(text string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), text)
}

func (c *conn) PrepareContext(ctx context.Context, text string) (driver.Stmt, error) {
	if err := c.start(ctx, text); err != nil {
		return nil, err
	}
	// database/sql prepares alike for every purpose, and only the stack tells
	// them apart. That of the checkout will do for its first call.
	purpose := purposeOf(c.site.Method)
	if purpose == session.Private || c.calls > 1 {
		purpose = purposeOf(callsite.Here().Method)
	}
	st, err := c.session.Prepare(ctx, text, purpose)
	if c.finish(ctx, err) != nil {
		return nil, err
	}
	c.calls-- // running it is part of the same call
	return &stmt{c, st}, nil
}

// purposeOf falls back on Private, which is always right and only slower.
func purposeOf(method string) session.Purpose {
	switch method {
	case "DB.PrepareContext":
		return session.Lasting
	case "Stmt.ExecContext", "Stmt.QueryContext", "Tx.StmtContext":
		return session.Again
	}
	return session.Private
}

func (s *stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.conn.exec(ctx, &s.st, session.Call{Text: s.st.Text, Args: args})
}

func (s *stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.query(ctx, &s.st, session.Call{Text: s.st.Text, Args: args, WantRows: true})
}

// Close can run under the DB's lock, and after the lease, so it does no I/O.
func (s *stmt) Close() error {
	if s.conn.session != nil {
		s.conn.session.CloseStmt(&s.st)
	}
	return nil
}

// inner returns the driver's own statement, if there is one and it may be used.
func (s *stmt) inner() driver.Stmt {
	if s.conn.session == nil {
		return nil
	}
	return s.st.Inner()
}

// NumInput is -1 until the statement is prepared. The session checks the count.
func (s *stmt) NumInput() int {
	if inner := s.inner(); inner != nil {
		return inner.NumInput()
	}
	return -1
}

func (s *stmt) CheckNamedValue(v *driver.NamedValue) (err error) {
	checker, ok := s.inner().(driver.NamedValueChecker)
	if !ok {
		checker = s.conn
	}
	if err = checker.CheckNamedValue(v); errors.Is(err, driver.ErrSkip) {
		v.Value, err = s.ColumnConverter(v.Ordinal - 1).ConvertValue(v.Value)
	}
	return err
}

func (s *stmt) ColumnConverter(i int) driver.ValueConverter {
	if c, ok := s.inner().(driver.ColumnConverter); ok { //nolint:staticcheck // forwarded
		return c.ColumnConverter(i)
	}
	return driver.DefaultParameterConverter
}

func (s *stmt) Exec(args []driver.Value) (driver.Result, error) {
	return s.ExecContext(context.Background(), named(args))
}

func (s *stmt) Query(args []driver.Value) (driver.Rows, error) {
	return s.QueryContext(context.Background(), named(args))
}
