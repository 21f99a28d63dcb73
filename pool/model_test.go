package pool

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// A model drives pools with random operations, and checks after each one what
// must always hold.
type model struct {
	t      *testing.T
	random *rand.Rand
	budget tenants // its Budget is nil for a lone pool
	pools  []*modelPool
	slots  int // the budget's after the last step
}

type modelPool struct {
	rig
	line   []modelWaiter // in arrival order
	leases []Lease[*fake]
	slots  int // taken after the last step
}

type modelWaiter struct {
	answered <-chan answer
	cancel   context.CancelFunc
	timed    bool
}

func TestRandomOperationsKeepEveryPromise(t *testing.T) {
	for seed := range uint64(120) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newModel(t, seed)
				for range 400 {
					m.step(m.pools[m.random.IntN(len(m.pools))])
					m.verify()
				}
				m.finish()
			})
		})
	}
}

func newModel(t *testing.T, seed uint64) *model {
	m := &model{t: t, random: rand.New(rand.NewPCG(seed, 0))}
	limits := Limits{Max: 3, IdleTTL: 3 * time.Second, MaxLifetime: 10 * time.Second}
	if seed%2 == 0 {
		m.pools = []*modelPool{{rig: newRig(t, limits, checked)}}
		return m
	}
	m.budget = newTenants(t, 4)
	for range 4 {
		m.pools = append(m.pools, &modelPool{rig: m.budget.add(limits, checked)})
	}
	return m
}

func (m *model) duration() time.Duration {
	return []time.Duration{0, ms, ms, 20 * ms, turn, 1500 * ms}[m.random.IntN(6)]
}

func (m *model) step(p *modelPool) {
	switch op, n := m.random.IntN(100), m.random.Int(); {
	case op < 30:
		ctx, cancel := context.WithCancel(m.t.Context())
		if op < 8 {
			ctx = within(m.t, m.duration())
		}
		p.line = append(p.line, modelWaiter{p.ask(ctx), cancel, op < 8})
	case op < 62 && len(p.leases) > 0:
		p.giveBack(n%len(p.leases), op < 35)
	case op < 65 && len(p.line) > 0:
		p.line[n%len(p.line)].cancel()
	case op == 79 || op == 78:
		m.verifyRest()
	case op < 80:
		time.Sleep(m.duration())
	case op < 84:
		_ = p.SetMax(n % 6) // some sizes are refused
	case op < 87:
		_ = p.SetMin(n % 4)
	case op < 90 && m.budget.Budget != nil:
		_ = m.budget.SetMax(n % 8)
	case op < 92:
		p.Drain()
	case op < 97:
		p.set(func() {
			p.dialTime, p.closeTime, p.refusal = m.duration(), m.duration(), []error{errRefused, errFull, nil, nil, nil, nil}[n%6]
		})
	case p.dialed() > 0:
		p.set(func() {
			for _, c := range p.all {
				c.dead.Store(op == 97)
				c.silent.Store(op == 98)
			}
		})
	}
}

func (p *modelPool) giveBack(i int, discard bool) {
	l := p.leases[i]
	p.leases = slices.Delete(p.leases, i, i+1)
	l.Conn().held.Store(false)
	if discard {
		l.Discard()
	}
	l.Release()
}

// collect takes the answers that have come. Waiters with no deadline are never overtaken.
func (p *modelPool) collect() {
	patientWaits := false
	p.line = slices.DeleteFunc(p.line, func(w modelWaiter) bool {
		if len(w.answered) == 0 {
			patientWaits = patientWaits || !w.timed
			return false
		}
		if a := <-w.answered; a.err == nil {
			if c := a.Conn(); patientWaits || c.held.Swap(true) || c.closed.Load() || c.server != p.server {
				p.t.Fatalf("a connection was lent out of turn (%v), twice, closed, or by another pool", patientWaits)
			}
			p.leases = append(p.leases, a.Lease)
		}
		w.cancel()
		return true
	})
}

// verifyPeak checks that s has not grown past limit since it had before open,
// and returns how many it has now.
func (s *server) verifyPeak(before, limit int) (open int) {
	s.set(func() {
		if s.peak > max(before, limit) {
			s.t.Errorf("%d connections, under a maximum of %d", s.peak, limit)
		}
		open, s.peak = s.open, s.open
	})
	return open
}

func (m *model) verify() {
	synctest.Wait()
	for _, p := range m.pools {
		p.collect()
		s := p.Stats()
		open := p.verifyPeak(p.slots, s.Max)
		p.slots = s.Open + s.Dialing + s.Closing
		equal(m.t, "in use, waiting", [2]int{s.InUse, s.Waiting}, [2]int{len(p.leases), len(p.line)})
		if m.budget.Budget == nil { // else a dial may be waiting for another pool's close
			equal(m.t, "slots", p.slots, open)
		}
	}
	if m.budget.Budget != nil {
		s := m.budget.Stats()
		m.slots = m.budget.verifyPeak(m.slots, s.Max)
		equal(m.t, "the budget's slots", s.Open+s.Changing, m.slots)
	}
	if m.t.Failed() {
		m.t.FailNow()
	}
}

// verifyRest heals the servers and lets time pass. Whoever waits after that
// must lack room, or a wake-up was lost.
func (m *model) verifyRest() {
	for _, p := range m.pools {
		p.set(func() { p.dialTime, p.closeTime, p.refusal = 0, 0, nil })
	}
	synctest.Sleep(6 * time.Second)
	spent := false
	if m.budget.Budget != nil {
		s := m.budget.Stats()
		spent = s.InUse >= s.Max
	}
	for _, p := range m.pools {
		p.collect()
		if s := p.Stats(); len(p.line) > 0 && s.InUse < s.Max && !spent {
			m.t.Errorf("a waiter is stranded: %+v", s)
		}
	}
}

// finish returns the leases as they come, which must serve every waiter.
func (m *model) finish() {
	for again := true; again && !m.t.Failed(); {
		m.verifyRest()
		again = false
		for _, p := range m.pools {
			for len(p.leases) > 0 {
				p.giveBack(0, false)
				again = true
			}
		}
	}
	for _, p := range m.pools {
		equal(m.t, "waiters left", len(p.line), 0)
	}
}
