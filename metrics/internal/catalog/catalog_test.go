package catalog

import (
	"maps"
	"testing"

	"github.com/pooledmysql/pooledmysql/pool"
)

func wantSeries[S any](t *testing.T, f Family[S], stats S, want map[string]int64) {
	t.Helper()
	got := map[string]int64{}
	for _, m := range f.Metrics {
		for _, series := range m.Series {
			got[m.Name+" "+series.Value] = series.Read(&stats)
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("\ngot  %v\nwant %v", got, want)
	}
}

func TestEachPoolSeriesReadsItsOwnNumber(t *testing.T) {
	s := stats{
		Max: 1, Min: 2, Idle: 3, InUse: 4, Waiting: 5, Dialing: 6, Closing: 7,
		Acquires: 8, Waits: 9, Canceled: 100, Timeouts: 200, Stalls: 400, Refused: 800, Dials: 10, DialFailures: 11,
		Kills: 12, KillFailures: 13, StmtHits: 14, StmtMisses: 15, StmtRuledOut: 16,
	}
	for i := range s.Closes {
		s.Closes[i] = 20 + int64(i)
	}
	wantSeries(t, Pool, s, map[string]int64{
		"db.client.connection.limit ":            1,
		"db.client.connection.idle.min ":         2,
		"db.client.connection.count idle":        3,
		"db.client.connection.count used":        4,
		"db.client.connection.pending_requests ": 5,
		"db.client.connection.timeouts ":         700,
		"pooledmysql.changing dialing":           6,
		"pooledmysql.changing closing":           7,
		"pooledmysql.leases ":                    8,
		"pooledmysql.waits ":                     9,
		"pooledmysql.wait.failures context":      100,
		"pooledmysql.wait.failures timeout":      200,
		"pooledmysql.wait.failures stalled":      400,
		"pooledmysql.wait.failures queue_full":   800,
		"pooledmysql.dials ":                     10,
		"pooledmysql.dial.failures ":             11,
		"pooledmysql.kills ":                     12,
		"pooledmysql.kill.failures ":             13,
		"pooledmysql.statements hit":             14,
		"pooledmysql.statements miss":            15,
		"pooledmysql.statements ruled_out":       16,
		"pooledmysql.closes idle_ttl":            s.Closes[pool.IdleTTL],
		"pooledmysql.closes lifetime":            s.Closes[pool.Lifetime],
		"pooledmysql.closes shrunk":              s.Closes[pool.Shrunk],
		"pooledmysql.closes drained":             s.Closes[pool.Drained],
		"pooledmysql.closes unhealthy":           s.Closes[pool.Unhealthy],
		"pooledmysql.closes discarded":           s.Closes[pool.Discarded],
		"pooledmysql.closes moved":               s.Closes[pool.Moved],
		"pooledmysql.closes shutdown":            s.Closes[pool.Shutdown],
	})
}

func TestEachBudgetSeriesReadsItsOwnNumber(t *testing.T) {
	wantSeries(t, Budget, budgetStats{Max: 1, Reserved: 2, Idle: 3, InUse: 4, Changing: 5, Waiting: 6, Moves: 7}, map[string]int64{
		"pooledmysql.budget.limit ":               1,
		"pooledmysql.budget.reserved ":            2,
		"pooledmysql.budget.connections idle":     3,
		"pooledmysql.budget.connections used":     4,
		"pooledmysql.budget.connections changing": 5,
		"pooledmysql.budget.pending_requests ":    6,
		"pooledmysql.budget.moves ":               7,
	})
}
