// Package pooledmysql is a database/sql driver for MySQL and MariaDB that puts a
// fair, resizable pool in front of github.com/go-sql-driver/mysql.
//
//	import _ "github.com/pooledmysql/pooledmysql"
//
//	db, err := sql.Open("pooledmysql", "app:pw@tcp(db:3306)/shop?poolMax=20")
//
// The DSN is the stock driver's, plus keys that start with "pool"; each has an
// [Option] of the same meaning. [PoolOf] reaches the pool of an open sql.DB, to
// resize or inspect it.
package pooledmysql

import (
	"database/sql"
	"database/sql/driver"
	"errors"
)

func init() { sql.Register("pooledmysql", Driver{}) }

// Driver is the driver registered as "pooledmysql".
type Driver struct {
	pool *Pool // set in the Driver of a Connector, for PoolOf
}

var _ driver.DriverContext = Driver{}

// wrapAdvice is the remedy for a wrapper that hides what the pool depends on.
const wrapAdvice = "put the wrapper beneath the pool, with pooledmysql.Wrap or WrapDriver"

// OpenConnector returns a [Connector] with a pool of its own. It does no I/O.
func (Driver) OpenConnector(dsn string) (driver.Connector, error) {
	cfg, err := parseDSN(dsn)
	if err != nil {
		return nil, err
	}
	c, err := NewConnector(cfg)
	if err != nil {
		return nil, concealed(dsn, err)
	}
	return c, nil
}

// Open always fails, because its connection would belong to no pool.
// database/sql calls it only through a wrapper that hides OpenConnector.
func (Driver) Open(string) (driver.Conn, error) {
	return nil, errors.New("pooledmysql: Driver.Open has no pool to take a connection from; " + wrapAdvice)
}
