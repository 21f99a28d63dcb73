// Package watch keeps the pools that an exporter reports, finds their budgets,
// and gives each a label that no other has.
package watch

import (
	"cmp"
	"maps"
	"strconv"
	"sync"

	"github.com/pooledmysql/pooledmysql"
)

// A Set is the pools of one exporter. It is safe for concurrent use.
type Set struct {
	observe func(label string) (o pooledmysql.Observer, forget func())

	mu      sync.Mutex
	pools   labels[*pooledmysql.Pool]
	budgets labels[*pooledmysql.Budget]
	stops   map[*pooledmysql.Pool]func()
	members map[*pooledmysql.Budget]int // how many of its pools are in the set
}

// NewSet returns an empty set. For each pool that joins, observe returns what is
// to be told of its durations, and a function to call when it has left.
func NewSet(observe func(label string) (o pooledmysql.Observer, forget func())) *Set {
	return &Set{
		observe: observe,
		pools:   newLabels[*pooledmysql.Pool](),
		budgets: newLabels[*pooledmysql.Budget](),
		stops:   map[*pooledmysql.Pool]func(){},
		members: map[*pooledmysql.Budget]int{},
	}
}

// Add adds the pools that are not in the set yet.
func (s *Set) Add(pools ...*pooledmysql.Pool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range pools {
		if s.stops[p] == nil {
			s.addLocked(p)
		}
	}
}

func (s *Set) addLocked(p *pooledmysql.Pool) {
	// No two open pools or budgets share a name, so those that hold the labels
	// have closed, and their successors carry on the series.
	if old, ok := s.pools.namesake(p); ok {
		s.removeLocked(old)
	}
	if old, ok := s.budgets.namesake(p.Budget()); ok {
		for member := range s.stops {
			if member.Budget() == old {
				s.removeLocked(member)
			}
		}
	}
	observer, forget := s.observe(s.pools.give(p))
	stop := p.Observe(observer)
	s.stops[p] = func() { stop(); forget() }
	if b := p.Budget(); b != nil {
		if s.members[b]++; s.members[b] == 1 {
			s.budgets.give(b)
		}
	}
}

// Remove takes pools out of the set, and with the last of its pools, a budget.
func (s *Set) Remove(pools ...*pooledmysql.Pool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range pools {
		if s.stops[p] != nil {
			s.removeLocked(p)
		}
	}
}

// Clear removes every pool.
func (s *Set) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for p := range s.stops {
		s.removeLocked(p)
	}
}

func (s *Set) removeLocked(p *pooledmysql.Pool) {
	s.stops[p]()
	delete(s.stops, p)
	s.pools.free(p)
	if b := p.Budget(); b != nil {
		if s.members[b]--; s.members[b] == 0 {
			delete(s.members, b)
			s.budgets.free(b)
		}
	}
}

// Sources returns the pools and their budgets, by label.
func (s *Set) Sources() (map[string]*pooledmysql.Pool, map[string]*pooledmysql.Budget) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.pools.holder), maps.Clone(s.budgets.holder)
}

type source interface {
	comparable
	Name() string
}

type labels[T source] struct {
	holder  map[string]T
	of      map[T]string
	clashes int
}

func newLabels[T source]() labels[T] {
	return labels[T]{holder: map[string]T{}, of: map[T]string{}}
}

// give labels v with its name, or else "default", and numbers it if that is taken.
func (l *labels[T]) give(v T) string {
	name := cmp.Or(v.Name(), "default")
	for label := name; ; label = name + "-" + strconv.Itoa(l.clashes+1) {
		if _, taken := l.holder[label]; !taken {
			l.holder[label], l.of[v] = v, label
			return label
		}
		l.clashes++
	}
}

// namesake returns another source of v's name. v may be nil.
func (l *labels[T]) namesake(v T) (other T, ok bool) {
	if v == other {
		return other, false
	}
	other, ok = l.holder[v.Name()]
	return other, ok && other != v && other.Name() == v.Name()
}

func (l *labels[T]) free(v T) {
	delete(l.holder, l.of[v])
	delete(l.of, v)
}
