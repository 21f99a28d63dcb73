// Package catalog lists the metrics, once for both exporters, under their
// OpenTelemetry names. What the semantic conventions do not cover is named
// pooledmysql.*, since they reserve their own namespaces.
package catalog

import (
	"time"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/pool"
)

// An Info describes a metric.
type Info struct{ Name, Unit, Help string }

// A Metric is read from a snapshot S at each collection.
type Metric[S any] struct {
	Info
	Total  bool   // it only grows
	Key    string // the attribute that tells its series apart, if it has several
	Series []Series[S]
}

// A Series is one number of a Metric.
type Series[S any] struct {
	Value string // of the metric's Key
	Read  func(*S) int64
}

// A Family is the metrics of one kind of source.
type Family[S any] struct {
	Key     string // the attribute that names the source
	Metrics []Metric[S]
}

type (
	stats       = pooledmysql.Stats
	budgetStats = pooledmysql.BudgetStats
)

const (
	connections = "{connection}"
	requests    = "{request}"
	stateKey    = "db.client.connection.state"
)

// Pool is the metrics of a pool.
var Pool = Family[stats]{Key: "db.client.connection.pool.name", Metrics: []Metric[stats]{
	{
		Info: Info{"db.client.connection.count", connections, "Open connections, by state."},
		Key:  stateKey,
		Series: []Series[stats]{
			{"idle", func(s *stats) int64 { return int64(s.Idle) }},
			{"used", func(s *stats) int64 { return int64(s.InUse) }},
		},
	},
	{
		Info:   Info{"db.client.connection.limit", connections, "The most connections allowed."},
		Series: only(func(s *stats) int64 { return int64(s.Max) }),
	},
	{
		Info:   Info{"db.client.connection.idle.min", connections, "Connections kept open even when idle."},
		Series: only(func(s *stats) int64 { return int64(s.Min) }),
	},
	{
		Info:   Info{"db.client.connection.pending_requests", requests, "Callers waiting for a connection."},
		Series: only(func(s *stats) int64 { return int64(s.Waiting) }),
	},
	{
		// A Go caller's timeout is mostly its context's, so that counts too.
		Info:   Info{"db.client.connection.timeouts", "{timeout}", "Waits that ended without a connection, by a context, a timeout or a stall."},
		Total:  true,
		Series: only(func(s *stats) int64 { return s.Canceled + s.Timeouts + s.Stalls }),
	},
	{
		Info: Info{"pooledmysql.changing", connections, "Connections that hold a slot while they open or close."},
		Key:  "phase",
		Series: []Series[stats]{
			{"dialing", func(s *stats) int64 { return int64(s.Dialing) }},
			{"closing", func(s *stats) int64 { return int64(s.Closing) }},
		},
	},
	{
		Info:   Info{"pooledmysql.leases", "{lease}", "Times a connection was lent."},
		Total:  true,
		Series: only(func(s *stats) int64 { return s.Acquires }),
	},
	{
		Info:   Info{"pooledmysql.waits", requests, "Callers who waited for more than a dial or a check of their own."},
		Total:  true,
		Series: only(func(s *stats) int64 { return s.Waits }),
	},
	{
		Info:  Info{"pooledmysql.wait.failures", requests, "Callers who got no connection, by reason."},
		Total: true,
		Key:   "reason",
		Series: []Series[stats]{
			{"context", func(s *stats) int64 { return s.Canceled }},
			{"timeout", func(s *stats) int64 { return s.Timeouts }},
			{"stalled", func(s *stats) int64 { return s.Stalls }},
			{"queue_full", func(s *stats) int64 { return s.Refused }},
		},
	},
	{
		Info:   Info{"pooledmysql.dials", "{dial}", "Dials started."},
		Total:  true,
		Series: only(func(s *stats) int64 { return s.Dials }),
	},
	{
		Info:   Info{"pooledmysql.dial.failures", "{dial}", "Dials that failed."},
		Total:  true,
		Series: only(func(s *stats) int64 { return s.DialFailures }),
	},
	{
		Info:   Info{"pooledmysql.closes", connections, "Connections closed, by reason."},
		Total:  true,
		Key:    "reason",
		Series: closes(),
	},
	{
		Info:   Info{"pooledmysql.kills", "{kill}", "Sessions ended on the server after a call was broken off."},
		Total:  true,
		Series: only(func(s *stats) int64 { return s.Kills }),
	},
	{
		Info:   Info{"pooledmysql.kill.failures", "{kill}", "Sessions that could not be ended, and may have run on."},
		Total:  true,
		Series: only(func(s *stats) int64 { return s.KillFailures }),
	},
	{
		Info:  Info{"pooledmysql.statements", "{call}", "Calls with arguments, by whether they reused a statement."},
		Total: true,
		Key:   "result",
		Series: []Series[stats]{
			{"hit", func(s *stats) int64 { return s.StmtHits }},
			{"miss", func(s *stats) int64 { return s.StmtMisses }},
			{"ruled_out", func(s *stats) int64 { return s.StmtRuledOut }},
		},
	},
}}

// Budget is the metrics of a budget.
var Budget = Family[budgetStats]{Key: "pooledmysql.budget.name", Metrics: []Metric[budgetStats]{
	{
		Info: Info{"pooledmysql.budget.connections", connections, "Slots taken by all of the budget's pools, by state."},
		Key:  "state",
		Series: []Series[budgetStats]{
			{"idle", func(s *budgetStats) int64 { return int64(s.Idle) }},
			{"used", func(s *budgetStats) int64 { return int64(s.InUse) }},
			{"changing", func(s *budgetStats) int64 { return int64(s.Changing) }},
		},
	},
	{
		Info:   Info{"pooledmysql.budget.limit", connections, "The budget's size."},
		Series: only(func(s *budgetStats) int64 { return int64(s.Max) }),
	},
	{
		Info:   Info{"pooledmysql.budget.reserved", connections, "The sum of the pools' minimums."},
		Series: only(func(s *budgetStats) int64 { return int64(s.Reserved) }),
	},
	{
		Info:   Info{"pooledmysql.budget.pending_requests", requests, "Callers waiting in any of the budget's pools."},
		Series: only(func(s *budgetStats) int64 { return int64(s.Waiting) }),
	},
	{
		Info:   Info{"pooledmysql.budget.moves", connections, "Connections closed to make room for another pool."},
		Total:  true,
		Series: only(func(s *budgetStats) int64 { return s.Moves }),
	},
}}

func only[S any](read func(*S) int64) []Series[S] { return []Series[S]{{Read: read}} }

func closes() (series []Series[stats]) {
	for i := range (stats{}).Closes {
		series = append(series, Series[stats]{pool.Reason(i).String(), func(s *stats) int64 { return s.Closes[i] }})
	}
	return series
}

// A Histogram is one of a pool's durations, in seconds.
type Histogram struct {
	Info
	Feed func(o *pooledmysql.Observer, record func(time.Duration)) // makes o report it to record
}

// Histograms are named by Pool.Key too.
var Histograms = []Histogram{
	{
		Info{"db.client.connection.wait_time", "s", "How long callers took to get a connection."},
		func(o *pooledmysql.Observer, record func(time.Duration)) { o.Wait = record },
	},
	{
		Info{"db.client.connection.use_time", "s", "How long leases lasted."},
		func(o *pooledmysql.Observer, record func(time.Duration)) { o.Use = record },
	},
	{
		Info{"db.client.connection.create_time", "s", "How long successful dials took."},
		func(o *pooledmysql.Observer, record func(time.Duration)) { o.Dial = record },
	},
}

// Buckets run from a call that met no queue to the default stall timeout.
var Buckets = []float64{.0001, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30}
