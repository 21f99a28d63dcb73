package pooledmysql_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"testing"

	"github.com/pooledmysql/pooledmysql"
)

// A scanningServer's rows fill a *point, which no driver.Value can.
type (
	scanningServer struct{ fakeServer }
	scanningConn   struct{ *fakeConn }
	scanningRows   struct{ fakeRows }
	point          struct{ x, y int }
)

func (s *scanningServer) Connect(ctx context.Context) (driver.Conn, error) {
	return scanningConn{first(s.fakeServer.Connect(ctx)).(*fakeConn)}, nil
}

func (scanningConn) QueryContext(context.Context, string, []driver.NamedValue) (driver.Rows, error) {
	return new(scanningRows), nil
}

func (r *scanningRows) NextRow() error { return r.fakeRows.Next(make([]driver.Value, 1)) }

func (r *scanningRows) Next([]driver.Value) error {
	panic("database/sql never calls Next on a RowsColumnScanner")
}

func (r *scanningRows) ScanColumn(_ driver.ScanContext, _ int, dest any) error {
	*dest.(*point) = point{1, 2}
	return nil
}

func TestRowsThatScanTheirOwnColumnsStillDo(t *testing.T) {
	c := first(pooledmysql.Wrap(new(scanningServer)))
	db := sql.OpenDB(c)
	defer db.Close()
	var p point
	must(t, db.QueryRowContext(t.Context(), "SELECT p").Scan(&p))
	equal(t, "point", p, point{1, 2})
	equal(t, "idle", c.Pool().Stats().Idle, 1)
}
