package soak_test

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
	"github.com/pooledmysql/pooledmysql/integration/internal/relay"
)

type fault struct {
	name   string
	copies int // in each round
	make   func(r *run, rand *rand.Rand)
}

var faults = []fault{
	{"resize a pool", 3, func(r *run, rand *rand.Rand) {
		must(r.t, r.anyApp(rand).pool.SetMax(2+rand.IntN(ceiling-1)))
	}},
	{"change a minimum", 1, func(r *run, rand *rand.Rand) {
		must(r.t, r.anyApp(rand).pool.SetMin(rand.IntN(2)))
	}},
	{"resize the budget", 2, func(r *run, rand *rand.Rand) {
		must(r.t, r.fleet.budget.SetMax(4+rand.IntN(ceiling-3)))
	}},
	{"drain", 2, func(r *run, rand *rand.Rand) { r.anyApp(rand).pool.Drain() }},
	{"reset", 1, func(r *run, _ *rand.Rand) { r.relay.Reset() }},
	{"lose a reply", 2, func(r *run, rand *rand.Rand) {
		r.relay.LoseReply([]string{"COMMIT", "INSERT", ""}[rand.IntN(3)])
	}},
	{"stall", 1, func(r *run, rand *rand.Rand) {
		r.relay.Stall()
		pause(rand, 1500*time.Millisecond)
		r.relay.Resume()
	}},
	{"drop traffic", 1, func(r *run, rand *rand.Rand) {
		r.relay.Drop()
		pause(rand, 1500*time.Millisecond)
		// Keep-alives would end both sides in time. Reset would miss the server's
		// side of connections that the client has closed.
		old := r.relay
		r.relay = relay.Start(r.t, r.server.Addr)
		r.fleet.addr.Store(r.relay.Addr())
		old.Close()
	}},
	{"refuse dials", 1, func(r *run, rand *rand.Rand) {
		r.relay.Refuse(true)
		pause(rand, 500*time.Millisecond)
		r.relay.Refuse(false)
	}},
	{"kill every session", 1, func(r *run, _ *rand.Rand) { r.server.KillSessions(r.t) }},
	{"kill -9 the server", 1, func(r *run, _ *rand.Rand) {
		must(r.t, r.server.Kill())
		must(r.t, r.server.Start())
	}},
}

// makeFaults makes every fault in a random order, round after round, until end.
// The first round is always finished.
func (r *run) makeFaults(rand *rand.Rand, end time.Time) {
	var round []fault
	for _, f := range faults {
		round = append(round, slices.Repeat([]fault{f}, f.copies)...)
	}
	r.awaitProgress("the start")
	for n := 0; !r.t.Failed() && (n < len(round) || time.Now().Before(end)); n++ {
		if n%len(round) == 0 {
			rand.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
		}
		f := round[n%len(round)]
		f.make(r, rand)
		r.tally.add("fault: "+f.name, 1)
		r.awaitProgress(f.name)
		pause(rand, 500*time.Millisecond)
	}
}

// awaitProgress shows that every pool recovers, and that none starves.
func (r *run) awaitProgress(after string) {
	for _, a := range r.fleet.apps {
		before := a.progress.Load()
		dbtest.Eventually(r.t, "every pool serves after "+after, func() bool { return a.progress.Load() > before })
	}
}

func (r *run) anyApp(rand *rand.Rand) *app { return r.fleet.apps[rand.IntN(len(r.fleet.apps))] }

func pause(rand *rand.Rand, longest time.Duration) {
	time.Sleep(time.Duration(rand.Int64N(int64(longest))))
}
