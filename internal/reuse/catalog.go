package reuse

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pooledmysql/pooledmysql/internal/sqltext"
)

// The server does not say when another client alters a table, so a definition is
// read again and again. A look-up costs about what a prepare does, and is made
// only when the table's uses have paid for it.
const (
	trustFor = time.Second // the longest that another client's ALTER goes unseen

	fewUses, renewAfter      = 3, trustFor * 3 / 4 // early, so that other callers keep hitting
	manyUses, busyRenewAfter = 100, trustFor / 10
	privateUses              = 16      // before the first look-up: a session that changed once may do so again
	bulkBytes                = 8 << 10 // of a definition, as with many partitions, that double the cost
	countFor                 = 2 * trustFor

	maxTables, maxPrivateTables = 4096, 256 // after which a catalog starts again
)

// schemaChanges counts the DDL of the whole process, since any pool may lead to
// the same server.
var schemaChanges atomic.Uint64

// SchemaChanged ends the trust in every table definition that has been read.
func SchemaChanged() { schemaChanges.Add(1) }

var started = time.Now()

// clock reads only the monotonic clock, which is cheaper than time.Now.
func clock() time.Duration { return time.Since(started) }

// A Catalog holds what is known of tables. The zero Catalog is ready for use.
type Catalog struct {
	mu     sync.Mutex
	byName map[tableKey]*table
}

type tableKey struct {
	scope        Scope
	schema, name string
}

func (c *Catalog) tables(scope Scope, names []sqltext.Table) []*table {
	tables := make([]*table, len(names))
	limit := maxTables
	if scope.Private != nil {
		limit = maxPrivateTables
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, name := range names {
		if tables[i] = c.byName[tableKey{scope, name.Schema, name.Name}]; tables[i] != nil {
			continue
		}
		if c.byName == nil || len(c.byName) >= limit {
			c.byName = map[tableKey]*table{}
		}
		tables[i] = newTable(name, scope.Private != nil)
		c.byName[tableKey{scope, strings.Clone(name.Schema), strings.Clone(name.Name)}] = tables[i]
	}
	return tables
}

// A table is one name in one scope.
type table struct {
	query   string
	private bool
	latest  atomic.Pointer[definition]
	uses    atomic.Int32 // up to manyUses, after which callers only read it
	since   atomic.Int64 // the clock when uses was last 0
}

// A definition is the outcome of one look-up.
type definition struct {
	columns *columns // nil before the first
	readAt  time.Duration
	changes uint64 // schemaChanges before it was read
	bulk    int32  // its length in bulkBytes
}

func newTable(name sqltext.Table, private bool) *table {
	quoted := backquote(name.Name)
	if name.Schema != "" {
		quoted = backquote(name.Schema) + "." + quoted
	}
	// This finds the table as the caller's statement will, and leaves the session
	// as it was. A query of information_schema would miss a temporary table, and
	// on MySQL would fix a transaction's snapshot and use up SET TRANSACTION.
	t := &table{query: "SHOW CREATE TABLE " + quoted, private: private}
	t.latest.Store(new(definition))
	t.since.Store(int64(clock()))
	return t
}

func backquote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (t *table) lastKnown() *definition { return t.latest.Load() }

func (d *definition) trusted(now time.Duration) bool {
	return d.columns != nil && now-d.readAt < trustFor && d.changes == schemaChanges.Load()
}

// use counts a use, and reports whether this caller should look the table up.
// A call that was refused gains nothing unless the table has changed.
func (t *table) use(now time.Duration, refused bool) bool {
	uses, since := t.uses.Load(), t.since.Load()
	if uses < manyUses {
		uses = t.uses.Add(1)
	}
	d, age := t.lastKnown(), now-time.Duration(since)
	few := min(fewUses*(1+d.bulk), manyUses)
	var due bool
	switch {
	case refused && d.changes == schemaChanges.Load():
		due = uses >= manyUses && age >= trustFor
	case age >= countFor:
		if t.since.CompareAndSwap(since, int64(now)) {
			t.uses.Store(1)
		}
	case d.columns == nil && t.private:
		due = uses >= privateUses
	case !d.trusted(now):
		due = uses >= few
	default:
		due = uses >= few && age >= renewAfter || uses >= manyUses && age >= busyRenewAfter && d.bulk == 0
	}
	if !due || !t.uses.CompareAndSwap(uses, 0) {
		return false
	}
	t.since.Store(int64(now))
	return true
}

func (t *table) lookUp(ctx context.Context, server Server, now time.Duration) error {
	d := &definition{columns: unreadable, readAt: now, changes: schemaChanges.Load()}
	rows, err := server.Ask(ctx, t.query)
	if err != nil {
		return err
	}
	if len(rows) == 1 && len(rows[0]) >= 2 {
		d.columns, d.bulk = parseColumns(rows[0][1]), int32(len(rows[0][1])/bulkBytes)
	}
	if old := t.lastKnown().columns; old != nil && old.same(d.columns) {
		d.columns = old // permits compare the pointer
	}
	t.latest.Store(d)
	return nil
}
