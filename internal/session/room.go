package session

import (
	"context"
	"database/sql/driver"
	"sync"
	"sync/atomic"
	"time"
)

// This file bounds the statements that are kept: by StmtCache in each session,
// and by max_prepared_stmt_count on each server.

// longestRoomWait is the last of the doubling pauses after error 1461.
const longestRoomWait = 256 * time.Millisecond

// keep keeps p if there is room, and else passes it on as letGo does.
// unnoticed says that the app could not tell if we queried the server now.
func (s *Session) keep(ctx context.Context, st *Stmt, p *prepared, unnoticed bool) error {
	c, limit := &s.stmts, s.group.StmtCache
	if p.slots = slotsFor(p.key.text, max(p.stmt.NumInput(), 0)); p.slots > limit {
		s.letGo(st, p)
		return nil
	}
	c.evict(c.kept[p.key])
	replaces := false
	for c.slots+p.slots > limit {
		replaces = !c.oldest().unchecked
		c.evict(c.oldest())
	}
	c.keep(p)
	s.enlist()
	if replaces || s.server.run == "" {
		return nil
	}
	c.setUnchecked(p, true)
	if p.permit == nil && !p.owner.sole() && c.unchecked == 1 {
		return nil // a spare, about to be used and closed
	}
	return s.checkRoom(ctx, st, p, unnoticed)
}

// checkRoom lets go of the unchecked statement p unless the server has room for it.
// A lasting statement stays unchecked for now if we cannot ask.
func (s *Session) checkRoom(ctx context.Context, st *Stmt, p *prepared, unnoticed bool) error {
	c, quota := &s.stmts, s.rule().Quota(s.server.run)
	switch ok, full := quota.Take(); {
	case ok:
		c.setUnchecked(p, false)
		return nil
	case full || !unnoticed:
		if p.permit != nil || c.unchecked > quota.Credit() {
			s.letGo(st, p)
		}
		return nil
	}
	excess, err := quota.Read(ctx, (*asker)(s))
	if err != nil || excess > 0 {
		s.letGo(st, p)
	}
	for excess > 1 && c.evict(c.oldest()) {
		excess--
	}
	if err == nil {
		for _, counted := range c.kept {
			c.setUnchecked(counted, false)
		}
	}
	return err
}

// unnoticedBefore reports whether p's run hides all trace of a query before it.
// A plain statement replaces ROW_COUNT() and the warnings, but only one that
// selects replaces FOUND_ROWS().
func (s *Session) unnoticedBefore(p *prepared, selects bool) bool {
	return !s.used || s.stmts.reading == 0 && p.effect == 0 && (selects || !s.group.countsRows.Load())
}

// prepareMakingRoom prepares text. If the server has no room for it, every
// session of this process there gives up what it keeps.
func (s *Session) prepareMakingRoom(ctx context.Context, text string) (driver.Stmt, error) {
	freed := false
	for pause := time.Duration(0); ; pause = max(2*pause, time.Millisecond) {
		stmt, err := prepare(ctx, s.inner, text)
		if err == nil {
			return stmt, nil
		}
		if e := ServerError(err); e == nil || e.Number != errTooManyStatements || pause > longestRoomWait {
			return nil, err
		}
		s.rule().Quota(s.server.run).Exhausted()
		if freed = s.freeRoom() || freed; !freed {
			return nil, err
		}
		select { // a close has no reply, and a busy session must first finish its call
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// keepers are the open sessions that have ever kept a statement.
var keepers = struct {
	sync.Mutex
	all map[*Session]struct{}
}{all: map[*Session]struct{}{}}

// A keeper lets other sessions ask this one for its statements.
type keeper struct {
	listed bool
	asked  atomic.Bool

	mu     sync.Mutex // held by whoever uses a parked session
	parked bool
}

func (s *Session) enlist() {
	if !s.keeper.listed {
		s.keeper.listed = true
		keepers.Lock()
		defer keepers.Unlock()
		keepers.all[s] = struct{}{}
	}
}

func (s *Session) delist() {
	if s.Unpark(); s.keeper.listed {
		keepers.Lock()
		defer keepers.Unlock()
		delete(keepers.all, s)
	}
}

// Park says that the session lies idle, so others may close its statements.
func (s *Session) Park() { s.setParked(true) }

// Unpark must come before any use of a parked session.
func (s *Session) Unpark() { s.setParked(false) }

func (s *Session) setParked(parked bool) {
	if k := &s.keeper; k.listed {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.parked = parked; parked {
			s.yieldIfAsked()
			s.stmts.closeUnwanted()
		}
	}
}

func (s *Session) yieldIfAsked() {
	if s.keeper.asked.Load() {
		s.keeper.asked.Store(false)
		s.stmts.evictAll()
	}
}

// freeRoom reports whether any session on s's server had statements to give up.
func (s *Session) freeRoom() bool {
	var holders []*Session
	keepers.Lock()
	for o := range keepers.all {
		if o.server.run == s.server.run && (o.server.run != "" || o.group == s.group) && o.stmts.count.Load() > 0 {
			holders = append(holders, o)
		}
	}
	keepers.Unlock()
	for _, o := range holders {
		o.keeper.asked.Store(true)
		o.keeper.mu.Lock()
		if o == s || o.keeper.parked {
			o.yieldIfAsked()
			o.stmts.closeUnwanted()
		}
		o.keeper.mu.Unlock()
	}
	return len(holders) > 0
}
