package pooledmysql_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/pooledmysql/pooledmysql"
)

const inBudget = nowhere + "?poolBudget=main"

func TestDSNsThatNameABudgetShareItUntilTheLastCloses(t *testing.T) {
	dbA, a := open(t, inBudget+"&poolBudgetMax=5")
	dbB, b := open(t, inBudget)
	budget := first(pooledmysql.LookupBudget("main"))
	if a.Budget() != budget || b.Budget() != budget || budget.Name() != "main" || budget.Stats().Max != 5 {
		t.Errorf("budgets %p, %p and %p: %+v", a.Budget(), b.Budget(), budget, budget.Stats())
	}
	budget.Close() // not its owner's to close
	must(t, a.Shutdown(t.Context()))
	must(t, dbA.Close())
	must(t, errOf(pooledmysql.LookupBudget("main")))

	must(t, dbB.Close())
	says(t, errOf(pooledmysql.LookupBudget("main")), `"main"`)
	open(t, inBudget+"&poolBudgetMax=9")
}

func TestABudgetThatCannotHoldFailsOpenWithTheCause(t *testing.T) {
	says(t, openError(inBudget), "does not exist yet", "poolBudgetMax")
	says(t, openError(inBudget+"&poolBudgetMax=0"), "poolBudgetMax", "at least 1")
	says(t, openError(nowhere+"?poolBudgetMax=5"), "needs poolBudget")
	says(t, openError(inBudget+"&poolBudgetMax=2&poolMin=3&poolName=orders"), "poolMin", "3", "2")
	says(t, errOf(pooledmysql.LookupBudget("main")), "no budget") // a failure leaves nothing behind

	db, p := open(t, inBudget+"&poolBudgetMax=5&poolMin=3&poolName=orders")
	open(t, inBudget)
	says(t, openError(inBudget+"&poolBudgetMax=6"), "is 6", "opened with 5")
	says(t, openError(inBudget+"&poolMin=3"), "poolMin", "add up to 6", "budget of 5")
	says(t, openError(inBudget+"&poolMin=1&poolName=orders"), "taken")
	says(t, p.SetMin(6), "budget of 5")
	says(t, p.Budget().SetMax(2), "add up to 3")
	equal(t, "reserved", p.Budget().Stats().Reserved, 3)

	must(t, db.Close())
	open(t, inBudget+"&poolMin=5")
}

func TestResizingABudgetBreaksNoDSN(t *testing.T) {
	_, p := open(t, inBudget+"&poolBudgetMax=5")
	must(t, p.Budget().SetMax(8))
	open(t, inBudget+"&poolBudgetMax=5")
	open(t, inBudget+"&poolBudgetMax=8")
	equal(t, "size", p.Budget().Stats().Max, 8)
}

func TestABudgetMadeInCodeKeepsItsNameUntilItAndItsPoolsClose(t *testing.T) {
	budget := first(pooledmysql.NewBudget("main", 5))
	says(t, errOf(pooledmysql.NewBudget("main", 5)), "exists")
	must(t, openError(inBudget))
	db, p := open(t, inBudget)
	equal(t, "budget", p.Budget(), budget)

	budget.Close()
	budget.Close()
	must(t, errOf(pooledmysql.LookupBudget("main")))
	must(t, db.Close())
	says(t, errOf(pooledmysql.LookupBudget("main")), "no budget")
}

func TestBudgetsWithoutNamesAreApartAndHidden(t *testing.T) {
	a, b := first(pooledmysql.NewBudget("", 1)), first(pooledmysql.NewBudget("", 2))
	equal(t, "sizes", [2]int{a.Stats().Max, b.Stats().Max}, [2]int{1, 2})
	says(t, errOf(pooledmysql.LookupBudget("")), "no budget")
	says(t, errOf(pooledmysql.NewBudget("", 0)), "at least 1")
	says(t, errOf(pooledmysql.NewBudget("\xff", 1)), "UTF-8")
}

func TestOpensAndClosesOfOneBudgetMayRace(t *testing.T) {
	var handles sync.WaitGroup
	for i := range 8 {
		handles.Go(func() {
			for range 50 {
				if err := openError(fmt.Sprint(inBudget, "&poolBudgetMax=8&poolMin=1&poolName=", i)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	handles.Wait()
	says(t, errOf(pooledmysql.LookupBudget("main")), "no budget")
}

func TestPoolsOfABudgetTakeTurnsAndShareNoConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := first(pooledmysql.NewBudget("", 1))
		a := newRig(t, new(fakeServer), nil, pooledmysql.WithBudget(budget))
		b := newRig(t, new(fakeServer), nil, pooledmysql.WithBudget(budget))
		held, line := waysToHold["DB.Query"](a, nil)
		err := b.Ping()
		is(t, err, pooledmysql.ErrStalled)
		says(t, err, "budget 1 of 1", line)

		waiter := background(b.Ping)
		must(t, errors.Join(held.Close(), <-waiter))
		equal(t, "open", [2]int{a.server.open(), b.server.open()}, [2]int{0, 1})
	})
}
