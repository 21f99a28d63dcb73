package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql/batch"
)

var batchSuite = suite{
	name:  "batch",
	title: "Heartbeats through package batch",
	method: `Each call upserts the time for a random one of 1,000,000 users, on at most 10 connections. The hand-written loop has
no callers to serve: its goroutines make up rows, sort them and run one prepared statement, and the best of several
shapes counts. A bad row has a NULL time. Under faults, a relay resets every connection ten times a second.`,
	run: (*bench).batch,
}

const (
	users       = 1_000_000
	beatCallers = 5000
	beatRound   = 800 * time.Millisecond
	errBadNull  = 1048
)

// heartbeats returns the upsert for that many rows.
func heartbeats(rows int) string {
	return "INSERT INTO presence (user_id, seen_at) VALUES (?, ?)" + strings.Repeat(", (?, ?)", rows-1) +
		" ON DUPLICATE KEY UPDATE seen_at = VALUES(seen_at)"
}

var (
	rowRate       = metric{"rows a second", count, true}
	wrongOutcomes = metric{name: "good rows failed or bad rows taken"}
)

func (b *bench) batch() {
	b.admin("CREATE TABLE presence (user_id BIGINT PRIMARY KEY, seen_at DATETIME(6) NOT NULL)")
	b.fill("presence", users, "i, '2000-01-01'")

	if b.wants(quantity(beatCallers, "caller")) {
		b.batchRates()
	}
	if b.wants("1 caller") {
		plain := contender{name: "plain `Exec`", ours: true}
		res := b.alternate(9, []contender{plain, ours}, func(c contender) figures {
			return b.beat(c, load{callers: 1, length: shortRound}, 0)
		})
		b.compare(res, p50, plain, ours, atLeast(1/1.1)) // at most 10% longer
	}
	if b.wants("one bad row in 1,000, " + quantity(beatCallers, "caller")) {
		clean := contender{name: "no bad rows", ours: true}
		badOneIn := map[contender]int{ours: 1000}
		res := b.alternate(5, []contender{clean, ours}, func(c contender) figures {
			return b.beat(ours, load{callers: beatCallers, length: beatRound, mayFail: c == ours}, badOneIn[c])
		})
		b.compare(res, rowRate, clean, ours, atLeast(0.5))
		b.limit(res, wrongOutcomes, atMost(0))
	}
	if b.wants("numbered inserts under faults, 500 callers") {
		b.batchUnderFaults()
	}
}

// A loop is a shape of the hand-written loop.
type loop struct{ goroutines, rows int }

func (b *bench) batchRates() {
	loops := map[contender]loop{}
	var shapes []contender
	for _, l := range []loop{{2, 1000}, {4, 250}, {4, 1000}, {3, 2000}} {
		c := contender{name: fmt.Sprintf("a loop of %d × %s", l.goroutines, quantity(l.rows, "row")), prepared: true}
		loops[c], shapes = l, append(shapes, c)
	}
	res := b.alternate(7, append([]contender{prepared, ours}, shapes...), func(c contender) figures {
		if l, ok := loops[c]; ok {
			return b.handLoop(c, l)
		}
		return b.beat(c, load{callers: beatCallers, length: beatRound}, 0)
	})
	best := slices.MaxFunc(shapes, func(x, y contender) int {
		return cmp.Compare(res.of(x, rowRate).median(), res.of(y, rowRate).median())
	})
	b.compare(res, rowRate, prepared, ours, atLeast(12))
	b.compare(res, rowRate, best, ours, atLeast(0.9))
	b.figure(rowRate, res.of(ours, rowRate).median(), atLeast(users/10)) // each user every 10 seconds
	b.figure(p99, res.of(ours, p99).median(), noTarget)
}

// beat runs a round of heartbeats: through a Writer for ours, and otherwise one to a statement.
func (b *bench) beat(c contender, l load, badOneIn int) figures {
	h := b.open(c, b.server.Addr, poolSize)
	defer h.close()
	single := h.statement(heartbeats(1))
	write := func(c *caller, user int64, at any) error { return single.exec(c.ctx, upserted, user, at) }
	if c == ours {
		w := must(batch.New(h.DB, heartbeats(1)))
		defer w.Close()
		write = func(c *caller, user int64, at any) error { return w.Exec(c.ctx, user, at) }
	}

	start, acknowledged := time.Now(), slices.Repeat([]int64{-1}, l.callers)
	var wrong atomic.Int64
	l.call = func(c *caller) error {
		user := c.pick(users)
		if badOneIn > 0 && c.pick(badOneIn) == 0 {
			err := write(c, user, nil)
			if !errors.Is(err, &mysql.MySQLError{Number: errBadNull}) {
				wrong.Add(1)
			}
			return err
		}
		if err := write(c, user, time.Now()); err != nil {
			wrong.Add(1)
			return err
		}
		acknowledged[c.id] = user
		return nil
	}
	f := b.drive(l)
	b.expectSeen(acknowledged, start)
	f[rowRate], f[wrongOutcomes] = f[rate], float64(wrong.Load())
	return f
}

func (b *bench) handLoop(c contender, l loop) figures {
	h := b.open(c, b.server.Addr, poolSize)
	defer h.close()
	stmt := must(h.Prepare(heartbeats(l.rows)))
	ids, args := make([][]int64, l.goroutines), make([][]any, l.goroutines)
	for i := range ids {
		ids[i], args[i] = make([]int64, l.rows), make([]any, 2*l.rows)
	}
	start := time.Now()
	f := b.drive(load{callers: l.goroutines, length: beatRound, call: func(c *caller) error {
		ids, args := ids[c.id], args[c.id]
		for i := range ids {
			ids[i] = c.pick(users)
		}
		slices.Sort(ids) // so that statements cannot deadlock
		for i, id := range ids {
			args[2*i], args[2*i+1] = id, time.Now()
		}
		_, err := stmt.ExecContext(c.ctx, args...)
		return err
	}})
	b.expectSeen(slices.Concat(ids...), start)
	f[rowRate] = f[rate] * float64(l.rows)
	return f
}

// expectSeen checks that these users' rows were written after start.
func (b *bench) expectSeen(ids []int64, start time.Time) {
	list := strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ",")
	stale := b.number("SELECT COUNT(*) FROM presence WHERE user_id IN (%s) AND seen_at < '%s'",
		list, start.UTC().Format("2006-01-02 15:04:05.000000"))
	expect("the number of acknowledged rows not written", stale, 0)
}

func (b *bench) batchUnderFaults() {
	const callers = 500
	b.admin("CREATE TABLE ledger (id BIGINT PRIMARY KEY AUTO_INCREMENT, number BIGINT NOT NULL)") // it would take a row twice
	wire := b.relay()
	defer wire.Close()
	h := b.open(ours, wire.Addr(), poolSize)
	w := must(batch.New(h.DB, "INSERT INTO ledger (number) VALUES (?)"))

	acknowledged := make([][]int64, callers)
	f := b.drive(load{
		callers: callers, length: 2 * time.Second, mayFail: true,
		during: func() func() { return every(100*time.Millisecond, wire.Reset) },
		call: func(c *caller) error {
			number := int64(c.calls*callers + c.id)
			err := w.Exec(c.ctx, number)
			if err == nil {
				acknowledged[c.id] = append(acknowledged[c.id], number)
			}
			return err
		},
	})
	check(w.Close())
	h.close()
	b.settle()

	stored, wrong := map[int64]bool{}, 0.0
	rows := must(b.server.Admin.Query("SELECT number FROM ledger"))
	defer rows.Close()
	for rows.Next() {
		var number int64
		check(rows.Scan(&number))
		if stored[number] {
			wrong++
		}
		stored[number] = true
	}
	check(rows.Err())
	all := slices.Concat(acknowledged...)
	for _, number := range all {
		if !stored[number] {
			wrong++
		}
	}
	b.figure(metric{name: "rows acknowledged"}, float64(len(all)), noTarget)
	b.figure(failures, f[failures], noTarget)
	b.figure(metric{name: "rows lost or doubled"}, wrong, atMost(0))
}
