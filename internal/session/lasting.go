package session

import (
	"context"
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"
)

// A lasting statement is one that the app made with DB.Prepare.
//
// database/sql does not say which sql.Stmt it prepares again, nor when one is
// closed. A text that was prepared only once has only one, which may keep its
// own statement on every connection. Statements remember their past, so after a
// second DB.Prepare that stops: the two could not be kept apart. The text then
// goes by the rule, and the statement that its latest DB.Prepare made, which has
// no past yet, is a spare for one lease.

// maxLastingTexts bounds the memory of an app that prepares ever new texts.
const maxLastingTexts = 50_000

// An owner is one of the DB.Prepare calls of a text. The zero owner is none.
type owner struct {
	prepares *atomic.Uint64 // how many calls there have been
	nth      uint64
}

func (o owner) latest() bool { return o.prepares != nil && o.prepares.Load() == o.nth }
func (o owner) sole() bool   { return o.nth == 1 && o.latest() }

// lastingTexts counts the DB.Prepare calls of each text.
type lastingTexts struct {
	mu       sync.Mutex
	byHash   map[uint64]*atomic.Uint64
	overflow atomic.Uint64 // counts for all the texts that found no room
}

var lastingSeed = maphash.MakeSeed()

// add records a DB.Prepare of text.
func (l *lastingTexts) add(text string) owner {
	hash := maphash.String(lastingSeed, text)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byHash == nil {
		l.byHash = map[uint64]*atomic.Uint64{}
	}
	if l.byHash[hash] == nil {
		if len(l.byHash) >= maxLastingTexts {
			return owner{&l.overflow, l.overflow.Add(2)} // never the sole one
		}
		l.byHash[hash] = new(atomic.Uint64)
	}
	return owner{l.byHash[hash], l.byHash[hash].Add(1)}
}

// first returns the first DB.Prepare of text, if there was one.
func (l *lastingTexts) first(text string) owner {
	hash := maphash.String(lastingSeed, text)
	l.mu.Lock()
	defer l.mu.Unlock()
	return owner{l.byHash[hash], 1}
}

// keepLasting keeps p for its owner, if there is room.
func (s *Session) keepLasting(ctx context.Context, st *Stmt, p *prepared, o owner, unnoticed bool) error {
	p.owner, p.key = o, key{text: strings.Clone(st.Text), lasting: true}
	return s.keep(ctx, st, p, unnoticed)
}

// runLasting runs a use of a lasting statement.
func (s *Session) runLasting(ctx context.Context, st *Stmt, call Call) (Reply, error) {
	c := &s.stmts
	p := c.kept[key{text: st.Text, lasting: true}]
	switch {
	case p == nil:
	case p.owner.sole():
		if p.unchecked && s.unnoticedBefore(p, call.WantRows) {
			if err := s.checkRoom(ctx, st, p, true); err != nil {
				return Reply{}, err
			}
		}
		return s.execute(ctx, p, call)
	case p.owner.latest():
		s.letGo(st, p)
		return s.execute(ctx, p, call)
	default:
		c.evict(p)
	}

	first := s.group.lasting.first(st.Text)
	if !first.sole() {
		return s.runByRule(ctx, st, call)
	}
	p, err := s.prepare(ctx, st.Text)
	if err != nil {
		return Reply{}, err
	}
	if err := s.keepLasting(ctx, st, p, first, s.unnoticedBefore(p, call.WantRows)); err != nil {
		return Reply{}, err
	}
	return s.execute(ctx, p, call)
}
