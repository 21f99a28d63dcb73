package pooledmysql

import (
	"database/sql"

	"github.com/pooledmysql/pooledmysql/pool"
)

// Stats is a pool's state at one moment, and its totals so far.
type Stats struct {
	pool.Stats // Max, Min, Open, Idle, InUse, Waiting and more

	Kills        int64 // sessions ended on the server after a call was broken off
	KillFailures int64 // those that could not be, and may have run on

	// Calls with arguments that the app did not prepare:
	StmtHits     int64 // ran on a kept statement
	StmtMisses   int64 // could have, but had to prepare it
	StmtRuledOut int64 // could not be shown safe to reuse, and were prepared fresh
}

// Stats returns a snapshot. It is cheap enough for every scrape.
func (p *Pool) Stats() Stats {
	g := &p.sessions
	return Stats{
		Stats:        p.conns.Stats(),
		Kills:        g.Kills.Load(),
		KillFailures: g.KillFailures.Load(),
		StmtHits:     g.StmtHits.Load(),
		StmtMisses:   g.StmtMisses.Load(),
		StmtRuledOut: g.StmtRuledOut.Load(),
	}
}

// DBStats describes the pool as database/sql would its own, for dashboards built
// on sql.DB.Stats, which counts only handles under this driver. MaxIdleClosed is
// always 0, since the pool has no limit on idle connections.
func (p *Pool) DBStats() sql.DBStats {
	s := p.conns.Stats()
	return sql.DBStats{
		MaxOpenConnections: s.Max,
		OpenConnections:    s.Open,
		InUse:              s.InUse,
		Idle:               s.Idle,
		WaitCount:          s.Waits,
		WaitDuration:       s.WaitTime,
		MaxIdleTimeClosed:  s.Closes[pool.IdleTTL],
		MaxLifetimeClosed:  s.Closes[pool.Lifetime],
	}
}
