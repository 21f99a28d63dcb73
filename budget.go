package pooledmysql

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/pooledmysql/pooledmysql/internal/session"
	"github.com/pooledmysql/pooledmysql/pool"
)

// A Budget caps the connections of several pools together, such as those of a
// sql.DB for each tenant. Each pool stays within its own maximum too, and no
// connection passes from one to another. It is safe for concurrent use.
type Budget struct {
	name     string
	declared int
	conns    *pool.Budget[*session.Session]

	// The registry's lock guards these.
	holds   int  // one for each open pool, and one if owned; the name is free again at 0
	owned   bool // made by NewBudget and not yet closed
	servers map[string]*budgetServer
}

// A budgetServer is what the pools of one address share: one connection beyond
// the budget, for kills. Were it shared further, a silent server would starve
// the kills on the others.
type budgetServer struct {
	kills *pool.Budget[*session.Session]
	pools int
}

// BudgetStats is a budget's state at one moment.
type BudgetStats = pool.BudgetStats

// NewBudget returns a budget of n connections, for [WithBudget]. Unless name is
// empty, DSNs can join it with poolBudget, and [Budget.Close] frees the name.
func NewBudget(name string, n int) (*Budget, error) {
	registry.Lock()
	defer registry.Unlock()
	if !utf8.ValidString(name) {
		return nil, errors.New("pooledmysql: a budget's name must be valid UTF-8")
	}
	if registry.budgets[name] != nil {
		return nil, fmt.Errorf("pooledmysql: a budget named %q exists; use LookupBudget", name)
	}
	b, err := newBudget(name, n)
	if err != nil {
		return nil, err
	}
	b.owned = true
	b.holdLocked()
	return b, nil
}

func newBudget(name string, n int) (*Budget, error) {
	conns, err := pool.NewBudget[*session.Session](n)
	if err != nil {
		return nil, fmt.Errorf("pooledmysql: poolBudgetMax: %w", err)
	}
	return &Budget{name: name, declared: n, conns: conns, servers: map[string]*budgetServer{}}, nil
}

// LookupBudget returns the budget of that name. One that a DSN made lasts until
// its last pool closes.
func LookupBudget(name string) (*Budget, error) {
	registry.Lock()
	defer registry.Unlock()
	if b := registry.budgets[name]; b != nil {
		return b, nil
	}
	return nil, fmt.Errorf("pooledmysql: no budget is named %q", name)
}

// findBudgetLocked returns the budget that the settings ask for, or nil.
func (s *settings) findBudgetLocked() (*Budget, error) {
	if s.budgetName == "" {
		return s.budget, nil
	}
	b := registry.budgets[s.budgetName]
	switch {
	case b == nil && s.budgetMax == nil:
		return nil, fmt.Errorf("pooledmysql: poolBudget %q does not exist yet; give its size with poolBudgetMax", s.budgetName)
	case b == nil:
		return newBudget(s.budgetName, *s.budgetMax)
	case s.budgetMax != nil && *s.budgetMax != b.declared && *s.budgetMax != b.Stats().Max:
		// The size first declared stays valid, so that SetMax breaks no DSN.
		return nil, fmt.Errorf("pooledmysql: poolBudgetMax is %d, but poolBudget %q was opened with %d; make them agree, and resize with Budget.SetMax",
			*s.budgetMax, b.name, b.declared)
	}
	return b, nil
}

// joinLocked counts one more pool of address, and returns the budget of its kills.
func (b *Budget) joinLocked(address string) *pool.Budget[*session.Session] {
	b.holdLocked()
	server := b.servers[address]
	if server == nil {
		server = new(budgetServer)
		server.kills, _ = pool.NewBudget[*session.Session](1) // cannot fail
		b.servers[address] = server
	}
	server.pools++
	return server.kills
}

// leaveLocked undoes joinLocked. b may be nil.
func (b *Budget) leaveLocked(address string) {
	if b == nil {
		return
	}
	if b.servers[address].pools--; b.servers[address].pools == 0 {
		delete(b.servers, address)
	}
	b.letGoLocked()
}

func (b *Budget) holdLocked() {
	if b.holds++; b.name != "" && registry.budgets[b.name] == nil {
		registry.budgets[b.name] = b
	}
}

func (b *Budget) letGoLocked() {
	if b.holds--; b.holds == 0 && registry.budgets[b.name] == b {
		delete(registry.budgets, b.name)
	}
}

// Name returns the budget's name, which may be empty.
func (b *Budget) Name() string { return b.name }

// SetMax changes the budget's size as [Pool.SetMax] does a pool's. It fails if n
// is below 1 or below the sum of the pools' minimums.
func (b *Budget) SetMax(n int) error { return b.conns.SetMax(n) }

// Stats returns a consistent snapshot.
func (b *Budget) Stats() BudgetStats { return b.conns.Stats() }

// Close frees the name given to [NewBudget], once the budget's pools have closed
// too. It closes no pool, and does nothing to a budget that a DSN made.
func (b *Budget) Close() {
	registry.Lock()
	defer registry.Unlock()
	if b.owned {
		b.owned = false
		b.letGoLocked()
	}
}
