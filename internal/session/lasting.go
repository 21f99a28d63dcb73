package session

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
)

// maxLastingTexts bounds the memory of an app that prepares ever new texts.
const maxLastingTexts = 50_000

// lastingTexts knows which texts the app has given to DB.Prepare.
//
// database/sql does not say which sql.Stmt it prepares again, nor when one is
// closed. A text that was prepared only once has only one, which may keep its
// own statement on every connection. Statements remember their past, so after a
// second DB.Prepare that stops: the two could not be kept apart.
type lastingTexts struct {
	mu     sync.Mutex
	byHash map[uint64]*lastingText
}

type lastingText struct{ repeated atomic.Bool }

var lastingSeed = maphash.MakeSeed()

// add records a DB.Prepare of text.
func (l *lastingTexts) add(text string) {
	hash := maphash.String(lastingSeed, text)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byHash == nil {
		l.byHash = map[uint64]*lastingText{}
	}
	if t := l.byHash[hash]; t != nil {
		t.repeated.Store(true)
	} else if len(l.byHash) < maxLastingTexts {
		l.byHash[hash] = new(lastingText)
	}
}

// sole returns the record of text if exactly one sql.Stmt has had it, else nil.
func (l *lastingTexts) sole(text string) *lastingText {
	hash := maphash.String(lastingSeed, text)
	l.mu.Lock()
	defer l.mu.Unlock()
	if t := l.byHash[hash]; t != nil && !t.repeated.Load() {
		return t
	}
	return nil
}
