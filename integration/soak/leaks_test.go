package soak_test

import (
	"context"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

// heapSlack covers what the runtime keeps of 1,000 callers.
const heapSlack = 3 << 20

// ours matches the stacks of the library and of the two layers that it joins.
// The test's container client has goroutines that come and go.
var ours = regexp.MustCompile(`database/sql|go-sql-driver/mysql|pooledmysql/pooledmysql(\.|/pool|/internal|/batch)`)

type usage struct {
	goroutines []string
	heap       uint64
}

func measureUsage() (u usage) {
	runtime.GC()
	runtime.GC() // the second empties sync.Pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	u.heap = stats.HeapAlloc

	stacks := make([]byte, 4<<20)
	for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
		if ours.MatchString(stack) {
			u.goroutines = append(u.goroutines, stack)
		}
	}
	return u
}

func (start usage) wantSameHeap(t *testing.T) {
	t.Helper()
	var now usage
	defer func() { t.Logf("heap: %d KiB at the start, %d KiB at the end", start.heap>>10, now.heap>>10) }()
	dbtest.Eventually(t, "the heap shrinks to its start", func() bool {
		now = measureUsage()
		return now.heap <= start.heap+heapSlack
	})
}

func (start usage) wantSameGoroutines(t *testing.T) {
	var now usage
	defer func() {
		if len(now.goroutines) > len(start.goroutines) {
			t.Log(strings.Join(now.goroutines, "\n\n"))
		}
	}()
	dbtest.Eventually(t, "the goroutines end", func() bool {
		now = measureUsage()
		return len(now.goroutines) <= len(start.goroutines)
	})
}

// wantEveryPoolAtRest shows that no lease and no slot was lost: with the callers
// gone, each pool in turn can lend its whole maximum.
func (r *run) wantEveryPoolAtRest() {
	t := r.t
	r.relay.LoseReply("no request has this text")
	must(t, r.fleet.budget.SetMax(ceiling))
	for _, a := range r.fleet.apps {
		must(t, a.writer.Close())
		must(t, a.pool.SetMin(0))
		must(t, a.pool.SetMax(ceiling))
		dbtest.Eventually(t, "every lease returns", func() bool {
			stats := a.pool.Stats()
			return stats.InUse == 0 && stats.Waiting == 0
		})
	}
	for _, a := range r.fleet.apps {
		dbtest.Eventually(t, "a pool lends its maximum", func() bool { return a.lends(t.Context(), ceiling) })
		a.pool.Drain() // the relay's buffers would count as heap
	}
}

func (a *app) lends(ctx context.Context, n int) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for range n {
		conn, err := a.Conn(ctx)
		if err != nil {
			return false
		}
		defer conn.Close()
	}
	return true
}

func (r *run) wantSocketsWithinLimitsAndClosed() {
	for name, s := range map[string]*sockets{"the lone pool": &r.fleet.alone, "the budget": &r.fleet.budgeted} {
		dbtest.Eventually(r.t, "the sockets of "+name+" close", func() bool {
			open, _ := s.count()
			return open == 0
		})
		_, peak := s.count()
		r.tally.add("most sockets: "+name, int64(peak))
		if peak > ceiling+1 { // one more for kills
			r.t.Errorf("%s had %d sockets open, under a maximum of at most %d", name, peak, ceiling)
		}
	}
	dbtest.Eventually(r.t, "the server's sessions end", func() bool { return r.server.Sessions(r.t) == 0 })
}
