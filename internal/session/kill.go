package session

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/pooledmysql/pooledmysql/pool"
)

const (
	killTimeout    = 5 * time.Second        // the longest that a kill holds its victim's slot
	controlTimeout = 3 * time.Second        // of one dial or statement, so one dead server cannot use up the others' time
	controlLinger  = 500 * time.Millisecond // cancels come in bursts, which share a connection
	controlTries   = 3                      // the connection may break, or reach another server
	longestPoll    = 100 * time.Millisecond
	killLogPeriod  = 10 * time.Second
)

var errOtherServer = errors.New("the address now leads to another server, or the server has restarted")

// kill ends victim's session on the server. KILL CONNECTION keeps what closing
// the socket is meant to do, where KILL QUERY would leave a transaction open
// and could hit a later statement.
func (g *Group) kill(closing context.Context, victim *Session) {
	ctx, cancel := context.WithTimeout(victim.brokenOff, killTimeout) // BeforeConnect may read its values
	defer cancel()
	defer context.AfterFunc(closing, cancel)()

	control := g.killer.open(g)
	defer g.killer.done()
	if err := killUntilGone(ctx, control, victim.server); err != nil {
		failures := g.KillFailures.Add(1)
		if g.killer.logs.allow(killLogPeriod) {
			g.Log().Warn("could not kill a cancelled query, which may still be running on the server",
				"connection_id", victim.server.id, "error", err, "failures", failures)
		}
		return
	}
	g.Kills.Add(1)
}

// killUntilGone returns once victim has left the server, or ctx has ended. A
// session that took the kill and is still rolling back then is no failure.
func killUntilGone(ctx context.Context, control *pool.Pool[*Session], victim server) error {
	var failure error
	killed := false
	for tries, pause := 0, time.Millisecond; ctx.Err() == nil && tries < controlTries; pause = min(2*pause, longestPoll) {
		lease, err := control.Acquire(ctx)
		if err == nil {
			err = killOnce(ctx, lease, victim)
		} else if !Full(err) {
			tries = controlTries // the server cannot be reached
		}
		switch e := ServerError(err); {
		case err == nil:
			killed = true
		case e != nil && e.Number == errNoSuchThread:
			return nil
		case Full(err): // it may have room in a moment
			failure = err
		default:
			failure = err
			tries++
			continue
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	if killed {
		return nil
	}
	return cmp.Or(failure, ctx.Err())
}

// killOnce returns error 1094 if victim is gone, and nil if it is on its way. It
// ends the lease.
func killOnce(ctx context.Context, lease pool.Lease[*Session], victim server) (err error) {
	defer lease.Release()
	s := lease.Conn()
	if s.server.run != victim.run {
		lease.Discard() // a balancer may choose better next time
		return errOtherServer
	}
	ctx, cancel := context.WithTimeout(ctx, controlTimeout)
	defer cancel()
	call := Call{Text: "KILL CONNECTION " + strconv.FormatUint(victim.id, 10)}
	for i := 0; i < 2 && err == nil; i++ { // the second usually finds it gone
		_, err = runText(ctx, s.inner, call)
	}
	if !s.Valid() {
		lease.Discard()
	}
	return err
}

// A killer owns the pool of one connection that a group's kills share. That pool
// exists from the first kill until the group has closed and no kill needs it.
type killer struct {
	logs throttle

	mu      sync.Mutex
	control *pool.Pool[*Session]
	users   int
	closed  bool
}

func (k *killer) open(g *Group) *pool.Pool[*Session] {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.users++
	if k.control == nil {
		k.control, _ = pool.New(pool.Config[*Session]{ // these settings cannot fail
			Dial:        g.Dial,
			Close:       g.CloseSession,
			Max:         1,
			IdleTTL:     controlLinger,
			DialTimeout: controlTimeout,
			Budget:      g.KillBudget,
		})
	}
	return k.control
}

func (k *killer) done()  { k.update(func() { k.users-- }) }
func (k *killer) close() { k.update(func() { k.closed = true }) }

func (k *killer) update(change func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change()
	if k.closed && k.users == 0 && k.control != nil {
		k.control.Close()
		k.control = nil
	}
}
