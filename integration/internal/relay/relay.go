// Package relay forwards TCP connections on loopback, and makes the faults of a network on demand.
package relay

import (
	"context"
	"net"
	"slices"
	"sync"
	"testing"
	"time"
)

// A Relay listens on loopback and forwards each connection to a target.
// Its methods are safe for concurrent use.
type Relay struct {
	listener net.Listener
	ctx      context.Context // ends at Close
	cancel   context.CancelFunc
	running  sync.WaitGroup

	mu        sync.Mutex
	targets   []string
	turn      int // counts connections since SetTarget
	delay     time.Duration
	dialDelay time.Duration
	refusing  bool
	resumed   chan struct{} // non-nil while stalled
	loss      *loss         // non-nil while a reply is to be lost
	dials     int
	links     map[*link]struct{}
}

// Listen starts a relay to the targets, which it takes in turn. The caller closes it.
func Listen(target string, more ...string) (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{listener: listener, links: make(map[*link]struct{})}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.SetTarget(target, more...)
	r.running.Go(r.accept)
	return r, nil
}

// Start is [Listen] for a test, and closes the relay when the test ends.
func Start(tb testing.TB, target string, more ...string) *Relay {
	tb.Helper()
	r, err := Listen(target, more...)
	if err != nil {
		tb.Fatal("relay:", err)
	}
	tb.Cleanup(r.Close)
	return r
}

// Close ends every connection and waits for the relay's goroutines.
func (r *Relay) Close() {
	r.cancel()
	_ = r.listener.Close()
	r.running.Wait()
}

// Addr returns the host:port to dial.
func (r *Relay) Addr() string { return r.listener.Addr().String() }

// Dials returns how many connections have arrived, refused ones included.
func (r *Relay) Dials() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.dials
}

// Open returns how many connections are open on the clients' side.
func (r *Relay) Open() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.links)
}

// SetTarget sends new connections to the targets in turn, starting with the first.
// Open connections stay where they are.
func (r *Relay) SetTarget(target string, more ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.targets, r.turn = slices.Concat([]string{target}, more), 0
}

func (r *Relay) accept() {
	for {
		client, err := r.listener.Accept()
		if err != nil {
			return
		}
		r.admit(client)
	}
}

func (r *Relay) admit(client net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dials++
	if r.refusing {
		reset(client)
		return
	}
	l := newLink(r, client)
	r.links[l] = struct{}{}
	target, wait := r.targets[r.turn%len(r.targets)], r.dialDelay
	r.turn++
	r.running.Go(func() { l.run(target, wait) })
}

func (r *Relay) forget(l *link) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.links, l)
}

// reset closes c with RST in place of FIN.
func reset(c net.Conn) {
	if tcp, ok := c.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = c.Close()
}
