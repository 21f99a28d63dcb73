package pool

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Config says how a pool opens, checks and closes its connections, and what its
// limits are. Dial, Close and Max are required.
type Config[T any] struct {
	// Dial opens a connection, and must return soon after ctx ends. ctx has the
	// values of the caller who caused the dial, but not its cancellation.
	Dial func(ctx context.Context) (T, error)

	// Close closes a connection, whose slot stays taken until it returns. ctx
	// ends when it has held up [Pool.Close] for a second.
	Close func(ctx context.Context, conn T)

	// Check proves that a connection works, within the second that ctx gives
	// it. It runs before a connection that was silent for over a second is
	// lent, and every 30 seconds on idle ones, which keeps them alive. A
	// pool's only connection gets 10 seconds if Spare would keep it.
	Check func(ctx context.Context, conn T) error

	Limits

	// DialTimeout limits each Dial. The default is 10 seconds.
	DialTimeout time.Duration

	// Budget, if set, caps this pool's connections together with other pools'.
	Budget *Budget[T]

	// Server names where Dial leads. While a dial hangs, the budget's free slots
	// go first to the pools that name another.
	Server string

	// The functions below are optional. They run under the pool's lock, so they
	// must be quick and must not call the pool.

	// Full reports whether a dial failed because the server has no room. Such a
	// failure reaches the waiters only when it repeats with nothing else open.
	Full func(err error) bool

	// Spare reports whether the last-used connection should stay open although
	// why, which is [IdleTTL] or [Lifetime], says that its time is up.
	Spare func(conn T, why Reason) bool

	// Describe says who holds a lent connection, for the text of [ErrStalled].
	Describe func(conn T) string
}

// Limits are a pool's sizes and times. Zero turns off any of them but Max.
type Limits struct {
	// Max is the most connections that are open, opening or closing.
	Max int
	// Min is how many are kept open even when idle.
	Min int
	// IdleTTL closes a connection above the minimum that was idle this long.
	IdleTTL time.Duration
	// MaxLifetime retires a connection, never while it is lent. Each one's
	// lifetime is drawn from the last fifth of this, so they retire spread out.
	MaxLifetime time.Duration
	// AcquireTimeout fails a waiter with [ErrTimeout].
	AcquireTimeout time.Duration
	// StallTimeout fails the waiters with [ErrStalled] once, for this long,
	// nothing was lent and no holder used its connection. See [Lease.Busy].
	StallTimeout time.Duration
	// MaxWaiters refuses callers past this many with [ErrQueueFull]. Those for
	// whom the pool can still open a connection do not count.
	MaxWaiters int
}

func (l Limits) validate() error {
	switch {
	case l.Max < 1:
		return fmt.Errorf("pool: the maximum is %d and must be at least 1", l.Max)
	case l.Min < 0:
		return fmt.Errorf("pool: the minimum is %d and must not be negative", l.Min)
	case l.Min > l.Max:
		return fmt.Errorf("pool: a minimum of %d would be above a maximum of %d", l.Min, l.Max)
	case min(l.IdleTTL, l.MaxLifetime, l.AcquireTimeout, l.StallTimeout) < 0 || l.MaxWaiters < 0:
		return errors.New("pool: a limit is negative; 0 turns one off")
	}
	return nil
}
