package pooling

import (
	"slices"
	"testing"
	"time"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
	"github.com/pooledmysql/pooledmysql/pool"
)

func TestTheMaximumRisesAndFallsWhileTheQueueNeverEmpties(t *testing.T) {
	each(t, "poolMax=2", func(a app) {
		a.load(40)
		a.awaitSessions(2)
		a.must(a.pool.SetMax(12))
		a.awaitStats("the pool grows", func(s pooledmysql.Stats) bool { return s.Open == 12 })
		a.awaitSessions(12)
		a.must(a.pool.SetMax(3))
		a.awaitSessions(3)
		a.burst(1, 5)
		a.expectLogins(12)
	})
}

func TestAShrinkClosesIdleConnectionsAtOnceAndBusyOnesAsTheyReturn(t *testing.T) {
	each(t, "", func(a app) {
		release := a.hold(3)
		a.hold(3)()
		a.must(a.pool.SetMax(1))
		a.awaitSessions(3)
		release()
		a.awaitSessions(1)
		a.expectLogins(6)
	})
}

func TestTheMinimumOpensWithoutACallerAndFollowsSetMin(t *testing.T) {
	each(t, "poolMin=3", func(a app) {
		a.awaitSessions(3)
		a.must(a.pool.SetMin(5))
		a.must(a.pool.Ready(a.Context()))
		a.expectLogins(5)
	})
}

func TestTheTTLShrinksThePoolToItsMinimumUnderATrickle(t *testing.T) {
	each(t, "poolMin=2&poolIdleTTL=300ms", func(a app) {
		release := a.hold(8)
		burst := a.server.SessionIDs(a)
		release()
		a.load(1)
		a.awaitSessions(2)

		time.Sleep(time.Second)
		if left := a.server.SessionIDs(a); len(left) != 2 || !slices.Contains(burst, left[0]) || !slices.Contains(burst, left[1]) {
			a.Errorf("sessions %v are left of %v, want two of them", left, burst)
		}
	})
}

func TestTheTTLEmptiesAPoolWithoutAMinimum(t *testing.T) {
	each(t, "poolIdleTTL=100ms", func(a app) {
		a.hold(3)()
		a.awaitSessions(0)
		if s := a.pool.DBStats(); s.MaxIdleTimeClosed != int64(a.server.Connects(a)) || s.OpenConnections != 0 {
			a.Errorf("%+v", s)
		}
		a.work()
	})
}

// survivors returns how many of the sessions ids the server still has.
func (a app) survivors(ids []int64) int {
	return len(slices.DeleteFunc(a.server.SessionIDs(a), func(id int64) bool { return !slices.Contains(ids, id) }))
}

func TestConnectionsOpenedTogetherRetireSpreadOutAndUnnoticed(t *testing.T) {
	each(t, "poolMin=20&poolMax=20&poolMaxLifetime=10s", func(a app) {
		a.must(a.pool.Ready(a.Context()))
		originals := a.server.SessionIDs(a)
		a.load(2)

		var counts []int
		dbtest.Eventually(a, "every connection retires", func() bool {
			time.Sleep(100 * time.Millisecond)
			counts = append(counts, a.survivors(originals))
			return counts[len(counts)-1] == 0
		})
		// All at once would be 20, perhaps one count between, and 0.
		if counts = slices.Compact(counts); len(counts) < 5 {
			a.Errorf("the survivors went %v", counts)
		}
		a.awaitSessions(20)
		if n := a.pool.Stats().Closes[pool.Lifetime]; n < 20 {
			a.Errorf("%d closes for the lifetime", n)
		}
	})
}

func TestDrainReplacesEveryConnectionUnnoticed(t *testing.T) {
	each(t, "poolMax=4", func(a app) {
		a.load(20)
		a.awaitStats("the pool fills", func(s pooledmysql.Stats) bool { return s.Open == 4 })
		originals := a.server.SessionIDs(a)
		a.pool.Drain()
		dbtest.Eventually(a, "the old sessions end", func() bool { return a.survivors(originals) == 0 })
		a.awaitStats("the pool fills again", func(s pooledmysql.Stats) bool { return s.Open == 4 })
		a.expectLogins(8)
	})
}
