package reuse

import (
	"errors"
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pooledmysql/pooledmysql/internal/sqltext"
)

const (
	maxTextBytes = 16 << 10
	maxParams    = 1024    // each holds about 1 KiB on the server
	maxMemoBytes = 4 << 20 // after which the memo starts again
	sightings    = 4096    // how many texts that came once can be remembered
)

var (
	errTooLong  = errors.New("it is longer than 16 KiB")
	errManyArgs = errors.New("it has more than 1,024 placeholders")
)

// A Text is the text of a statement that has recurred, and its scan.
type Text struct {
	SQL    string // a copy, which holds on to nothing of the caller's
	Effect sqltext.Effect

	shape   *sqltext.Shape
	unknown error // why there is no shape
	logged  atomic.Bool
}

// Selects reports whether the text is known to be a SELECT.
func (t *Text) Selects() bool { return t.shape != nil && t.shape.Select }

// memo holds the texts that have recurred. One that comes once costs a hash.
type memo struct {
	seen [sightings]atomic.Uint32

	mu    sync.RWMutex
	texts map[uint64]*Text
	bytes int
}

var seed = maphash.MakeSeed()

// Recall returns the record of sql. Without one, the verdict says why: the text
// has not come before, or is too long to keep.
func (r *Rule) Recall(sql string) (*Text, Verdict) {
	m, hash := &r.memo, maphash.String(seed, sql)
	m.mu.RLock()
	t := m.texts[hash]
	m.mu.RUnlock()
	switch {
	case len(sql) > maxTextBytes:
		if t == nil && m.recurs(hash) { // recorded only to be logged once
			r.ruleOut(m.add(hash, &Text{SQL: sqltext.Redact(sql, shownBytes)}), errTooLong)
		}
		return nil, RuledOut
	case t != nil && t.SQL == sql:
		return t, Reusable
	case !m.recurs(hash):
		return nil, Unproven
	}
	return m.add(hash, scan(strings.Clone(sql))), Reusable
}

// recurs notes a sighting, and reports whether there was one lately. A text has
// a choice of two places, so that two which take turns cannot shut each other out.
func (m *memo) recurs(hash uint64) bool {
	mark, first, second := uint32(hash>>32), &m.seen[hash%sightings], &m.seen[hash/sightings%sightings]
	if first.Load() == mark || second.Load() == mark {
		return true
	}
	if first.Swap(mark) != 0 {
		second.Store(mark)
	}
	return false
}

func (m *memo) add(hash uint64, t *Text) *Text {
	size := 256 + len(t.SQL)
	if t.shape != nil {
		size += 128 * (len(t.shape.Params) + len(t.shape.Tables))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if other := m.texts[hash]; other != nil && other.SQL == t.SQL {
		return other
	}
	if m.bytes += size; m.texts == nil || m.bytes > maxMemoBytes {
		m.texts, m.bytes = map[uint64]*Text{}, size
	}
	m.texts[hash] = t
	return t
}

func scan(sql string) *Text {
	t := &Text{SQL: sql, Effect: sqltext.Classify(sql)}
	if t.shape, t.unknown = sqltext.Scan(sql); t.shape != nil && len(t.shape.Params) > maxParams {
		t.shape, t.unknown = nil, errManyArgs
	}
	return t
}
