package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A load is callers who each send one query after another. The first error stops them all.
type load struct {
	served atomic.Int64

	ctx       context.Context
	cancel    context.CancelCauseFunc
	callers   sync.WaitGroup
	latencies [][]time.Duration // by caller
}

func startLoad(db *sql.DB, callers int, queryTime time.Duration) *load {
	l := &load{latencies: make([][]time.Duration, callers)}
	l.ctx, l.cancel = context.WithCancelCause(context.Background())
	query := fmt.Sprintf("SELECT SLEEP(%g)", queryTime.Seconds())
	for i := range callers {
		l.callers.Go(func() {
			// Calls run to their end, or the slowest would go uncounted.
			for l.ctx.Err() == nil {
				start := time.Now()
				if err := db.QueryRow(query).Scan(new(int)); err != nil {
					l.cancel(err)
					return
				}
				l.latencies[i] = append(l.latencies[i], time.Since(start))
				l.served.Add(1)
			}
		})
	}
	return l
}

// err returns the error of the call that stopped the load, if one did.
func (l *load) err() error {
	if err := context.Cause(l.ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// stop waits for the calls under way, and returns the latency of every call, in rising order.
func (l *load) stop() ([]time.Duration, error) {
	l.cancel(nil)
	l.callers.Wait()
	return slices.Sorted(slices.Values(slices.Concat(l.latencies...))), l.err()
}
