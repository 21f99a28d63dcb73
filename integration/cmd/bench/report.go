package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// A target is a bound on a figure. The zero target is none.
type target struct {
	relation string
	bound    float64
	holds    func(v float64) bool
}

func atLeast(n float64) target { return target{"at least", n, func(v float64) bool { return v >= n }} }
func above(n float64) target   { return target{"above", n, func(v float64) bool { return v > n }} }
func atMost(n float64) target  { return target{"at most", n, func(v float64) bool { return v <= n }} }
func under(n float64) target   { return target{"under", n, func(v float64) bool { return v < n }} }

var (
	noTarget = target{}
	level    = atLeast(0.97) // within 3%
)

// A report collects the current suite's tables, and the run's totals.
type report struct {
	current string // the case being run
	tables  []*table
	notes   []string

	targets, met int
	broken       bool
}

type table struct {
	columns []string
	rows    []string
}

var (
	ratioColumns = []string{"Case", "Figure", "Beside", "Theirs", "Ours", "Ratio", "Target", "Met"}
	limitColumns = []string{"Case", "Figure", "Stock tuned", "Ours", "Target", "Met"}
	aloneColumns = []string{"Case", "Figure", "Ours", "Target", "Met"}
)

// row adds a row for the current case to the table that has these columns.
func (r *report) row(columns []string, values ...string) {
	i := slices.IndexFunc(r.tables, func(t *table) bool { return slices.Equal(t.columns, columns) })
	if i < 0 {
		i, r.tables = len(r.tables), append(r.tables, &table{columns: columns})
	}
	r.tables[i].rows = append(r.tables[i].rows, cells(append([]string{r.current}, values...)...))
}

// compare reports how far we lead them on a metric. The target is for that ratio.
func (r *report) compare(res results, m metric, them, us contender, t target) {
	lead, figure := res.lead(m, them, us), m.name
	if us.prepared {
		figure += ", hand-prepared"
	}
	r.row(ratioColumns, figure, them.name, m.unit.format(res.of(them, m).median()), m.unit.format(res.of(us, m).median()),
		spread(lead), t.format(times), r.judge(t, lead.median()))
}

// limit reports our worst round on a metric, beside the tuned stock driver's if it ran.
func (r *report) limit(res results, m metric, t target) {
	v := res.worst(ours, m)
	if res[tuned] == nil {
		r.figure(m, v, t)
		return
	}
	r.row(limitColumns, m.name, m.unit.format(res.worst(tuned, m)), m.unit.format(v), t.format(m.unit), r.judge(t, v))
}

// figure reports one value of ours.
func (r *report) figure(m metric, v float64, t target) {
	r.row(aloneColumns, m.name, m.unit.format(v), t.format(m.unit), r.judge(t, v))
}

// judge counts a target, and says whether v meets it. A round too short for any
// call to end gives no finite figure, and meets nothing.
func (r *report) judge(t target, v float64) string {
	if t.holds == nil {
		return blank
	}
	r.targets++
	if !t.holds(v) || math.IsInf(v, 0) {
		return "**no**"
	}
	r.met++
	return "yes"
}

// fail notes that the current case went wrong, so that its figures are not to be trusted.
func (r *report) fail(format string, values ...any) {
	r.broken = true
	if note := "**" + r.current + "**: " + fmt.Sprintf(format, values...); !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
	}
}

// flush writes what was collected as a section of Markdown, if anything was.
func (r *report) flush(w io.Writer, title, method string) {
	if len(r.tables) == 0 {
		return
	}
	fmt.Fprintf(w, "## %s\n\n%s\n\n", title, method)
	for _, t := range r.tables {
		rule := slices.Repeat([]string{"---"}, len(t.columns))
		fmt.Fprintf(w, "%s\n%s\n%s\n\n", cells(t.columns...), cells(rule...), strings.Join(t.rows, "\n"))
	}
	for _, note := range r.notes {
		fmt.Fprintf(w, "%s\n\n", note)
	}
	r.tables, r.notes = nil, nil
}

func (t target) format(u unit) string {
	switch {
	case t.holds == nil:
		return blank
	case t.bound == 0:
		return "none"
	}
	return t.relation + " " + u.format(t.bound)
}

// spread writes the median of ratios, and their range.
func spread(ratios series) string {
	return fmt.Sprintf("%s (%.2f–%.2f)", times.format(ratios.median()), slices.Min(ratios), slices.Max(ratios))
}

func cells(values ...string) string {
	row := "|"
	for _, v := range values {
		row += " " + strings.ReplaceAll(v, "|", `\|`) + " |"
	}
	return row
}
