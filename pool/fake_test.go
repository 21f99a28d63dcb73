package pool

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const ms = time.Millisecond

var (
	errRefused = errors.New("refused")
	errFull    = errors.New("full")
)

// A fake is a connection to a server.
type fake struct {
	id       int
	server   *server
	held     atomic.Bool // stamped by its holder, to catch double lending
	closed   atomic.Bool
	dead     atomic.Bool // fails its check at once
	silent   atomic.Bool // never answers its check
	stateful atomic.Bool
	closedAt time.Time
}

// A server keeps its own count of connections, from the start of a dial to the
// end of a close.
type server struct {
	t *testing.T

	mu                       sync.Mutex
	dialTime, closeTime      time.Duration
	refusal                  error
	limit                    int // refuses with errFull past this, unless 0
	open, peak               int
	attempts, checks, aborts int
	all                      []*fake
	parent                   *server // counts the connections of several together
}

func (s *server) set(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *server) get(field *int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return *field
}

func (s *server) count(n int) {
	s.set(func() { s.open += n; s.peak = max(s.peak, s.open) })
	if s.parent != nil {
		s.parent.count(n)
	}
}

func (s *server) dial(ctx context.Context) (c *fake, err error) {
	var wait time.Duration
	s.count(1)
	s.set(func() {
		s.attempts++
		wait, err = s.dialTime, s.refusal
		if s.limit > 0 && s.open > s.limit {
			err = errFull
		}
	})
	if ended := sleep(ctx, wait); ended != nil {
		s.set(func() { s.aborts++ })
		err = ended
	}
	if err != nil {
		s.count(-1)
		return nil, err
	}
	s.set(func() {
		c = &fake{id: len(s.all), server: s}
		s.all = append(s.all, c)
	})
	return c, nil
}

func (s *server) close(ctx context.Context, c *fake) {
	if c.closed.Swap(true) || c.held.Load() {
		s.t.Errorf("connection %d was closed twice, or while lent", c.id)
	}
	var wait time.Duration
	s.set(func() { wait, c.closedAt = s.closeTime, time.Now() })
	_ = sleep(ctx, wait)
	s.count(-1)
}

func (s *server) check(ctx context.Context, c *fake) error {
	s.set(func() { s.checks++ })
	if c.held.Swap(true) || c.closed.Load() {
		s.t.Errorf("connection %d was checked while lent or closed", c.id)
	}
	defer c.held.Store(false)
	switch {
	case c.silent.Load():
		<-ctx.Done()
		return ctx.Err()
	case c.dead.Load():
		return errRefused
	}
	time.Sleep(ms)
	return nil
}

// A rig is a pool and its server.
type rig struct {
	*Pool[*fake]
	*server
}

type tweak func(*Config[*fake], *server)

func checked(cfg *Config[*fake], s *server) { cfg.Check = s.check }

func dialing(d time.Duration) tweak { return func(_ *Config[*fake], s *server) { s.dialTime = d } }

// newRig returns a rig whose server must have no connection left when the test ends.
func newRig(t *testing.T, limits Limits, tweaks ...tweak) rig {
	t.Helper()
	s := &server{t: t}
	cfg := Config[*fake]{
		Dial: s.dial, Close: s.close, Limits: limits,
		Full:  func(err error) bool { return errors.Is(err, errFull) },
		Spare: func(c *fake, _ Reason) bool { return c.stateful.Load() },
	}
	for _, tweak := range tweaks {
		tweak(&cfg, s)
	}
	p, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.Close()
		if open := s.get(&s.open); open != 0 && !t.Failed() {
			t.Errorf("%d connections outlived the pool", open)
		}
	})
	return rig{p, s}
}

func (r rig) take() Lease[*fake] {
	r.t.Helper()
	l, err := r.Acquire(r.t.Context())
	if err != nil {
		r.t.Fatal(err)
	}
	return l
}

// takeAll returns a function that releases the n leases, oldest first.
func (r rig) takeAll(n int) (release func()) {
	r.t.Helper()
	leases := make([]Lease[*fake], n)
	for i := range leases {
		leases[i] = r.take()
	}
	return func() {
		for _, l := range leases {
			l.Release()
		}
	}
}

// use holds a connection for d. If ctx ends first it is lost, as a database's is.
func (r rig) use(ctx context.Context, d time.Duration) error {
	l, err := r.Acquire(ctx)
	if err != nil {
		return err
	}
	c := l.Conn()
	if c.held.Swap(true) || c.closed.Load() || c.server != r.server {
		r.t.Errorf("connection %d was lent twice, or closed, or by another pool", c.id)
	}
	l.Busy()
	err = sleep(ctx, d)
	l.Rest()
	c.held.Store(false)
	if err != nil {
		l.Discard()
	}
	l.Release()
	return err
}

// crowd has n callers use a connection for d, once each, and waits for them.
func (r rig) crowd(n int, d time.Duration) {
	var wg sync.WaitGroup
	for range n {
		wg.Go(func() { check(r.t, r.use(r.t.Context(), d)) })
	}
	wg.Wait()
}

// load has n callers use connections for d at a time, until stop, which returns
// how often they did.
func (r rig) load(n int, d time.Duration) (stop func() int) {
	var (
		wg      sync.WaitGroup
		stopped atomic.Bool
		uses    atomic.Int64
	)
	for range n {
		wg.Go(func() {
			for !stopped.Load() && check(r.t, r.use(r.t.Context(), d)) {
				uses.Add(1)
			}
		})
	}
	return func() int {
		stopped.Store(true)
		defer wg.Wait()
		return int(uses.Load())
	}
}

type answer struct {
	Lease[*fake]
	err error
}

// ask returns once a new caller has been answered or has queued.
func (r rig) ask(ctx context.Context) <-chan answer {
	answered := make(chan answer, 1)
	go func() {
		l, err := r.Acquire(ctx)
		answered <- answer{l, err}
	}()
	synctest.Wait()
	return answered
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

func check(t *testing.T, err error) bool {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
	return err == nil
}

func wantErr(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func equal[V comparable](t *testing.T, what string, got, want V) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func between[V ~int | ~int64](t *testing.T, what string, got, least, most V) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s: got %v, want %v to %v", what, got, least, most)
	}
}

func (s *server) dialed() int { return s.get(&s.attempts) }
