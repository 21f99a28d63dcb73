package budgets

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

func TestTenantsStayWithinTheBudgetAndTheirOwnMaximums(t *testing.T) {
	each(t, 5, func(s *service) {
		small, large := s.addTenant("poolMax=2"), s.addTenant()
		s.hold(small)
		s.hold(small)
		outcomes := make(chan error, 2)
		go func() { outcomes <- small.Ping() }()
		s.awaitWaiters(1)
		s.hold(large)
		s.hold(large)
		last := s.hold(large)
		go func() { outcomes <- large.Ping() }()
		s.awaitWaiters(2)
		if a, b := small.account.Connects(s), large.account.Connects(s); a != 2 || b != 3 {
			s.Errorf("%d and %d logins, want 2 and 3", a, b)
		}

		s.must(last.Close())
		s.must(<-outcomes)
		s.must(small.pool.SetMax(3))
		s.must(<-outcomes)
		s.awaitSessions(5)
		s.expectPeak(5)
	})
}

func TestABusyTenantStarvesNoQuietOne(t *testing.T) {
	each(t, 4, func(s *service) {
		s.addTenants(13)
		stop := s.load(s.tenants[0], 50)
		s.awaitSessions(4)
		var callers sync.WaitGroup
		for _, quiet := range s.tenants[1:] {
			callers.Go(func() {
				for range 3 {
					if err := quiet.Ping(); err != nil {
						s.Error(err)
					}
				}
			})
		}
		callers.Wait()
		stop()
		s.awaitSessions(4)
		s.expectPeak(4)
	})
}

func TestTheLongestWaiterIsNextWhicheverItsPool(t *testing.T) {
	each(t, 1, func(s *service) {
		s.addTenants(3)
		held := s.hold(s.tenants[0])
		order := []int{1, 0, 2, 1, 0, 2}
		served := make(chan int, len(order))
		for arrival, i := range order {
			go func() {
				conn, err := s.tenants[i].Conn(s.Context())
				served <- arrival
				if err != nil || conn.Close() != nil {
					s.Error(err)
				}
			}()
			s.awaitWaiters(arrival + 1)
			time.Sleep(100 * time.Millisecond) // the order may bend by less than this
		}
		s.must(held.Close())
		for want := range order {
			if got := <-served; got != want {
				s.Errorf("turn %d went to arrival %d", want, got)
			}
		}
	})
}

func TestTheLongestIdleConnectionMakesRoom(t *testing.T) {
	each(t, 3, func(s *service) {
		s.addTenants(4)
		for _, i := range []int{0, 1, 2, 0, 3} {
			s.must(s.tenants[i].Ping())
		}
		s.awaitSessions(3)
		if n := s.tenants[1].account.Sessions(s); n != 0 {
			s.Errorf("the tenant that was idle longest has %d sessions", n)
		}
	})
}

func TestTwoBusyTenantsMoveFewSlots(t *testing.T) {
	each(t, 6, func(s *service) {
		a, b := s.addTenant(), s.addTenant()
		start := time.Now()
		stopA, stopB := s.load(a, 20), s.load(b, 20)
		dbtest.Eventually(s, "both have worked", func() bool { return min(a.pool.Stats().Acquires, b.pool.Stats().Acquires) > 500 })
		stopA()
		stopB()
		// Each gains at most one slot in 50 ms, however slow the machine.
		limit := 2 * (6 + int(time.Since(start)/(50*time.Millisecond)))
		if logins := a.account.Connects(s) + b.account.Connects(s); logins > limit {
			s.Errorf("%d logins, want at most %d", logins, limit)
		}
		s.expectPeak(6)
	})
}

func TestTheBudgetResizesUnderLoad(t *testing.T) {
	each(t, 2, func(s *service) {
		s.addTenants(3)
		for _, t := range s.tenants {
			s.load(t, 10)
		}
		s.must(s.budget().SetMax(9))
		dbtest.Eventually(s, "the budget fills", func() bool { return s.budget().Stats().Open == 9 })
		s.awaitSessions(9)
		s.must(s.budget().SetMax(3))
		s.awaitSessions(3)
		s.expectPeak(9)
	})
}

func TestMinimumsOpenAndComeBackAfterLending(t *testing.T) {
	each(t, 3, func(s *service) {
		warm, other := s.addTenant("poolMin=2"), s.addTenant("poolIdleTTL=100ms")
		s.must(warm.pool.Ready(s.Context()))
		s.must(errors.Join(s.hold(other).Close(), other.Ping()))
		stop := s.load(other, 10)
		dbtest.Eventually(s, "the other works", func() bool { return other.pool.Stats().Acquires > 200 })
		stop()
		dbtest.Eventually(s, "only the minimum is left", func() bool { return warm.account.Sessions(s) == 2 && s.sessions() == 2 })
		s.expectPeak(3)
	})
}
