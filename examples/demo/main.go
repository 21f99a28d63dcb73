// Demo shows the pool beside database/sql's own: who waits how long, a maximum that changes
// under load, and idle connections that close. Run it with `make demo`.
//
// It starts an embedded server, unless the environment variable DSN names another. All that it
// asks of a server is SELECT SLEEP(…), on up to 40 connections.
package main

import (
	"database/sql"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql"
)

func main() {
	if err := run(newScreen(os.Stdout), os.Getenv("DSN")); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(out screen, dsn string) error {
	where := "your server"
	if dsn == "" {
		server, err := startServer()
		if err != nil {
			return err
		}
		defer server.Close()
		where, dsn = "an embedded server (make demo DSN=... uses yours)", server.dsn
	}
	cfg, err := reach(dsn)
	if err != nil {
		return err
	}
	out.note("Running on %s.", where)
	if err := compareWaits(out, cfg); err != nil {
		return err
	}
	return resize(out, cfg)
}

// reach checks that the DSN works, and returns it without its pool keys: each scene sets its own.
func reach(dsn string) (*mysql.Config, error) {
	// Ours goes first: the stock parser's errors can quote a part of the password.
	db, err := sql.Open("pooledmysql", dsn)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	cfg, err := mysql.ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(cfg.Params, func(key, _ string) bool { return strings.HasPrefix(strings.ToLower(key), "pool") })
	return cfg, db.Ping()
}

func openPooled(cfg *mysql.Config, opts ...pooledmysql.Option) (*sql.DB, *pooledmysql.Pool, error) {
	connector, err := pooledmysql.NewConnector(cfg, opts...)
	if err != nil {
		return nil, nil, err
	}
	return sql.OpenDB(connector), connector.Pool(), nil
}
