package pooledotel

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/semconv/v1.45.0/dbconv"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/metrics/internal/fake"
)

// register returns instruments, and a function that collects them.
func register(t *testing.T, pools ...*pooledmysql.Pool) (*Instruments, func() []metricdata.Metrics) {
	t.Helper()
	reader := sdk.NewManualReader()
	in, err := Register(sdk.NewMeterProvider(sdk.WithReader(reader)), pools...)
	if err != nil {
		t.Fatal(err)
	}
	return in, func() (metrics []metricdata.Metrics) {
		var collected metricdata.ResourceMetrics
		if err := reader.Collect(t.Context(), &collected); err != nil {
			t.Fatal(err)
		}
		for _, scope := range collected.ScopeMetrics {
			metrics = append(metrics, scope.Metrics...)
		}
		return metrics
	}
}

// points returns a line for each sum, and for the count and the sum of each histogram.
func points(metrics []metricdata.Metrics) (lines []string) {
	add := func(name string, attrs attribute.Set, what string, value any) {
		lines = append(lines, fmt.Sprintf("%s{%s} %s %v", name, attrs.Encoded(attribute.DefaultEncoder()), what, value))
	}
	for _, m := range metrics {
		switch data := m.Data.(type) {
		case metricdata.Sum[int64]:
			for _, p := range data.DataPoints {
				add(m.Name, p.Attributes, map[bool]string{true: "total", false: "now"}[data.IsMonotonic], p.Value)
			}
		case metricdata.Histogram[float64]:
			for _, p := range data.DataPoints {
				add(m.Name, p.Attributes, "count", p.Count)
				add(m.Name, p.Attributes, "sum", p.Sum)
			}
		}
	}
	return lines
}

func wantPoints(t *testing.T, metrics []metricdata.Metrics, want ...string) {
	t.Helper()
	got := points(metrics)
	for _, line := range want {
		if !slices.Contains(got, line) {
			t.Errorf("no point %s", line)
		}
	}
}

const shop = "db.client.connection.pool.name=shop"

func TestCollectionShowsWhatEachPoolAndTheirBudgetDid(t *testing.T) {
	shared := pooledmysql.WithBudget(fake.Budget(t, "main", 9))
	in, collect := register(t, fake.Open(t, shared).Pool)
	fake.Busy(t, in.Add, shared, pooledmysql.WithName("shop"))

	wantPoints(t, collect(),
		"db.client.connection.count{"+shop+",db.client.connection.state=idle} now 1",
		"db.client.connection.count{"+shop+",db.client.connection.state=used} now 1",
		"db.client.connection.limit{"+shop+"} now 2",
		"db.client.connection.limit{db.client.connection.pool.name=default} now 100",
		"db.client.connection.timeouts{"+shop+"} total 1",
		"db.client.connection.wait_time{"+shop+"} count 3",
		"db.client.connection.use_time{"+shop+"} count 2",
		"db.client.connection.create_time{"+shop+"} count 2",
		"pooledmysql.wait.failures{"+shop+",reason=context} total 1",
		"pooledmysql.budget.limit{pooledmysql.budget.name=main} now 9",
		"pooledmysql.budget.connections{pooledmysql.budget.name=main,state=used} now 1",
	)
}

func TestNamesAndUnitsAreThoseOfTheConventions(t *testing.T) {
	in, collect := register(t)
	fake.Busy(t, in.Add)
	var got, want []string
	for _, m := range collect() {
		if !strings.HasPrefix(m.Name, "pooledmysql.") {
			got = append(got, m.Name+" in "+m.Unit)
		}
	}
	for _, m := range []interface {
		Name() string
		Unit() string
	}{
		dbconv.ClientConnectionCount{}, dbconv.ClientConnectionLimit{}, dbconv.ClientConnectionIdleMin{},
		dbconv.ClientConnectionPendingRequests{}, dbconv.ClientConnectionTimeouts{},
		dbconv.ClientConnectionWaitTime{}, dbconv.ClientConnectionUseTime{}, dbconv.ClientConnectionCreateTime{},
	} {
		want = append(want, m.Name()+" in "+m.Unit())
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("\ngot  %q\nwant %q", got, want)
	}
}

func TestEachDurationFeedsItsOwnHistogramInSecondsWithoutAllocating(t *testing.T) {
	in, collect := register(t)
	o, _ := in.observe("shop")
	o.Wait(250 * time.Millisecond)
	o.Use(2 * time.Second)
	o.Dial(3 * time.Second)
	wantPoints(t, collect(),
		"db.client.connection.wait_time{"+shop+"} sum 0.25",
		"db.client.connection.use_time{"+shop+"} sum 2",
		"db.client.connection.create_time{"+shop+"} sum 3",
	)
	if n := testing.AllocsPerRun(1000, func() { o.Wait(time.Millisecond) }); n != 0 {
		t.Errorf("an observation allocates %v times", n)
	}
}

func TestRemoveAndCloseEndTheReports(t *testing.T) {
	a, b := fake.Open(t, pooledmysql.WithName("a")), fake.Open(t, pooledmysql.WithName("b"))
	in, collect := register(t, a.Pool, b.Pool)
	reported := func(name string) bool {
		return slices.ContainsFunc(points(collect()), func(line string) bool { return strings.Contains(line, "pool.name="+name) })
	}
	if !reported("a") {
		t.Fatal("a is not reported")
	}
	in.Remove(a.Pool)
	a.Hold(t)
	if reported("a") || !reported("b") {
		t.Errorf("after removing a: %q", points(collect()))
	}
	if err := in.Close(); err != nil {
		t.Fatal(err)
	}
	b.Hold(t)
	if got := points(collect()); got != nil {
		t.Errorf("after Close: %q", got)
	}
}

var errRefused = errors.New("refused")

type refusingProvider struct{ noop.MeterProvider }

func (refusingProvider) Meter(string, ...metric.MeterOption) metric.Meter { return refusingMeter{} }

type refusingMeter struct{ noop.Meter }

func (refusingMeter) Int64ObservableCounter(string, ...metric.Int64ObservableCounterOption) (metric.Int64ObservableCounter, error) {
	return nil, errRefused
}

func TestRegisterReturnsTheProvidersError(t *testing.T) {
	if _, err := Register(refusingProvider{}); !errors.Is(err, errRefused) {
		t.Errorf("got %v", err)
	}
}
