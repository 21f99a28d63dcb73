package main

import (
	"context"
	"slices"
	"sync"
	"time"
)

// callers is the most heartbeats under way at once. If the server cannot keep up,
// the rate falls short instead of memory running out.
const callers = 5000

// A load is users who each report in once in every period, evenly spread.
type load struct {
	users  int
	period time.Duration

	mu        sync.Mutex
	latencies []time.Duration // since the last call of sample
}

// run sends the heartbeats that fall due in that length of time, unless ctx ends or one fails.
func (l *load) run(ctx context.Context, p *Presence, length time.Duration) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	failures := make(chan error, callers)
	due := make(chan int, callers)
	var wg sync.WaitGroup
	for range callers {
		wg.Go(func() {
			for user := range due {
				if err := l.beat(p, user); err != nil {
					failures <- err
					stop()
					return
				}
			}
		})
	}
	defer time.AfterFunc(length, stop).Stop()
	l.schedule(ctx, due)
	close(due)
	wg.Wait()
	close(failures)
	return <-failures
}

func (l *load) schedule(ctx context.Context, due chan<- int) {
	start, tick := time.Now(), time.Tick(time.Millisecond)
	for sent := 0; ctx.Err() == nil; <-tick {
		for owed := int(float64(l.users) * float64(time.Since(start)) / float64(l.period)); sent <= owed; sent++ {
			select {
			case due <- sent % l.users:
			case <-ctx.Done():
				return
			}
		}
	}
}

func (l *load) beat(p *Presence, user int) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	began := time.Now()
	if err := p.Beat(ctx, user); err != nil {
		return err
	}
	took := time.Since(began)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.latencies = append(l.latencies, took)
	return nil
}

// sample returns how many heartbeats were committed since its last call, and their p99.
func (l *load) sample() (beats int, p99 time.Duration) {
	l.mu.Lock()
	latencies := l.latencies
	l.latencies = nil
	l.mu.Unlock()
	if len(latencies) == 0 {
		return 0, 0
	}
	slices.Sort(latencies)
	return len(latencies), latencies[len(latencies)*99/100]
}
