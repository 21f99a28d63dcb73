package main

import (
	"context"
	"strconv"
	"time"

	"github.com/pooledmysql/pooledmysql"
)

var overheadSuite = suite{
	name:  "overhead",
	title: "Where a feature can only cost",
	method: `Point reads that no kept statement can serve: a text that never repeats, one that the reuse rule turns down,
and one with no arguments. Then reads that each have a deadline, which never passes, so that being able to end
them on the server is of no use.`,
	run: (*bench).overhead,
}

func (b *bench) overhead() {
	for _, w := range []struct {
		name string
		work workload
	}{
		{"never-repeating SQL", neverRepeating},
		{"ruled-out SQL", b.ruledOut},
		{"no arguments", noArguments},
	} {
		b.duel(w.name, race{work: w.work, callers: 10, rounds: 31}, tuned, ours, level)
	}

	cancellable := race{callers: 10, rounds: 21, work: func(h *handle) call { return within(time.Minute, pointRead(h)) }}
	if b.wants(cancellable.name("cancellable context")) {
		noKill := contender{name: "pooledmysql, `poolKill=false`", ours: true, param: "poolKill=false"}
		res := b.race(cancellable, tuned, noKill, ours, oursPrepared, prepared)
		b.compare(res, rate, noKill, ours, level)
		b.compare(res, rate, tuned, ours, atLeast(1))
		b.compare(res, rate, prepared, oursPrepared, atLeast(1))
	}
}

func neverRepeating(h *handle) call {
	return func(c *caller) error {
		id := c.pick(itemCount)
		text := readItem + " AND score <> -" + strconv.FormatInt(1+c.pick(1<<62), 10)
		return c.checkItem(id, h.QueryRowContext(c.ctx, text, id))
	}
}

// ruledOut has a placeholder that meets no column directly. It checks that it is
// turned down, or a wider rule would one day make it a test of hits.
func (b *bench) ruledOut(h *handle) call {
	read := h.statement("SELECT name, score FROM items WHERE id = ABS(?)").readItem
	for range 10 {
		check(read(&caller{ctx: context.Background()}))
	}
	if p, err := pooledmysql.PoolOf(h.DB); err == nil && p.Stats().StmtRuledOut == 0 {
		b.fail("the pool did not count the statement as ruled out")
	}
	return read
}

func noArguments(h *handle) call {
	return func(c *caller) error {
		return c.checkItem(42, h.QueryRowContext(c.ctx, "SELECT name, score FROM items WHERE id = 42"))
	}
}
