package main

import (
	"math"
	"slices"
	"time"
)

// A metric is something that a round measures.
type metric struct {
	name           string
	unit           unit
	higherIsBetter bool
}

// The metrics of every load. Suites add their own.
var (
	successes   = metric{"calls", count, true}
	rate        = metric{"calls a second", count, true}
	cost        = metric{name: "time for each", unit: seconds} // 1 / rate
	failures    = metric{name: "failed calls"}
	failedShare = metric{name: "share of calls that failed", unit: share}
	p50         = metric{name: "p50", unit: seconds}
	p99         = metric{name: "p99", unit: seconds}
	p999        = metric{name: "p99.9", unit: seconds}
	slowest     = metric{name: "slowest call", unit: seconds}
)

// Metrics that several suites share.
var (
	dials        = metric{name: "dials"}
	peakSessions = metric{name: "most sessions on the server"}
)

// never is the time taken by what did not happen.
var never = math.Inf(1)

// figures are what one round measured.
type figures map[metric]float64

// results hold each contender's rounds, in order.
type results map[contender][]figures

// A series has one value for each round.
type series []float64

func (r results) of(c contender, m metric) series {
	var s series
	for _, round := range r[c] {
		s = append(s, round[m])
	}
	return s
}

// lead returns, for each round, how many times better we did than they did.
func (r results) lead(m metric, them, us contender) series {
	if !m.higherIsBetter {
		them, us = us, them
	}
	ratios := r.of(us, m)
	for i, theirs := range r.of(them, m) {
		ratios[i] /= theirs
	}
	return ratios
}

// worst returns a contender's worst round.
func (r results) worst(c contender, m metric) float64 {
	if m.higherIsBetter {
		return slices.Min(r.of(c, m))
	}
	return slices.Max(r.of(c, m))
}

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// percentile returns, in seconds, the least sample that at least perMille
// thousandths of the sorted samples do not exceed. With none it returns NaN.
func percentile(sorted []time.Duration, perMille int) float64 {
	if len(sorted) == 0 {
		return math.NaN()
	}
	return sorted[(len(sorted)*perMille+999)/1000-1].Seconds()
}
