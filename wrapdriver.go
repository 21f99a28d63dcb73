package pooledmysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
)

// WrapDriver is [Wrap] for a driver that offers no Connector, as go-sqlmock and
// many hook libraries do not. dsn goes to d unchanged, so it takes no pool keys.
func WrapDriver(d driver.Driver, dsn string, opts ...Option) (*Connector, error) {
	if d == nil {
		return nil, errors.New("pooledmysql: WrapDriver needs a Driver")
	}
	opener, ok := d.(driver.DriverContext)
	if !ok {
		return Wrap(dsnConnector{d, dsn}, opts...)
	}
	inner, err := opener.OpenConnector(dsn)
	if err != nil {
		return nil, err
	}
	c, err := Wrap(inner, opts...)
	if closer, ok := inner.(io.Closer); ok && err != nil {
		_ = closer.Close() // err says more
	}
	return c, err
}

type dsnConnector struct {
	driver driver.Driver
	dsn    string
}

func (c dsnConnector) Driver() driver.Driver { return c.driver }

// Connect leaves an Open that outlasts ctx behind, since Open cannot be cancelled
// and would hold up the pool's Close.
func (c dsnConnector) Connect(ctx context.Context) (driver.Conn, error) {
	type outcome struct {
		conn driver.Conn
		err  error
	}
	opened := make(chan outcome)
	go func() {
		conn, err := c.driver.Open(c.dsn)
		select {
		case opened <- outcome{conn, err}:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close() // nobody is left to tell
			}
		}
	}()
	select {
	case o := <-opened:
		return o.conn, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
