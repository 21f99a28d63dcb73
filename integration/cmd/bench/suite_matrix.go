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
	workloads := []struct {
		name   string
		work   workload
		length time.Duration
	}{
		{"point read", pointRead, shortRound},
		{"upsert", upsert, shortRound},
		{"transaction", transaction, shortRound},
		{"10,000 rows", scan, shortRound * 3 / 2}, // few calls fit in a round
	}
	for _, latency := range []time.Duration{0, time.Millisecond} {
		for _, w := range workloads {
			for _, callers := range []int{1, 10, 1000, 10_000} {
				r := race{work: w.work, callers: callers, latency: latency, rounds: 3, length: w.length}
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
