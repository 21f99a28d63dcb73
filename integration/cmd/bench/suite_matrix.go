package main

import "time"

var matrixSuite = suite{
	name:  "matrix",
	title: "Every workload",
	method: `Successful calls a second on 10 connections, on loopback and through a relay that adds 1 ms to each round
trip. The transaction reads one row and updates another. The stock defaults set no limit on connections, so they
may use more than 10, and their calls fail once the server is full. The target for both ratios is at least 1.`,
	run: (*bench).matrix,
}

func (b *bench) matrix() {
	const ms = time.Millisecond
	workloads := []struct {
		name    string
		work    workload
		minimum time.Duration // of a round
	}{
		{"point read", pointRead, 0},
		{"upsert", upsert, 0},
		{"transaction", transaction, 0},
		{"10,000 rows", scan, 300 * ms},
	}
	crowds := []struct {
		callers int
		length  time.Duration
	}{{1, 100 * ms}, {10, 200 * ms}, {1000, 200 * ms}, {10_000, 300 * ms}}

	for _, latency := range []time.Duration{0, ms} {
		for _, w := range workloads {
			for _, c := range crowds {
				r := race{work: w.work, callers: c.callers, latency: latency, rounds: 5, length: max(c.length, w.minimum)}
				if b.wants(r.name(w.name)) {
					b.matrixRow(b.race(r, everyone...))
				}
			}
		}
	}
}

var matrixColumns = []string{
	"Case", "Stock defaults", "Stock tuned", "Stock interpolated", "Stock hand-prepared", "Ours", "Ours hand-prepared",
	"Ours / tuned", "Met", "Both hand-prepared", "Met",
}

func (b *bench) matrixRow(res results) {
	var values []string
	for _, c := range everyone {
		value := count.format(res.of(c, rate).median())
		if failed := res.of(c, failedShare).median(); failed > 0 {
			value += " (" + share.format(failed) + " failed)"
		}
		values = append(values, value)
	}
	for _, lead := range []series{res.lead(rate, tuned, ours), res.lead(rate, prepared, oursPrepared)} {
		values = append(values, spread(lead), b.judge(atLeast(1), lead.median()))
	}
	b.row(matrixColumns, values...)
}
