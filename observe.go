package pooledmysql

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// An Observer is told of each duration as it ends, to feed histograms. Any of
// its functions may be nil. They run on the caller's path, so they must be
// quick, and safe for concurrent use.
type Observer struct {
	Wait func(time.Duration) // a caller got a connection after this long
	Use  func(time.Duration) // a lease ended after this long
	Dial func(time.Duration) // a connection opened after this long
}

// Observe adds o to the pool's observers, until stop is called.
func (p *Pool) Observe(o Observer) (stop func()) {
	p.observers.change(func(list []*Observer) []*Observer { return append(list, &o) })
	return func() {
		p.observers.change(func(list []*Observer) []*Observer {
			return slices.DeleteFunc(list, func(other *Observer) bool { return other == &o })
		})
	}
}

// observers is a list that is copied on change, so callers take no lock.
type observers struct {
	mu   sync.Mutex
	list atomic.Pointer[[]*Observer]
}

func (o *observers) load() []*Observer {
	if list := o.list.Load(); list != nil {
		return *list
	}
	return nil
}

func (o *observers) change(edit func([]*Observer) []*Observer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	list := edit(slices.Clone(o.load()))
	o.list.Store(&list)
}

func (o *observers) active() bool { return len(o.load()) > 0 }

// each reports the time since start to the function that pick chooses.
func (o *observers) each(pick func(*Observer) func(time.Duration), start time.Time) {
	d := time.Since(start)
	for _, observer := range o.load() {
		if f := pick(observer); f != nil {
			f(d)
		}
	}
}
