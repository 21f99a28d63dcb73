package main

import (
	"context"
	"slices"
	"sync"
	"time"
)

var growthSuite = suite{
	name:  "growth",
	title: "Bursts and ramps",
	method: `Callers arrive all at once at a pool with a maximum of 100, through a relay that slows each dial. A burst of
short queries should not open many connections, and callers who keep theirs should not wait long.`,
	run: (*bench).growth,
}

var (
	opened    = metric{name: "connections opened"}
	allServed = metric{name: "time until all are served", unit: seconds}
)

func (b *bench) growth() {
	if b.wants("burst: 50 callers, 1 warm connection, 150 ms dial, 2 ms query") {
		res := b.alternate(3, pair, func(c contender) figures {
			return b.stampede(c, 50, 1, 150*time.Millisecond, func(h *handle) time.Time {
				check(h.sleep(context.Background(), 2*time.Millisecond))
				return time.Now()
			})
		})
		b.limit(res, opened, atMost(8))
		b.limit(res, allServed, noTarget)
	}
	if b.wants("ramp: 100 callers who hold a connection for 1 s, 50 ms dial") {
		res := b.alternate(3, pair, func(c contender) figures {
			return b.stampede(c, 100, 0, 50*time.Millisecond, func(h *handle) time.Time {
				defer must(h.Conn(context.Background())).Close()
				defer time.Sleep(time.Second)
				return time.Now()
			})
		})
		b.limit(res, allServed, atMost(0.5))
	}
}

// stampede starts the callers together. Each runs visit, which returns when it was served.
func (b *bench) stampede(c contender, callers, warm int, dial time.Duration, visit func(*handle) time.Time) figures {
	wire := b.relay()
	defer wire.Close()
	h := b.open(c, wire.Addr(), 100)
	defer h.close()
	h.warm(warm)
	wire.SetDialDelay(dial)

	waits := make([]time.Duration, callers)
	var running sync.WaitGroup
	start := time.Now()
	for i := range waits {
		running.Go(func() { waits[i] = visit(h).Sub(start) })
	}
	running.Wait()
	time.Sleep(dial) // a dial that ends now may yet start another
	return figures{opened: float64(h.dials.Load()), allServed: slices.Max(waits).Seconds()}
}
