package watch

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/metrics/internal/fake"
)

func quietSet() *Set {
	return NewSet(func(string) (pooledmysql.Observer, func()) { return pooledmysql.Observer{}, func() {} })
}

func wantLabels(t *testing.T, s *Set, want string) {
	t.Helper()
	pools, budgets := s.Sources()
	if got := fmt.Sprint(slices.Sorted(maps.Keys(pools)), slices.Sorted(maps.Keys(budgets))); got != want {
		t.Errorf("got the pools and budgets %s, want %s", got, want)
	}
}

func TestEveryPoolGetsALabelOfItsOwn(t *testing.T) {
	s := quietSet()
	first := fake.Open(t).Pool
	s.Add(first, first, fake.Open(t, pooledmysql.WithName("default-2")).Pool, fake.Open(t).Pool)
	wantLabels(t, s, "[default default-2 default-3] []")

	s.Add(fake.Open(t, pooledmysql.WithName("default")).Pool)
	wantLabels(t, s, "[default default-2 default-3 default-4] []")
}

func TestBudgetIsReportedOnceUntilItsLastPoolLeaves(t *testing.T) {
	s := quietSet()
	shared := pooledmysql.WithBudget(fake.Budget(t, "main", 5))
	a, b := fake.Open(t, shared, pooledmysql.WithName("a")).Pool, fake.Open(t, shared, pooledmysql.WithName("b")).Pool
	s.Add(a, b, fake.Open(t, pooledmysql.WithBudget(fake.Budget(t, "", 1))).Pool)
	wantLabels(t, s, "[a b default] [default main]")
	s.Remove(a, a)
	wantLabels(t, s, "[b default] [default main]")
	s.Remove(b)
	wantLabels(t, s, "[default] [default]")
	s.Clear()
	wantLabels(t, s, "[] []")
}

func TestReopenedPoolTakesOverItsLabel(t *testing.T) {
	s := quietSet()
	old := fake.Open(t, pooledmysql.WithName("shop"))
	s.Add(old.Pool)
	old.Close()
	reopened := fake.Open(t, pooledmysql.WithName("shop")).Pool
	s.Add(reopened)
	s.Remove(old.Pool)
	if pools, _ := s.Sources(); len(pools) != 1 || pools["shop"] != reopened {
		t.Errorf("got %v, want only the reopened pool", pools)
	}
}

func TestReopenedBudgetTakesOverItsLabel(t *testing.T) {
	s := quietSet()
	for _, tenant := range []string{"a", "b"} {
		budget := fake.Budget(t, "main", 5)
		db := fake.Open(t, pooledmysql.WithBudget(budget), pooledmysql.WithName(tenant))
		s.Add(db.Pool)
		wantLabels(t, s, "["+tenant+"] [main]")
		db.Close()
		budget.Close()
	}
}

func TestRemovedPoolIsNoLongerObserved(t *testing.T) {
	var waits, forgotten int
	s := NewSet(func(string) (pooledmysql.Observer, func()) {
		return pooledmysql.Observer{Wait: func(time.Duration) { waits++ }}, func() { forgotten++ }
	})
	db := fake.Open(t)
	s.Add(db.Pool, db.Pool)
	db.Hold(t)
	s.Remove(db.Pool)
	db.Hold(t)
	if waits != 1 || forgotten != 1 {
		t.Errorf("saw %d waits and forgot %d times, want 1 of each", waits, forgotten)
	}
}

func TestPoolsComeAndGoDuringCollection(t *testing.T) {
	s := quietSet()
	shared := pooledmysql.WithBudget(fake.Budget(t, "main", 5))
	var wg sync.WaitGroup
	for range 4 {
		pool := fake.Open(t, shared).Pool
		wg.Go(func() {
			for range 100 {
				s.Add(pool)
				if pools, budgets := s.Sources(); !slices.Contains(slices.Collect(maps.Values(pools)), pool) || len(budgets) != 1 {
					t.Errorf("got %v and %v, want the pool and its budget", pools, budgets)
				}
				s.Remove(pool)
			}
		})
	}
	wg.Wait()
	wantLabels(t, s, "[] []")
}
