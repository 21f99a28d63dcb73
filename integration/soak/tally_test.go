package soak_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// A tally counts what happened, by name.
type tally struct {
	mu     sync.Mutex
	counts map[string]int64
}

func (t *tally) add(name string, n int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int64{}
	}
	t.counts[name] += n
}

// summarize prints the counts, and fails a run that missed a kind of work.
func (r *run) summarize() {
	for _, a := range r.fleet.apps {
		stats := a.pool.Stats()
		r.tally.add("pools: leases", stats.Acquires)
		r.tally.add("pools: dials", stats.Dials)
		r.tally.add("pools: failed dials", stats.DialFailures)
		r.tally.add("pools: kills", stats.Kills)
		r.tally.add("pools: failed kills", stats.KillFailures)
	}
	counts := r.tally.counts
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "\n%9d  %s", counts[name], name)
	}
	r.t.Log(text.String())

	needed := []string{"pools: kills", "failed: cancelled or timed out", "failed: connection lost or refused"}
	for _, job := range jobs {
		needed = append(needed, "done: "+job.name)
	}
	for _, name := range needed {
		if counts[name] == 0 {
			r.t.Errorf("the run proves too little: it has no %q", name)
		}
	}
}
