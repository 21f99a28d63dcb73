// Package pooledprom reports pools and their budgets to Prometheus.
//
//	prometheus.MustRegister(pooledprom.NewCollector(pool))
//
// The names are OpenTelemetry's db.client.connection.* as Prometheus spells
// them, so a dashboard works with this package and with pooledotel alike.
package pooledprom

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/metrics/internal/catalog"
	"github.com/pooledmysql/pooledmysql/metrics/internal/watch"
)

// A Collector reports any number of pools, and the budgets that they share. A
// registry takes one. It is safe for concurrent use.
type Collector struct {
	set        *watch.Set
	pool       family[pooledmysql.Stats]
	budget     family[pooledmysql.BudgetStats]
	histograms []*prometheus.HistogramVec // one for each of catalog.Histograms
}

var _ prometheus.Collector = (*Collector)(nil)

// NewCollector returns a Collector of pools.
func NewCollector(pools ...*pooledmysql.Pool) *Collector {
	c := &Collector{pool: newFamily(catalog.Pool), budget: newFamily(catalog.Budget)}
	for _, h := range catalog.Histograms {
		opts := prometheus.HistogramOpts{Name: spell(h.Name) + "_seconds", Help: h.Help, Buckets: catalog.Buckets}
		c.histograms = append(c.histograms, prometheus.NewHistogramVec(opts, []string{spell(catalog.Pool.Key)}))
	}
	c.set = watch.NewSet(c.observe)
	c.Add(pools...)
	return c
}

// Add starts to report pools, each labelled with its poolName. Those without one
// are "default", "default-2" and so on. A pool replaces a closed one of its name.
func (c *Collector) Add(pools ...*pooledmysql.Pool) { c.set.Add(pools...) }

// Remove stops reporting pools. Until then a closed pool is reported as empty.
func (c *Collector) Remove(pools ...*pooledmysql.Pool) { c.set.Remove(pools...) }

func (c *Collector) observe(label string) (o pooledmysql.Observer, forget func()) {
	for i, h := range catalog.Histograms {
		series := c.histograms[i].WithLabelValues(label)
		h.Feed(&o, func(d time.Duration) { series.Observe(d.Seconds()) })
	}
	return o, func() {
		for _, h := range c.histograms {
			h.DeleteLabelValues(label)
		}
	}
}

// Describe implements [prometheus.Collector].
func (c *Collector) Describe(ch chan<- *prometheus.Desc) {
	c.pool.describe(ch)
	c.budget.describe(ch)
	for _, h := range c.histograms {
		h.Describe(ch)
	}
}

// Collect implements [prometheus.Collector].
func (c *Collector) Collect(ch chan<- prometheus.Metric) {
	pools, budgets := c.set.Sources()
	for label, p := range pools {
		c.pool.collect(ch, label, p.Stats())
	}
	for label, b := range budgets {
		c.budget.collect(ch, label, b.Stats())
	}
	for _, h := range c.histograms {
		h.Collect(ch)
	}
}

// A family is a [catalog.Family] with a descriptor for each metric.
type family[S any] []metric[S]

type metric[S any] struct {
	catalog.Metric[S]
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func newFamily[S any](from catalog.Family[S]) (f family[S]) {
	for _, m := range from.Metrics {
		name, kind, labels := spell(m.Name), prometheus.GaugeValue, []string{spell(from.Key)}
		if m.Total {
			name, kind = name+"_total", prometheus.CounterValue
		}
		if m.Key != "" {
			labels = append(labels, spell(m.Key))
		}
		f = append(f, metric[S]{m, prometheus.NewDesc(name, m.Help, labels, nil), kind})
	}
	return f
}

func (f family[S]) describe(ch chan<- *prometheus.Desc) {
	for _, m := range f {
		ch <- m.desc
	}
}

func (f family[S]) collect(ch chan<- prometheus.Metric, label string, stats S) {
	for _, m := range f {
		for _, series := range m.Series {
			labels := []string{label, series.Value}
			if m.Key == "" {
				labels = labels[:1]
			}
			// It cannot fail: the driver takes only names that are valid UTF-8.
			ch <- prometheus.MustNewConstMetric(m.desc, m.kind, float64(series.Read(&stats)), labels...)
		}
	}
}

func spell(name string) string { return strings.ReplaceAll(name, ".", "_") }
