package pooledmysql

import (
	"fmt"
	"time"

	"github.com/pooledmysql/pooledmysql/internal/session"
)

// A Holder is a part of the app that has a connection.
type Holder struct {
	// Age is how long it has had it.
	Age time.Duration
	// Caller is the function, file and line that took it, past any libraries.
	Caller string
	// Statement is the last that it ran, without arguments, literals or comments.
	Statement string
}

// Holders returns who has the pool's connections, longest first.
func (p *Pool) Holders() []Holder {
	held := p.conns.Held()
	holders := make([]Holder, len(held))
	for i, h := range held {
		holders[i].Age = h.Age
		holders[i].Caller, holders[i].Statement = h.Conn.Holder.Describe()
	}
	return holders
}

func describeHolder(s *session.Session) string {
	caller, statement := s.Holder.Describe()
	return fmt.Sprintf("taken by %s, last statement %q", caller, statement)
}

// watchForLeak returns the timer that reports a lease on s, or nil for none.
func (p *Pool) watchForLeak(s *session.Session) *time.Timer {
	if p.leakWarn == 0 {
		return nil
	}
	return time.AfterFunc(p.leakWarn, func() {
		caller, statement := s.Holder.Describe()
		p.log().Warn("a connection has been held for poolLeakWarn", "held", p.leakWarn, "caller", caller, "statement", statement)
	})
}
