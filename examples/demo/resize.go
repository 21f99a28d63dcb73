package main

import (
	"fmt"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql"
)

const (
	minimum, largest = 3, 40
	idleTTL          = time.Second

	tick     = 250 * time.Millisecond
	patience = 30 * time.Second
)

// resize changes one pool's maximum under load, and then lets it fall idle.
func resize(out screen, cfg *mysql.Config) error {
	const callers = 100
	sizes := []int{5, largest, 20}
	db, pool, err := openPooled(cfg,
		pooledmysql.WithMax(sizes[0]), pooledmysql.WithMin(minimum), pooledmysql.WithIdleTTL(idleTTL))
	if err != nil {
		return err
	}
	defer db.Close()

	out.heading("2. Resizing under load: %d callers, queries of 20 ms", callers)
	load := startLoad(db, callers, 20*time.Millisecond)
	defer load.cancel(nil)
	out.printf(columns, "", "max", "waiting", "queries/s", "open", "")
	for _, size := range sizes {
		if err := pool.SetMax(size); err != nil {
			return err
		}
		if err := watch(out, pool, load, fmt.Sprintf("SetMax(%d)", size), size); err != nil {
			return err
		}
	}

	if _, err := load.stop(); err != nil {
		return err
	}
	out.heading("3. Shrinking when idle: poolIdleTTL=%v, poolMin=%d", idleTTL, minimum)
	out.printf(columns, "", "max", "waiting", "queries/s", "open", "")
	if err := watch(out, pool, load, "callers gone", minimum); err != nil {
		return err
	}
	out.printf("\n")
	out.note(`In your program: sql.Open("pooledmysql", "app:pw@tcp(db:3306)/shop?poolMax=%d")`, connections)
	return nil
}

const columns = "%14s %4v %8v %10v %5v %s\n"

// watch prints a line at each tick, until the pool has settled on this many connections.
func watch(out screen, pool *pooledmysql.Pool, load *load, label string, open int) error {
	start := time.Now()
	for line := 1; ; line++ {
		served, since := load.served.Load(), time.Now()
		time.Sleep(tick)
		if err := load.err(); err != nil {
			return err
		}
		s := pool.Stats()
		rate := int(float64(load.served.Load()-served) / time.Since(since).Seconds())
		out.printf(columns, label, s.Max, s.Waiting, rate, s.Open, out.bar(green, float64(s.Open)/largest, 32))
		label = ""
		switch {
		case s.Open == open && line >= 3:
			return nil
		case time.Since(start) > patience:
			return fmt.Errorf("the pool has %d connections, not %d, and %d dials failed: does the server allow that many?",
				s.Open, open, s.DialFailures)
		}
	}
}
