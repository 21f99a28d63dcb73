package relay

import (
	"bytes"
	"time"
)

// SetLatency adds roundTrip to every exchange, half in each direction. Data sent back to
// back is delayed once, as on a long wire.
func (r *Relay) SetLatency(roundTrip time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.delay = roundTrip / 2
}

// SetDialDelay makes each new connection wait for d before it reaches its target.
func (r *Relay) SetDialDelay(d time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dialDelay = d
}

// Refuse sets whether new connections are reset on arrival. The port stays open so that
// they can be counted: a client sees a reset, not "connection refused".
func (r *Relay) Refuse(refuse bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refusing = refuse
}

// Drop discards all further traffic of the open connections and tells neither end, like a
// firewall that forgot them. Even a close does not get through. New connections work.
func (r *Relay) Drop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for l := range r.links {
		l.dropped.Store(true)
	}
}

// Reset breaks the open connections.
func (r *Relay) Reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for l := range r.links {
		l.reset()
	}
}

// Stall holds back the traffic of all connections, new ones too, until Resume.
func (r *Relay) Stall() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.resumed == nil {
		r.resumed = make(chan struct{})
	}
}

// Resume delivers what Stall held back.
func (r *Relay) Resume() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.resumed != nil {
		close(r.resumed)
		r.resumed = nil
	}
}

// A loss is a reply that is to be lost.
type loss struct{ request []byte }

// LoseReply lets the next request that contains text reach the target, and breaks that
// connection when the reply starts. Empty text matches any request.
//
// The text of a statement with arguments travels in its prepare. To lose the reply to its
// execution, match an argument.
func (r *Relay) LoseReply(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.loss = &loss{request: []byte(text)}
}

// claimLoss reports whether the reply to request is the one to lose.
func (r *Relay) claimLoss(request []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.loss == nil || !bytes.Contains(request, r.loss.request) {
		return false
	}
	r.loss = nil
	return true
}

// due returns when data that arrives now should be delivered.
func (r *Relay) due() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Now().Add(r.delay)
}

// stalled returns a channel that Resume closes, or nil when traffic flows.
func (r *Relay) stalled() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.resumed
}
