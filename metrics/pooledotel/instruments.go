// Package pooledotel reports pools and their budgets to OpenTelemetry, under the
// db.client.connection.* semantic conventions.
//
//	instruments, err := pooledotel.Register(otel.GetMeterProvider(), pool)
package pooledotel

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/metrics/internal/catalog"
	"github.com/pooledmysql/pooledmysql/metrics/internal/watch"
)

const scope = "github.com/pooledmysql/pooledmysql/metrics/pooledotel"

// Instruments report any number of pools, and the budgets that they share. A
// provider needs one set of them. They are safe for concurrent use.
type Instruments struct {
	set        *watch.Set
	pool       family[pooledmysql.Stats]
	budget     family[pooledmysql.BudgetStats]
	histograms []metric.Float64Histogram // one for each of catalog.Histograms
	callback   metric.Registration
}

// Register makes the instruments in provider, and reports pools through them.
func Register(provider metric.MeterProvider, pools ...*pooledmysql.Pool) (*Instruments, error) {
	in := new(Instruments)
	in.set = watch.NewSet(in.observe)
	if err := in.register(provider.Meter(scope)); err != nil {
		return nil, fmt.Errorf("pooledotel: %w", err)
	}
	in.Add(pools...)
	return in, nil
}

func (in *Instruments) register(meter metric.Meter) (err error) {
	for _, h := range catalog.Histograms {
		histogram, err := meter.Float64Histogram(h.Name,
			metric.WithUnit(h.Unit), metric.WithDescription(h.Help), metric.WithExplicitBucketBoundaries(catalog.Buckets...))
		if err != nil {
			return err
		}
		in.histograms = append(in.histograms, histogram)
	}
	if err := errors.Join(in.pool.register(meter, catalog.Pool), in.budget.register(meter, catalog.Budget)); err != nil {
		return err
	}
	in.callback, err = meter.RegisterCallback(in.collect, append(in.pool.observables(), in.budget.observables()...)...)
	return err
}

// Add starts to report pools, each named by its poolName. Those without one are
// "default", "default-2" and so on. A pool replaces a closed one of its name.
func (in *Instruments) Add(pools ...*pooledmysql.Pool) { in.set.Add(pools...) }

// Remove stops reporting pools. Until then a closed pool is reported as empty.
// An SDK that exports cumulative histograms goes on repeating their last values.
func (in *Instruments) Remove(pools ...*pooledmysql.Pool) { in.set.Remove(pools...) }

// Close removes every pool, and detaches the instruments from their provider.
func (in *Instruments) Close() error {
	in.set.Clear()
	return in.callback.Unregister()
}

func (in *Instruments) observe(label string) (o pooledmysql.Observer, forget func()) {
	// Built once, so that a caller's path allocates nothing.
	opts := []metric.RecordOption{metric.WithAttributes(attribute.String(catalog.Pool.Key, label))}
	for i, h := range catalog.Histograms {
		histogram := in.histograms[i]
		h.Feed(&o, func(d time.Duration) { histogram.Record(context.Background(), d.Seconds(), opts...) })
	}
	return o, func() {}
}

func (in *Instruments) collect(_ context.Context, o metric.Observer) error {
	pools, budgets := in.set.Sources()
	for label, p := range pools {
		in.pool.collect(o, label, p.Stats())
	}
	for label, b := range budgets {
		in.budget.collect(o, label, b.Stats())
	}
	return nil
}

// A family is a [catalog.Family] with an instrument for each metric.
type family[S any] struct {
	catalog.Family[S]
	instruments []metric.Int64Observable
}

func (f *family[S]) register(meter metric.Meter, from catalog.Family[S]) (err error) {
	f.Family, f.instruments = from, make([]metric.Int64Observable, len(from.Metrics))
	for i, m := range f.Metrics {
		unit, help := metric.WithUnit(m.Unit), metric.WithDescription(m.Help)
		if m.Total {
			f.instruments[i], err = meter.Int64ObservableCounter(m.Name, unit, help)
		} else {
			f.instruments[i], err = meter.Int64ObservableUpDownCounter(m.Name, unit, help)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *family[S]) observables() (list []metric.Observable) {
	for _, instrument := range f.instruments {
		list = append(list, instrument)
	}
	return list
}

func (f *family[S]) collect(o metric.Observer, label string, stats S) {
	for i, m := range f.Metrics {
		for _, series := range m.Series {
			attrs := []attribute.KeyValue{attribute.String(f.Key, label)}
			if m.Key != "" {
				attrs = append(attrs, attribute.String(m.Key, series.Value))
			}
			o.ObserveInt64(f.instruments[i], series.Read(&stats), metric.WithAttributes(attrs...))
		}
	}
}
