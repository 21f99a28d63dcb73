package main

import (
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql"
)

const (
	crowd       = 1000
	connections = 10
	round       = 1500 * time.Millisecond
)

// A result is one contender's round.
type result struct {
	latencies []time.Duration // in rising order
	elapsed   time.Duration
}

// compareWaits gives both pools the same crowd, one after the other.
func compareWaits(out screen, cfg *mysql.Config) error {
	out.heading("1. A crowd: %d callers on %d connections, queries of 1 ms", crowd, connections)
	out.note("database/sql serves its waiters at random; pooledmysql, in order of arrival.")

	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return err
	}
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	stock, err := measure(db)
	if err != nil {
		return err
	}

	if db, _, err = openPooled(cfg, pooledmysql.WithMax(connections)); err != nil {
		return err
	}
	ours, err := measure(db)
	if err != nil {
		return err
	}

	drawHistogram(out, stock, ours)
	return nil
}

// measure runs a round on db, with its connections open beforehand, and closes it.
func measure(db *sql.DB) (result, error) {
	defer db.Close()
	warmUp := startLoad(db, 2*connections, 10*time.Millisecond)
	time.Sleep(round / 10)
	if _, err := warmUp.stop(); err != nil {
		return result{}, err
	}
	start := time.Now()
	load := startLoad(db, crowd, time.Millisecond)
	for time.Sleep(round); load.served.Load() == 0 && load.err() == nil; {
		time.Sleep(tick)
	}
	latencies, err := load.stop()
	return result{latencies, time.Since(start)}, err
}

func (r result) quantile(q float64) time.Duration {
	return r.latencies[int(q*float64(len(r.latencies)-1))]
}

// share returns the part of the calls that took at least from and less than to.
func (r result) share(from, to time.Duration) float64 {
	i, _ := slices.BinarySearch(r.latencies, from)
	j, _ := slices.BinarySearch(r.latencies, to)
	return float64(j-i) / float64(len(r.latencies))
}

func drawHistogram(out screen, stock, ours result) {
	const rows, barWidth = 14, 22
	row := func(label, left, right string) { out.printf("%16s  %-30s %s\n", label, left, right) }

	longest := max(stock.quantile(1), ours.quantile(1))
	step := roundUp(longest / rows)
	tallest := 0.0
	for from := time.Duration(0); from <= longest; from += step {
		tallest = max(tallest, stock.share(from, from+step), ours.share(from, from+step))
	}
	cell := func(c colour, share float64) string {
		percent := ""
		switch {
		case share >= 0.001:
			percent = fmt.Sprintf("%.1f%%", 100*share)
		case share > 0:
			percent = "<0.1%"
		}
		return fmt.Sprintf("%6s %s", percent, out.bar(c, share/tallest, barWidth))
	}

	out.printf("\n")
	row("latency", "database/sql", "pooledmysql")
	for from, to := time.Duration(0), step; from <= longest; from, to = to, to+step {
		label := fmt.Sprintf("%d-%d ms", from.Milliseconds(), to.Milliseconds())
		row(label, cell(yellow, stock.share(from, to))+" ", cell(green, ours.share(from, to)))
	}

	out.printf("\n")
	for _, q := range []struct {
		label string
		at    float64
	}{{"median", 0.5}, {"p99", 0.99}, {"slowest", 1}} {
		ms := func(r result) string { return fmt.Sprintf("%6d ms", r.quantile(q.at).Milliseconds()) }
		row(q.label, ms(stock), ms(ours))
	}
	rate := func(r result) string { return fmt.Sprintf("%6.0f", float64(len(r.latencies))/r.elapsed.Seconds()) }
	row("queries/s", rate(stock), rate(ours))
}

// roundUp returns the first of 1, 2, 5, 10, 20, 50… ms that is at least d.
func roundUp(d time.Duration) time.Duration {
	for unit := time.Millisecond; ; unit *= 10 {
		for _, step := range []time.Duration{unit, 2 * unit, 5 * unit} {
			if step >= d {
				return step
			}
		}
	}
}
