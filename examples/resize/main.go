// Resize raises and lowers a pool's maximum while callers keep it busy.
//
//	go run ./resize 'user:password@tcp(host:3306)/'
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"github.com/pooledmysql/pooledmysql"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: resize DSN")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(dsn string) error {
	db, err := sql.Open("pooledmysql", dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	pool, err := pooledmysql.PoolOf(db)
	if err != nil {
		return err
	}
	if err := pool.SetMax(5); err != nil {
		return err
	}

	var callers sync.WaitGroup
	defer callers.Wait()
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	for range 50 {
		callers.Go(func() {
			for ctx.Err() == nil {
				if _, err := db.Exec("DO SLEEP(0.02)"); err != nil {
					stop(err)
				}
			}
		})
	}

	giveUp := time.After(time.Minute)
	// A service would call SetMax from an admin endpoint, or when its settings change.
	for _, size := range []int{5, 20, 2} {
		if err := pool.SetMax(size); err != nil {
			return err
		}
		// SetMax never blocks: dials follow it, or closes as busy connections return.
		s := pool.Stats()
		for ; s.Open != size; s = pool.Stats() {
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-giveUp:
				return fmt.Errorf("%d connections are open, not %d; %d dials failed", s.Open, size, s.DialFailures)
			case <-time.After(100 * time.Millisecond):
			}
		}
		fmt.Printf("maximum %d: %d open, %d waiting\n", s.Max, s.Open, s.Waiting)
	}
	return context.Cause(ctx)
}
