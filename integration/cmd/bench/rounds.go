package main

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"time"
)

// alternate gives the contenders a round each, again and again. The order turns
// around every time, so that a drift of the machine favours nobody.
func (b *bench) alternate(rounds int, contenders []contender, round func(contender) figures) results {
	all := results{}
	order := slices.Clone(contenders)
	for range cmp.Or(b.rounds, rounds) {
		for _, c := range order {
			b.settle()
			runtime.GC()
			b.profile.wanted = c.ours
			all[c] = append(all[c], round(c))
		}
		slices.Reverse(order)
	}
	return all
}

// A race is the commonest case: callers repeat a workload on poolSize connections.
type race struct {
	work    workload
	callers int
	latency time.Duration // added to each round trip
	rounds  int
	length  time.Duration // of a round; the default is shortRound
}

const shortRound = 200 * time.Millisecond

// name returns what, followed by the race's conditions.
func (r race) name(what string) string {
	what += ", " + quantity(r.callers, "caller")
	if r.latency > 0 {
		what += fmt.Sprintf(", +%d ms", r.latency.Milliseconds())
	}
	return what
}

func (b *bench) race(r race, contenders ...contender) results {
	return b.alternate(r.rounds, contenders, func(c contender) figures {
		addr := b.server.Addr
		if r.latency > 0 {
			wire := b.relay()
			defer wire.Close()
			wire.SetLatency(r.latency)
			addr = wire.Addr()
		}
		h := b.open(c, addr, poolSize)
		defer h.cut() // now, and not during the next round
		l := load{call: r.work(h), callers: r.callers, length: cmp.Or(r.length, shortRound), abort: h.close}
		if c.unlimited && r.callers > maxConnections {
			l.length, l.mayFail = max(l.length, 3*shortRound), true // it takes a while to get past its first dials
		}
		return b.drive(l)
	})
}

// duel races us against one other contender, and reports the throughput.
func (b *bench) duel(what string, r race, them, us contender, t target) {
	if b.wants(r.name(what)) {
		b.compare(b.race(r, them, us), rate, them, us, t)
	}
}
