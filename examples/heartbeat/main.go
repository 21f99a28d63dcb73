// Heartbeat keeps track of which users are online, while a million of them each
// report in every ten seconds, through at most ten connections.
//
//	go run ./heartbeat 'user:password@tcp(host:3306)/schema'
//
// It writes as fast as that asks, so give it a server that is yours to load. It
// creates the table heartbeat_example, stops by itself, and drops the table.
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/pooledmysql/pooledmysql"
)

// patience is the longest wait for the server.
const patience = time.Minute

func main() {
	var l load
	flag.IntVar(&l.users, "users", 1_000_000, "how many users there are")
	flag.DurationVar(&l.period, "every", 10*time.Second, "how often each reports in")
	length := flag.Duration("for", 30*time.Second, "how long to run")
	flag.Parse()
	if flag.NArg() != 1 || l.users < 1 || l.period <= 0 || *length <= 0 {
		log.Fatal("usage: heartbeat [-users N] [-every 10s] [-for 30s] DSN")
	}
	if err := run(flag.Arg(0), &l, *length); err != nil {
		log.Fatal(err)
	}
}

func run(dsn string, l *load, length time.Duration) (err error) {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(context.Background(), length+2*patience)
	defer cancel()

	db, err := sql.Open("pooledmysql", dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	pool, err := pooledmysql.PoolOf(db)
	if err != nil {
		return err
	}
	if err := pool.SetMax(10); err != nil {
		return err
	}
	if _, err := db.ExecContext(interrupted, createTable); err != nil {
		return err
	}
	defer func() {
		_, dropErr := db.ExecContext(ctx, "DROP TABLE heartbeat_example")
		err = errors.Join(err, dropErr)
	}()
	presence, err := NewPresence(db, 3*l.period)
	if err != nil {
		return err
	}
	defer presence.Close()

	done := make(chan error, 1)
	go func() { done <- l.run(interrupted, presence, length) }()
	if err := report(ctx, l, presence, pool, done); err != nil {
		return err
	}
	for _, user := range []int{0, l.users} { // the first to report in, and one who never did
		online, err := presence.IsOnline(ctx, user)
		if err != nil {
			return err
		}
		fmt.Printf("user %d is online: %t\n", user, online)
	}
	return nil
}

// report rewrites a line of progress every second until the load is done, and
// then gives the total.
func report(ctx context.Context, l *load, presence *Presence, pool *pooledmysql.Pool, done <-chan error) error {
	start, total := time.Now(), 0
	for last := start; ; {
		online, err := presence.Online(ctx)
		if err != nil {
			return err
		}
		beats, p99 := l.sample()
		fmt.Printf("\r%7.0f heartbeats/s   p99 %-8v %2d connections %8d users online",
			float64(beats)/time.Since(last).Seconds(), p99.Round(100*time.Microsecond), pool.Stats().Open, online)
		last, total = time.Now(), total+beats
		select {
		case <-time.After(time.Second):
		case err := <-done:
			beats, _ := l.sample()
			total += beats
			fmt.Printf("\n%d heartbeats committed, %.0f a second\n", total, float64(total)/time.Since(start).Seconds())
			return err
		}
	}
}
