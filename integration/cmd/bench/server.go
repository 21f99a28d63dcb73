package main

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

// maxConnections is the default of both MySQL and MariaDB.
const maxConnections = 151

func (b *bench) startServer() *dbtest.Server {
	// The buffer pool and the log have room for the batch suite's table and its writes.
	flags := []string{fmt.Sprint("--max-connections=", maxConnections), "--innodb-buffer-pool-size=512M"}
	if b.flavour == dbtest.MariaDB {
		flags = append(flags, "--innodb-log-file-size=256M")
	} else {
		// On few cores the log's own threads slow commits for a second at a time, whichever contender is running.
		flags = append(flags, "--innodb-redo-log-capacity=256M", "--innodb-log-writer-threads=OFF")
	}
	return must(dbtest.Start(context.Background(), b.flavour, dbtest.Options{Process: true, Dir: b.dir, Flags: flags}))
}

// admin runs a statement as the administrator. The values are the program's own.
func (b *bench) admin(format string, values ...any) {
	must(b.server.Admin.Exec(fmt.Sprintf(format, values...)))
}

// number returns the one number that a query gives the administrator.
func (b *bench) number(format string, values ...any) (n float64) {
	check(b.server.Admin.QueryRow(fmt.Sprintf(format, values...)).Scan(&n))
	return n
}

// fill inserts n rows into a table. values gives them in terms of i, from 0 up.
func (b *bench) fill(table string, n int, values string) {
	const digit = "(SELECT 0 d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4" +
		" UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"
	var terms, digits []string
	for place := 1; place < max(n, 2); place *= 10 {
		terms = append(terms, fmt.Sprintf("p%d.d * %[1]d", place))
		digits = append(digits, fmt.Sprint(digit, " p", place))
	}
	b.admin("INSERT INTO %s SELECT %s FROM (SELECT %s i FROM %s) numbers WHERE i < %d ORDER BY i",
		table, values, strings.Join(terms, " + "), strings.Join(digits, ", "), n)
}

// sessions returns how many sessions the server has for the contenders' account,
// with those still logging in.
func (b *bench) sessions() float64 {
	return b.number("SELECT COUNT(*) FROM information_schema.processlist WHERE user IN ('%s', 'unauthenticated user')", b.server.User)
}

// logins returns how often that account has logged in.
func (b *bench) logins() float64 {
	table := "performance_schema.users"
	if b.flavour == dbtest.MariaDB {
		table = "information_schema.user_statistics"
	}
	return b.number("SELECT COALESCE(MAX(total_connections), 0) FROM %s WHERE user = '%s'", table, b.server.User)
}

// watchSessions samples sessions until peak is called.
func (b *bench) watchSessions() (peak func() float64) {
	most := 0.0
	stop := every(5*time.Millisecond, func() { most = max(most, b.sessions()) })
	return func() float64 {
		stop()
		return max(most, b.sessions())
	}
}

// settle waits until the server is rid of the last round's sessions.
func (b *bench) settle() {
	for start := time.Now(); b.sessions() > 0; time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			log.Fatalf("bench: %s: sessions outlive their handle", b.current)
		}
	}
}

// every calls f at each interval until stop is called.
func every(interval time.Duration, f func()) (stop func()) {
	done := make(chan struct{})
	go func() {
		for tick := time.Tick(interval); ; {
			select {
			case <-tick:
				f()
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{} }
}
