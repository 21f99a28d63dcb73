package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"runtime"

	"github.com/pooledmysql/pooledmysql/internal/callsite"
	"github.com/pooledmysql/pooledmysql/internal/session"
)

var holdersSuite = suite{
	name:  "holders",
	title: "Knowing who holds a connection",
	method: "The record behind `Pool.Holders` cannot be turned off, so it is timed apart: a connector under `QueryRowContext`" + `
either finds the call site and records it and the statement, or does nothing. The difference is set against a
lone point read's latency, and against a read's share of all cores, the server's work included, under 10 callers.`,
	run: (*bench).holders,
}

func (b *bench) holders() {
	if !b.wants("call site and last statement") {
		return
	}
	recording, idle := contender{name: "recording", ours: true}, contender{name: "idle"}
	res := b.alternate(7, []contender{idle, recording}, func(c contender) figures {
		db := sql.OpenDB(&recorder{on: c == recording})
		defer db.Close()
		return b.drive(load{callers: 1, length: shortRound / 2, untimed: true, call: func(c *caller) error {
			if err := db.QueryRowContext(c.ctx, readItem).Err(); !errors.Is(err, errRecorded) {
				return err
			}
			return nil
		}})
	})
	extra := res.of(recording, cost)
	for i, base := range res.of(idle, cost) {
		extra[i] -= base
	}
	read := func(callers int) float64 {
		return b.race(race{work: pointRead, callers: callers, rounds: 5}, ours).of(ours, cost).median()
	}
	b.figure(metric{name: "time for each lease", unit: seconds}, extra.median(), noTarget)
	b.figure(metric{name: "of a lone read's latency", unit: share}, extra.median()/read(1), under(0.01))
	b.figure(metric{name: "of a read's processor time", unit: share}, extra.median()/(read(10)*float64(runtime.NumCPU())), under(0.01))
}

var errRecorded = errors.New("a recorder has no connections")

// A recorder does for each Connect what the driver does for Holders over a whole
// lease, from a stack of the same depth.
type recorder struct {
	on     bool
	holder session.Holder
}

func (r *recorder) Connect(context.Context) (driver.Conn, error) {
	if r.on {
		r.holder.Start(callsite.Here())
		r.holder.Runs(readItem)
		r.holder.Start(nil)
	}
	return nil, errRecorded
}

func (r *recorder) Driver() driver.Driver { return nil }
