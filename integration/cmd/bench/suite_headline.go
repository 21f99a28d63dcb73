package main

import (
	"os"
	"time"
)

var headlineSuite = suite{
	name:  "headline",
	title: "Point reads on 10 connections",
	method: `Each caller reads one random row by its key, again and again. "Tuned" is ` + "`SetMaxOpenConns` = `SetMaxIdleConns`" + ` = 10,
"interpolated" adds ` + "`interpolateParams=true`" + `, and "hand-prepared" shares one ` + "`sql.Stmt`" + `. Unless a row says
otherwise, pooledmysql gets plain ` + "`QueryRowContext`" + ` calls. A latency includes the wait for a connection.`,
	run: (*bench).headline,
}

func (b *bench) headline() {
	few := race{work: pointRead, callers: 10, rounds: 31}
	if b.wants(few.name("point read")) {
		b.compareRates(b.race(few, everyone[1:]...))
	}

	// The warm-up has to outlast the stock driver's slowest calls, or its tail is cut short.
	many := race{work: pointRead, callers: 1000, rounds: 11, length: 1200 * time.Millisecond}
	if b.wants(many.name("point read")) {
		res := b.race(many, everyone...)
		b.compareRates(res)
		b.compare(res, p99, tuned, ours, atLeast(6))
		b.compare(res, p99, prepared, ours, atLeast(3))
		b.compare(res, p99, prepared, oursPrepared, atLeast(3))
		b.compare(res, p999, prepared, oursPrepared, atLeast(4))
		b.tabulateLatencies(res)
		if b.svg != "" {
			check(os.WriteFile(b.svg, []byte(chart(res, b.serverVersion())), 0o644))
		}
	}

	for _, callers := range []int{10, 1000} {
		far := race{work: pointRead, callers: callers, latency: time.Millisecond, rounds: 11}
		b.duel("point read", far, tuned, ours, atLeast(1.9))
	}
}

func (b *bench) compareRates(res results) {
	b.compare(res, rate, tuned, ours, atLeast(2))
	b.compare(res, rate, interpolated, ours, above(1))
	b.compare(res, rate, prepared, ours, level)
	b.compare(res, rate, prepared, oursPrepared, atLeast(1))
}

// tabulateLatencies reports what the chart shows.
func (b *bench) tabulateLatencies(res results) {
	columns := []string{"Case", "Contender", "Calls a second", "p50", "p99", "p99.9", "Failed"}
	for _, c := range everyone {
		values := []string{c.name}
		for _, m := range []metric{rate, p50, p99, p999, failedShare} {
			values = append(values, m.unit.format(res.of(c, m).median()))
		}
		b.row(columns, values...)
	}
}
