package pooling

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

// pings starts n callers, and returns their outcomes.
func (a app) pings(n int) <-chan error {
	outcomes := make(chan error, n)
	for range n {
		go func() { outcomes <- a.db.Ping() }()
	}
	return outcomes
}

func TestWhenDialsFailWaitersFailOrShareWhatIsOpen(t *testing.T) {
	each(t, "poolMax=10", func(a app) {
		a.relay.Refuse(true)
		outcomes := a.pings(20)
		for range 20 {
			if err := <-outcomes; err == nil || errors.Is(err, pooledmysql.ErrStalled) {
				a.Fatalf("got %v, want the dial's error", err)
			}
		}
		a.awaitStats("the dials end", func(s pooledmysql.Stats) bool { return s.Dialing == 0 })

		a.relay.Refuse(false)
		release := a.hold(1)
		a.relay.Refuse(true)
		before := a.pool.Stats().DialFailures
		outcomes = a.pings(20)
		a.awaitStats("all wait, and dials fail", func(s pooledmysql.Stats) bool { return s.Waiting == 20 && s.DialFailures > before })
		release()
		for range 20 {
			a.must(<-outcomes)
		}
		a.expectLogins(1)
	})
}

// This test is not parallel, because it reads a counter of the whole server.
func TestThePoolGrowsAlthoughEveryDeadlineIsShorterThanADial(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		a := open(t, s, "poolMax=3")
		a.relay.SetDialDelay(300 * time.Millisecond)
		aborted := s.Status(t, "Aborted_connects")

		held := 0
		dbtest.Eventually(t, "hasty callers hold three connections", func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			if conn, err := a.db.Conn(ctx); err == nil {
				t.Cleanup(func() { a.must(conn.Close()) })
				held++
			}
			return held == 3
		})
		a.expectLogins(3)
		if n := s.Status(t, "Aborted_connects") - aborted; n != 0 || a.relay.Dials() != 3 {
			t.Errorf("%d dials, of which the server saw %d aborted", a.relay.Dials(), n)
		}
	})
}

func TestRefillingTheMinimumDuringABurstStaysWithinTheMaximum(t *testing.T) {
	each(t, "poolMax=6", func(a app) {
		a.relay.SetDialDelay(20 * time.Millisecond)
		a.must(a.pool.SetMin(6))
		for round := 1; round <= 3; round++ {
			a.burst(40, 3)
			a.must(a.pool.Ready(a.Context()))
			a.expectLogins(6 * round)
			a.awaitSessions(6)
			if round < 3 {
				a.pool.Drain()
			}
		}
	})
}

// dialsUnderWay starts n callers whose dials cannot end until the relay resumes.
func (a app) dialsUnderWay(n int) <-chan error {
	a.Helper()
	a.relay.Stall()
	outcomes := a.pings(n)
	dbtest.Eventually(a, "the dials arrive", func() bool { return a.relay.Dials() == n })
	return outcomes
}

func TestCloseEndsTheDialsUnderWay(t *testing.T) {
	each(t, "timeout=1h", func(a app) {
		outcomes := a.dialsUnderWay(3)
		a.must(a.db.Close())
		if s := a.pool.Stats(); s.Open+s.Dialing+s.Closing != 0 {
			a.Errorf("work outlives Close: %+v", s)
		}
		for range 3 {
			if err := <-outcomes; !errors.Is(err, pooledmysql.ErrClosed) {
				a.Errorf("got %v, want ErrClosed", err)
			}
		}
		a.relay.Resume()
		dbtest.Eventually(a, "the sockets close", func() bool { return a.relay.Open() == 0 })
		a.awaitSessions(0)
	})
}

func TestAShrinkClosesTheDialsUnderWayAsTheyEnd(t *testing.T) {
	each(t, "timeout=1h", func(a app) {
		outcomes := a.dialsUnderWay(3)
		a.must(a.pool.SetMax(1))
		a.relay.Resume()
		for range 3 {
			a.must(<-outcomes)
		}
		a.awaitStats("the dials end", func(s pooledmysql.Stats) bool { return s.Dialing == 0 })
		a.awaitSessions(1)
	})
}
