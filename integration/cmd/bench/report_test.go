package main

import (
	"math"
	"strings"
	"testing"
)

func TestFiguresAreWrittenInTheirUnits(t *testing.T) {
	for _, tc := range []struct {
		unit unit
		v    float64
		want string
	}{
		{count, 0, "0"}, {count, 0.01234, "0.0123"}, {count, 99.96, "100"}, {count, 999.6, "1,000"}, {count, -1234567, "-1,234,567"},
		{seconds, 0, "0 s"}, {seconds, 1.5, "1.5 s"}, {seconds, 0.04567, "45.7 ms"}, {seconds, 2e-6, "2 µs"}, {seconds, 44e-9, "44 ns"},
		{seconds, never, "never"}, {seconds, math.NaN(), blank}, {share, 0.95, "95%"}, {bytes, 8192, "8,192 B"}, {times, 2, "2.00x"},
	} {
		if got := tc.unit.format(tc.v); got != tc.want {
			t.Errorf("%v is written %q, want %q", tc.v, got, tc.want)
		}
	}
}

func TestOnlyAFiniteFigureWithinItsBoundMeetsATarget(t *testing.T) {
	for _, tc := range []struct {
		target target
		v      float64
		met    bool
	}{
		{atLeast(2), 2, true}, {atLeast(2), 1.999, false}, {above(1), 1, false}, {above(1), 1.001, true},
		{atMost(0), 0, true}, {atMost(0), 1, false}, {under(300), 300, false}, {under(300), 299, true},
		{atLeast(1), math.Inf(1), false}, {atLeast(1), math.NaN(), false}, {atMost(1), math.NaN(), false},
	} {
		if got := new(report).judge(tc.target, tc.v); (got == "yes") != tc.met {
			t.Errorf("%v against %s: %s", tc.v, tc.target.format(count), got)
		}
	}
}

func TestRatiosAreJudgedOnTheMedianAndLimitsOnTheWorstRound(t *testing.T) {
	res := rounds(series{10, 100, 40}, series{20, 200, 10})
	r := report{current: "reads"}
	r.compare(res, rate, tuned, ours, atLeast(2))
	r.limit(res, p99, atMost(100))
	r.compare(res, p99, tuned, ours, noTarget)
	var out strings.Builder
	r.flush(&out, "Title", "Method.")

	const want = `## Title

Method.

| Case | Figure | Beside | Theirs | Ours | Ratio | Target | Met |
| --- | --- | --- | --- | --- | --- | --- | --- |
| reads | calls a second | stock tuned | 40 | 20 | 2.00x (0.25–2.00) | at least 2.00x | yes |
| reads | p99 | stock tuned | 40 s | 20 s | 0.50x (0.50–4.00) | – | – |

| Case | Figure | Stock tuned | Ours | Target | Met |
| --- | --- | --- | --- | --- | --- |
| reads | p99 | 100 s | 200 s | at most 100 s | **no** |

`
	if out.String() != want || r.targets != 2 || r.met != 1 {
		t.Errorf("%d of %d targets met, in:\n%s", r.met, r.targets, &out)
	}
}
