package session

import (
	"container/list"
	"database/sql/driver"
	"sync/atomic"
	"time"

	"github.com/pooledmysql/pooledmysql/internal/reuse"
	"github.com/pooledmysql/pooledmysql/internal/sqltext"
)

// coldAfter is how long a statement is kept without being used.
const coldAfter = 5 * time.Minute

// prepared is a statement on the server.
type prepared struct {
	stmt    driver.Stmt
	effect  sqltext.Effect
	changes uint64 // the session's, when it was prepared
	closed  bool

	// While it is kept:
	key       key
	place     *list.Element
	slots     int
	usedAt    time.Time
	unchecked bool // no reading of the server's count has allowed it yet

	permit *reuse.Permit // set if it is kept under the rule
	owner  owner         // set if it is kept for a sql.Stmt
}

// key finds a kept statement. That of a sql.Stmt has no types.
type key struct {
	text, types string
	lasting     bool
}

// slotsFor weighs a statement by the server's memory: about 32 KiB for each
// slot, and 1 KiB for each placeholder.
func slotsFor(text string, params int) int { return 1 + params/32 + len(text)/4096 }

// statements are the server statements of one session. None is closed while a
// reply is being read, so closing is put off until closeUnwanted.
type statements struct {
	kept      map[key]*prepared // from lease to lease
	byUse     list.List         // the same, last used first
	slots     int               // their sum
	unchecked int               // how many of them are
	count     atomic.Int32      // len(kept), for other sessions to read

	lent     map[*prepared]struct{} // owned by a Stmt of this lease
	unwanted []*prepared
	current  *prepared // that of the call under way
	reading  int       // replies with rows that are not yet closed
	changes  uint64    // how often the session may have changed
}

// keep adds p, for which the caller has made room.
func (c *statements) keep(p *prepared) {
	if c.kept == nil {
		c.kept = map[key]*prepared{}
	}
	c.kept[p.key], p.place, c.current = p, c.byUse.PushFront(p), p
	c.slots += p.slots
	c.count.Add(1)
}

// take removes p from the kept statements, and leaves it open.
func (c *statements) take(p *prepared) {
	c.setUnchecked(p, false)
	delete(c.kept, p.key)
	c.byUse.Remove(p.place)
	p.place = nil
	c.slots -= p.slots
	c.count.Add(-1)
}

func (c *statements) setUnchecked(p *prepared, unchecked bool) {
	if p.unchecked {
		c.unchecked--
	}
	if p.unchecked = unchecked; unchecked {
		c.unchecked++
	}
}

// evict drops p if it is kept, and reports whether it was. p may be nil.
func (c *statements) evict(p *prepared) bool {
	if p == nil || p.place == nil {
		return false
	}
	c.take(p)
	c.drop(p)
	return true
}

// oldest returns the kept statement that has been unused for longest, or nil.
func (c *statements) oldest() *prepared {
	if e := c.byUse.Back(); e != nil {
		return e.Value.(*prepared)
	}
	return nil
}

func (c *statements) evictAll() {
	for c.evict(c.oldest()) {
	}
}

// sessionChanged evicts what the rule kept. A sql.Stmt stays as it was prepared,
// as it does with the stock driver.
func (c *statements) sessionChanged() {
	c.changes++
	for _, p := range c.kept {
		if !p.owner.sole() {
			c.evict(p)
		}
	}
}

// closeCold closes the statements that have gone unused for coldAfter.
func (c *statements) closeCold() {
	c.evictCold(time.Now())
	c.closeUnwanted()
}

func (c *statements) evictCold(now time.Time) {
	for p := c.oldest(); p != nil && now.Sub(p.usedAt) >= coldAfter; p = c.oldest() {
		if p.changes == c.changes {
			c.evict(p)
		} else { // prepared again after a USE or SET, it could mean something else
			c.used(p, now)
		}
	}
}

func (c *statements) used(p *prepared, now time.Time) {
	p.usedAt = now
	c.byUse.MoveToFront(p.place)
}

func (c *statements) lend(p *prepared) {
	if c.lent == nil {
		c.lent = map[*prepared]struct{}{}
	}
	c.lent[p] = struct{}{}
}

func (c *statements) giveBack(p *prepared) {
	if _, ok := c.lent[p]; ok {
		delete(c.lent, p)
		c.drop(p)
	}
}

func (c *statements) drop(p *prepared) { c.unwanted = append(c.unwanted, p) }

// endCall ends a call whose outcome was err.
func (c *statements) endCall(now time.Time, err error) {
	if p := c.current; p != nil && p.place != nil {
		if err != nil && p.permit != nil { // a failed run may leave anything behind
			c.evict(p)
		} else {
			c.used(p, now)
		}
	}
	c.current = nil
	c.closeUnwanted()
}

func (c *statements) endLease(now time.Time) {
	if len(c.lent) > 0 {
		for p := range c.lent {
			c.giveBack(p)
		}
	}
	c.reading = 0
	c.evictCold(now)
	c.closeUnwanted()
}

func (c *statements) closeUnwanted() {
	if c.reading > 0 {
		return
	}
	for _, p := range c.unwanted {
		_ = p.stmt.Close() // a failure shows as an invalid connection
		p.closed = true
	}
	clear(c.unwanted)
	c.unwanted = c.unwanted[:0]
}
