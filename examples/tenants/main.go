// Tenants opens a sql.DB for each of many schemas, and one budget caps their connections
// together. It reads no table, so any schemas that the account can use will do.
//
//	go run ./tenants 'user:password@tcp(host:3306)/' tenant1 tenant2 tenant3
package main

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"sync"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: tenants DSN SCHEMA...")
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func run(dsn string, schemas []string) error {
	cfg, err := mysql.ParseDSN(dsn)
	if err != nil { // which can quote a part of the password
		return errors.New("the DSN's form is user:password@tcp(host:port)/")
	}
	// Any one tenant may hold 3 connections, and all of them together 5.
	params := map[string]string{"poolMax": "3", "poolBudget": "main", "poolBudgetMax": "5"}
	maps.Copy(params, cfg.Params)
	cfg.Params = params

	tenants := make([]*sql.DB, len(schemas))
	for i, schema := range schemas {
		cfg.DBName = schema
		if tenants[i], err = sql.Open("pooledmysql", cfg.FormatDSN()); err != nil {
			return err
		}
		defer tenants[i].Close()
	}

	const callersEach = 20
	errs := make([]error, callersEach*len(tenants))
	var wg sync.WaitGroup
	for caller := range errs {
		i := caller % len(tenants)
		wg.Go(func() { errs[caller] = visit(tenants[i], schemas[i]) })
	}
	wg.Wait()
	if err := cmp.Or(errs...); err != nil {
		return err
	}

	budget, err := pooledmysql.LookupBudget("main") // for Stats and SetMax
	if err != nil {
		return err
	}
	s := budget.Stats()
	fmt.Printf("%d callers of %d tenants shared a budget of %d connections\n", len(errs), len(tenants), s.Max)
	fmt.Printf("%d connections closed to make room for another tenant\n", s.Moves)
	return nil
}

// visit stands for a request. It always finds its own schema, because a connection never
// passes from one tenant to another.
func visit(db *sql.DB, schema string) error {
	var own bool
	if err := db.QueryRow("SELECT DATABASE() = ?", schema).Scan(&own); err != nil {
		return fmt.Errorf("%s: %w", schema, err)
	}
	if !own {
		return fmt.Errorf("%s: the connection is in another schema", schema)
	}
	return nil
}
