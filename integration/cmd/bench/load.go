package main

import (
	"context"
	"log"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A load is callers who each make one call after another.
type load struct {
	call    call
	callers int
	length  time.Duration // of the measured part; a warm-up of half that comes first
	cold    bool          // there is no warm-up
	untimed bool          // the calls are too quick to read the clock for each
	mayFail bool

	// started runs once the callers have, before the warm-up.
	started func()
	// during runs as the measured part begins, and what it returns as that ends.
	during func() (end func())
	// abort breaks off the calls that are left at the end, which then do not count.
	// Without it they run on, and their failures and latencies do.
	abort func()
}

// A call does one unit of work, and checks the answer.
type call func(*caller) error

// A caller is the state of one goroutine, so that a call shares and allocates nothing.
type caller struct {
	id     int
	random rand.PCG
	ctx    context.Context

	// For Scan.
	number int64
	text   string

	calls, failed int // over the whole round
	measured      int // successes within the measured part
	latencies     []time.Duration
	err           error

	_ [64]byte // keeps neighbours off each other's cache line
}

// pick returns a number from 0 up to n.
func (c *caller) pick(n int) int64 { return int64(c.random.Uint64() % uint64(n)) }

// The phases of a round.
const (
	warming int32 = iota
	measuring
	over
)

// sampleRoom is how many latencies fit in what is set aside before a round.
const sampleRoom = 1 << 19

// drive runs one round of a load.
func (b *bench) drive(l load) figures {
	var phase atomic.Int32
	if l.cold {
		phase.Store(measuring)
	}
	callers, room := make([]caller, l.callers), sampleRoom/l.callers
	samples := make([]time.Duration, sampleRoom)
	var started, running sync.WaitGroup
	started.Add(l.callers)
	for i := range callers {
		c := &callers[i]
		c.id, c.ctx, c.latencies = i, context.Background(), samples[i*room:i*room:(i+1)*room]
		c.random.Seed(rand.Uint64(), rand.Uint64())
		running.Go(func() {
			started.Done()
			c.repeat(&l, &phase)
		})
	}
	started.Wait()
	if l.started != nil {
		l.started()
	}

	stopProfile, end := b.profile.start(), func() {}
	length := b.length(l.length)
	if !l.cold {
		time.Sleep(length / 2)
	}
	if l.during != nil {
		end = l.during()
	}
	phase.Store(measuring)
	start := time.Now()
	time.Sleep(length)
	phase.Store(over)
	elapsed := time.Since(start)
	end()
	stopProfile()

	if l.abort != nil {
		l.abort()
	}
	running.Wait()
	f, err := summarize(callers, elapsed)
	if err != nil && !l.mayFail {
		b.fail("%.0f calls failed, such as: %v", f[failures], err)
	}
	return f
}

func (c *caller) repeat(l *load, phase *atomic.Int32) {
	epoch := time.Now()
	var start, end time.Duration
	for now := warming; now != over; start = end {
		err := l.call(c)
		if !l.untimed {
			end = time.Since(epoch)
		}
		if now = phase.Load(); now == over && l.abort != nil {
			return
		}
		c.calls++
		if err != nil {
			c.failed, c.err = c.failed+1, err
			continue
		}
		if now == measuring {
			c.measured++
		}
		if now != warming && !l.untimed {
			c.latencies = append(c.latencies, end-start)
		}
	}
}

// summarize returns a round's figures, and one of its errors if it had any.
func summarize(callers []caller, elapsed time.Duration) (f figures, err error) {
	var calls, failed, measured float64
	var latencies []time.Duration
	for i := range callers {
		c := &callers[i]
		calls, failed, measured = calls+float64(c.calls), failed+float64(c.failed), measured+float64(c.measured)
		latencies = append(latencies, c.latencies...)
		if c.err != nil {
			err = c.err
		}
	}
	slices.Sort(latencies)
	return figures{
		successes: measured, rate: measured / elapsed.Seconds(), cost: elapsed.Seconds() / measured,
		failures: failed, failedShare: failed / max(calls, 1),
		p50: percentile(latencies, 500), p99: percentile(latencies, 990), p999: percentile(latencies, 999),
		slowest: percentile(latencies, 1000),
	}, err
}

// expect ends the program on a wrong answer, which no figure could make up for.
func expect[T comparable](what string, got, want T) {
	if got != want {
		log.Fatalf("bench: wrong answer: %s is %v, not %v", what, got, want)
	}
}
