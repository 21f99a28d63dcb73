package main

import (
	"fmt"
	"html"
	"strings"
)

// The chart has a background of its own, since a page's theme need not be the system's.
const chartStyle = `
svg { font: 13px system-ui, "Segoe UI", Helvetica, Arial, sans-serif }
text { fill: #1f2328 } .card { fill: #fff; stroke: #d1d9e0 } .note { fill: #59636e; font-size: 11px }
.title { font-size: 16px } .title, .heading, text.ours { font-weight: 600 }
rect.stock { fill: #818b98 } rect.ours { fill: #0969da }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .card { fill: #0d1117; stroke: #3d444d } .note { fill: #9198a1 } rect.ours { fill: #4493f8 }
}`

// The chart's measures, in pixels.
const (
	chartWidth  = 880
	chartMargin = 20
	rowsTop     = 92
	rowHeight   = 56
	latencyLeft = 245
	latencyRoom = 285 // for the longest bar
	rateLeft    = 645
	rateRoom    = 160
)

type canvas struct{ strings.Builder }

func (c *canvas) text(x, y float64, class, s string) {
	fmt.Fprintf(c, "<text x=\"%.0f\" y=\"%.0f\" class=%q>%s</text>\n", x, y, class, html.EscapeString(s))
}

// bar draws a bar, centred on y, with its label after it.
func (c *canvas) bar(x, y, width, height, opacity float64, class, label string) {
	if !(width >= 1) { // NaN too, from a round in which no call ended
		width = 1
	}
	fmt.Fprintf(c, "<rect x=\"%.0f\" y=\"%.0f\" width=\"%.1f\" height=\"%.0f\" rx=\"2\" opacity=\"%g\" class=%q/>\n",
		x, y-height/2, width, height, opacity, class)
	c.text(x+width+6, y+4, "note", label)
}

// chart returns an SVG of every contender's latencies and throughput.
func chart(res results, server string) string {
	var longest, fastest float64
	for _, c := range everyone {
		fastest = max(fastest, res.of(c, rate).median())
		if !c.unlimited { // its dials can take so long that the other bars would vanish
			longest = max(longest, res.of(c, p999).median())
		}
	}

	var svg canvas
	height := rowsTop + rowHeight*len(everyone) + 8
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>Latency and throughput of pooledmysql and the stock driver</title>
<style>%s
</style>
<rect x="0.5" y="0.5" width="%d" height="%d" rx="6" class="card"/>
`, chartWidth, height, chartStyle, chartWidth-1, height-1)
	svg.text(chartMargin, 32, "title", "Point reads from 1,000 callers on 10 connections")
	svg.text(chartMargin, 50, "note", server+" on loopback; the median of "+quantity(len(res[ours]), "round"))
	svg.text(latencyLeft, rowsTop-10, "heading", "Latency of a successful read")
	svg.text(rateLeft, rowsTop-10, "heading", "Successful reads a second")

	for i, c := range everyone {
		y, class := float64(rowsTop+rowHeight*i+rowHeight/2), "stock"
		if c.ours {
			class = "ours"
		}
		svg.text(chartMargin, y+4, class, c.name)
		if c.unlimited {
			svg.text(chartMargin, y+19, "note", "no limit; "+share.format(res.of(c, failedShare).median())+" of calls failed")
		}
		for j, m := range []metric{p50, p99, p999} {
			v := res.of(c, m).median()
			label := m.name + ": " + seconds.format(v)
			if v > longest {
				v, label = longest, label+" →"
			}
			svg.bar(latencyLeft, y+14*float64(j-1), latencyRoom*v/longest, 12, []float64{0.5, 0.75, 1}[j], class, label)
		}
		v := res.of(c, rate).median()
		svg.bar(rateLeft, y, rateRoom*v/fastest, 20, 1, class, count.format(v))
	}
	return svg.String() + "</svg>\n"
}
