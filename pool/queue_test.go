package pool

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// The queue's tree must choose as a scan of the rule would.
func TestTheQueueFollowsTheOverloadRule(t *testing.T) {
	type entry struct {
		w        *waiter[int]
		deadline instant
	}
	scan := func(line []entry, now instant) int {
		allowed := line[0].deadline - line[0].w.arrival
		if line[0].deadline == never || line[0].deadline-now > allowed/2 {
			return 0
		}
		most := 0
		for i, e := range line {
			if e.deadline-now >= allowed {
				return i
			}
			if e.deadline > line[most].deadline {
				most = i
			}
		}
		return most
	}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var q queue[int]
		var line []entry
		for now := instant(1); now < 4000; now++ {
			arrivals := 7 - 4*int(now/1000%2) // in ten, so that the queue grows and empties in turn
			if len(line) == 0 || random.IntN(10) < arrivals {
				e := entry{&waiter[int]{arrival: now}, now + 1 + instant(random.IntN(500))}
				if random.IntN(20) == 0 {
					e.deadline = never
				}
				q.push(e.w, e.deadline)
				line = append(line, e)
				continue
			}
			i := scan(line, now)
			if q.next(now, 0) != line[i].w || q.len != len(line) || q.newest() != line[len(line)-1].w {
				t.Fatalf("seed %d, time %d: the queue and the scan disagree", seed, now)
			}
			if random.IntN(3) == 0 {
				i = random.IntN(len(line)) // one gives up
			}
			q.remove(line[i].w)
			line = slices.Delete(line, i, i+1)
		}
	}
}
