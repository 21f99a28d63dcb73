package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

var overloadSuite = suite{
	name:  "overload",
	title: "Overload",
	method: `Calls arrive at random, at a multiple of what 10 connections can serve, whether or not earlier ones have ended.
Each sleeps on the server for 20 ms on average, so capacity is taken as 500 a second. The first case shows how
much of that the round trips leave. Dials include the first 10.`,
	run: (*bench).overload,
}

const (
	meanQuery = 20 * time.Millisecond
	capacity  = float64(poolSize * time.Second / meanQuery) // calls a second
)

var goodput = metric{"successes, of capacity", share, true}

// An overload is more calls than the pool can serve in time.
type overload struct {
	factor   float64
	jitter   time.Duration // a query takes meanQuery, give or take this
	deadline time.Duration
}

func (b *bench) overload() {
	if b.wants("no overload: 10 callers, no deadline") {
		h := b.open(tuned, b.server.Addr, poolSize)
		f := b.drive(load{callers: poolSize, length: 2 * time.Second, call: func(c *caller) error { return h.sleep(c.ctx, meanQuery) }})
		h.close()
		b.row(limitColumns, goodput.name, share.format(f[rate]/capacity), blank, blank, blank)
	}
	const ms = time.Millisecond
	for _, o := range []overload{
		{2, 0, 100 * ms}, {5, 0, 100 * ms},
		{2, 10 * ms, 100 * ms}, {5, 10 * ms, 100 * ms},
		{2, 0, 35 * ms}, {5, 0, 35 * ms},
	} {
		query := fmt.Sprint(meanQuery.Milliseconds())
		if o.jitter > 0 {
			query = fmt.Sprintf("%d–%d", (meanQuery - o.jitter).Milliseconds(), (meanQuery + o.jitter).Milliseconds())
		}
		if b.wants(fmt.Sprintf("%gx, %s ms queries, %d ms deadline", o.factor, query, o.deadline.Milliseconds())) {
			res := b.alternate(1, pair, func(c contender) figures { return b.overloadRound(c, o) })
			b.limit(res, goodput, atLeast(0.95))
			b.limit(res, dials, atMost(20))
		}
	}
}

func (b *bench) overloadRound(c contender, o overload) figures {
	h := b.open(c, b.server.Addr, poolSize)
	defer h.close()
	h.warm(poolSize)
	defer b.profile.start()()

	random := rand.New(rand.NewPCG(1, 2)) // every contender meets the same calls
	warmUp := 3 * o.deadline              // the queue is as long as it will get
	length := b.length(2500 * time.Millisecond)
	var served atomic.Int64
	var calls sync.WaitGroup
	start := time.Now()
	for due := time.Duration(0); due < warmUp+length; due += time.Duration(random.ExpFloat64() / (o.factor * capacity) * 1e9) {
		time.Sleep(due - time.Since(start))
		takes := meanQuery - o.jitter + time.Duration(random.Int64N(int64(2*o.jitter)+1))
		calls.Go(func() {
			ctx, cancel := context.WithTimeout(context.Background(), o.deadline)
			defer cancel()
			err := h.sleep(ctx, takes)
			if at := time.Since(start) - warmUp; err == nil && at >= 0 && at < length {
				served.Add(1)
			}
		})
	}
	calls.Wait()
	return figures{goodput: float64(served.Load()) / length.Seconds() / capacity, dials: float64(h.dials.Load())}
}

// sleep runs a query that takes d on the server.
func (h *handle) sleep(ctx context.Context, d time.Duration) error {
	var interrupted bool
	err := h.QueryRowContext(ctx, fmt.Sprintf("SELECT SLEEP(%f)", d.Seconds())).Scan(&interrupted)
	expect("whether a sleep that succeeded was interrupted", interrupted, false)
	return err
}
