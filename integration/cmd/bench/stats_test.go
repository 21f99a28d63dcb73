package main

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"
)

func TestMedianIsTheMiddleAndLeavesTheRoundsInOrder(t *testing.T) {
	for want, s := range map[float64]series{7: {7}, 2: {9, 1, 2}, 2.5: {4, 1, 3, 2}, never: {never, 1, never}} {
		before := slices.Clone(s)
		if got := s.median(); got != want || !slices.Equal(s, before) {
			t.Errorf("the median of %v is %v and leaves %v, want %v", before, got, s, want)
		}
	}
}

func TestPercentileIsTheNearestRank(t *testing.T) {
	for _, tc := range []struct{ samples, perMille, want int }{
		{1000, 500, 500}, {1000, 990, 990}, {1000, 999, 999}, {1000, 1000, 1000},
		{1, 500, 1}, {3, 500, 2}, {10, 990, 10}, {1001, 999, 1000},
	} {
		var sorted []time.Duration
		for i := range tc.samples {
			sorted = append(sorted, time.Duration(i+1)*time.Second)
		}
		if got := percentile(sorted, tc.perMille); got != float64(tc.want) {
			t.Errorf("%+v: got %v", tc, got)
		}
	}
	if got := percentile(nil, 500); !math.IsNaN(got) {
		t.Errorf("a percentile of nothing is %v", got)
	}
}

// rounds returns results in which each metric has the same values.
func rounds(theirs, us series) results {
	res := results{}
	for c, s := range map[contender]series{tuned: theirs, ours: us} {
		for _, v := range s {
			res[c] = append(res[c], figures{rate: v, p99: v})
		}
	}
	return res
}

func TestLeadPairsEachRoundWithItsOwnAndIsAboveOneWhenWeAreBetter(t *testing.T) {
	res := rounds(series{10, 100, 40}, series{20, 200, 10}) // the ratio of the medians is 0.5
	if got := res.lead(rate, tuned, ours); !slices.Equal(got, series{2, 2, 0.25}) {
		t.Errorf("the lead in rate is %v", got)
	}
	if got := res.lead(p99, tuned, ours); !slices.Equal(got, series{0.5, 0.5, 4}) {
		t.Errorf("the lead in latency is %v", got)
	}
}

func TestWorstFollowsTheMetricsDirection(t *testing.T) {
	res := rounds(nil, series{20, 200, 10})
	if least, most := res.worst(ours, rate), res.worst(ours, p99); least != 10 || most != 200 {
		t.Errorf("the worst rate is %v and the worst latency %v", least, most)
	}
}

func TestSummaryMergesTheCallers(t *testing.T) {
	refused := errors.New("refused")
	f, err := summarize([]caller{
		{calls: 5, failed: 2, measured: 2, err: refused, latencies: []time.Duration{4 * time.Second, time.Second}},
		{calls: 3, measured: 2, latencies: []time.Duration{3 * time.Second, 2 * time.Second}},
	}, 2*time.Second)
	if !errors.Is(err, refused) {
		t.Errorf("the error is %v", err)
	}
	for m, want := range (figures{successes: 4, rate: 2, cost: 0.5, failures: 2, failedShare: 0.25, p50: 2, p99: 4, slowest: 4}) {
		if f[m] != want {
			t.Errorf("%s is %v, want %v", m.name, f[m], want)
		}
	}
}
