package main

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/jackc/puddle/v2"

	"github.com/pooledmysql/pooledmysql/pool"
)

var poolSuite = suite{
	name:  "pool",
	title: "Package pool by itself",
	method: `Goroutines acquire and release 10 resources that do nothing; all of them queue before the first is served. The
time for each is a round's length over its acquisitions. A waiter's memory is the growth of the live heap when
goroutines that were blocked already, with their contexts, block in the pool instead.`,
	run: (*bench).pool,
}

var (
	puddlePool = contender{name: "jackc/puddle"}
	shortQueue = contender{name: "1,000 waiters"}

	allocations  = metric{name: "allocations in 1,000 acquisitions"}
	waiterMemory = metric{name: "memory for each waiter", unit: bytes}
)

const manyWaiters = 100_000

func (b *bench) pool() {
	for _, n := range []int{1, 1000} {
		if b.wants("acquire and release, " + quantity(n, "goroutine")) {
			res := b.alternate(7, []contender{puddlePool, ours}, func(c contender) figures {
				if c == puddlePool {
					return b.cyclePuddle(n)
				}
				return b.cyclePool(n, false)
			})
			b.compare(res, cost, puddlePool, ours, atLeast(2))
			b.limit(res, allocations, under(1)) // the count takes in the runtime's own, so it is seldom 0
		}
	}
	for _, deadlines := range []bool{false, true} {
		name := "hand-off, " + quantity(manyWaiters, "waiter")
		if deadlines {
			name += " with deadlines"
		}
		if b.wants(name) {
			waiters := map[contender]int{shortQueue: 1000, ours: manyWaiters}
			res := b.alternate(5, []contender{shortQueue, ours}, func(c contender) figures { return b.cyclePool(waiters[c], deadlines) })
			b.compare(res, cost, shortQueue, ours, atLeast(0.5))
			b.figure(waiterMemory, measureWaiters(deadlines), under(300))
		}
	}
}

// fullPool returns a pool whose resources are all lent, until release is called.
func fullPool() (p *pool.Pool[int], release func()) {
	p = must(pool.New(pool.Config[int]{
		Dial:  func(context.Context) (int, error) { return 0, nil },
		Close: func(context.Context, int) {},
		Max:   poolSize,
	}))
	return p, holdAll(func() func() { return must(p.Acquire(context.Background())).Release })
}

// holdAll takes every resource of a pool.
func holdAll(acquire func() (release func())) (release func()) {
	var releases []func()
	for range poolSize {
		releases = append(releases, acquire())
	}
	return func() {
		for _, release := range releases {
			release()
		}
	}
}

func (b *bench) cyclePool(goroutines int, deadlines bool) figures {
	p, release := fullPool()
	defer p.Close()
	contexts, cancel := newContexts(goroutines, deadlines)
	defer cancel()
	return b.cycle(goroutines, release, func(c *caller) error {
		if c.calls == 0 {
			c.ctx = contexts[c.id]
		}
		lease, err := p.Acquire(c.ctx)
		if err == nil {
			lease.Release()
		}
		return err
	})
}

func (b *bench) cyclePuddle(goroutines int) figures {
	p := must(puddle.NewPool(&puddle.Config[int]{
		Constructor: func(context.Context) (int, error) { return 0, nil },
		Destructor:  func(int) {},
		MaxSize:     poolSize,
	}))
	defer p.Close()
	release := holdAll(func() func() { return must(p.Acquire(context.Background())).Release })
	return b.cycle(goroutines, release, func(c *caller) error {
		resource, err := p.Acquire(c.ctx)
		if err == nil {
			resource.Release()
		}
		return err
	})
}

func (b *bench) cycle(goroutines int, release func(), acquireAndRelease call) figures {
	var before, after runtime.MemStats
	f := b.drive(load{
		call: acquireAndRelease, callers: goroutines, length: shortRound, untimed: true,
		started: func() {
			runtime.GC() // so that the collection due for making the goroutines is not timed
			release()
		},
		during: func() func() {
			runtime.ReadMemStats(&before)
			return func() { runtime.ReadMemStats(&after) }
		},
	})
	f[allocations] = 1000 * float64(after.Mallocs-before.Mallocs) / f[successes]
	return f
}

// newContexts returns a context for each of n waiters, with distant deadlines or none.
func newContexts(n int, deadlines bool) (contexts []context.Context, cancel func()) {
	var cancels []context.CancelFunc
	for range n {
		ctx := context.Background()
		if deadlines {
			timed, cancel := context.WithTimeout(ctx, time.Hour)
			ctx, cancels = timed, append(cancels, cancel)
		}
		contexts = append(contexts, ctx)
	}
	return contexts, func() {
		for _, cancel := range cancels {
			cancel()
		}
	}
}

func measureWaiters(deadlines bool) (bytesEach float64) {
	p, release := fullPool()
	defer p.Close()
	contexts, cancel := newContexts(manyWaiters, deadlines)
	defer cancel()

	gate := make(chan struct{})
	var started, running sync.WaitGroup
	started.Add(manyWaiters)
	for _, ctx := range contexts {
		running.Go(func() {
			started.Done()
			select {
			case <-gate:
			case <-ctx.Done():
			}
			must(p.Acquire(ctx)).Release()
		})
	}
	started.Wait()
	before := liveHeap()
	close(gate)
	for p.Stats().Waiting < manyWaiters {
		time.Sleep(time.Millisecond)
	}
	after := liveHeap()
	runtime.KeepAlive(contexts)
	release()
	running.Wait()
	return (after - before) / manyWaiters
}

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // a sync.Pool outlasts one
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}
