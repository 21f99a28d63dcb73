// Dropin is an ordinary database/sql program. Only its import and its driver name differ from
// one on the stock driver.
//
//	go run ./dropin 'user:password@tcp(host:3306)/?poolMax=10'
package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	_ "github.com/pooledmysql/pooledmysql" // was github.com/go-sql-driver/mysql
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: dropin DSN")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(dsn string) error {
	db, err := sql.Open("pooledmysql", dsn) // was "mysql"
	if err != nil {
		return err
	}
	defer db.Close()
	// There is no db.SetMaxOpenConns: that number is the DSN's poolMax.

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err := db.PingContext(ctx); err != nil {
		return err
	}

	const callers = 1000
	var (
		ids  [callers]int64
		errs [callers]error
		wg   sync.WaitGroup
	)
	for i := range callers {
		wg.Go(func() { errs[i] = db.QueryRowContext(ctx, "SELECT CONNECTION_ID()").Scan(&ids[i]) })
	}
	wg.Wait()
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}

	used := map[int64]bool{}
	for _, id := range ids {
		used[id] = true
	}
	fmt.Printf("%d callers shared %d connections\n", callers, len(used))
	return nil
}
