// Package reuse decides when a prepared statement may run again.
//
// A statement remembers the parameter types of its past, so running it again
// can answer differently from a fresh prepare. It does not when the arguments
// have the same types as before, every placeholder meets a column of a base
// table directly, and every argument fits its column's declared type.
package reuse

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"log/slog"

	"github.com/pooledmysql/pooledmysql/internal/sqltext"
)

// A Server runs a query of ours on the caller's session. It returns no rows if
// the server refuses, and an error only if the caller's call must fail with it.
type Server interface {
	Ask(ctx context.Context, text string) ([][]string, error)
}

// A Scope is a set of sessions to which a table's name means the same table.
type Scope struct {
	Server, Schema string
	MariaDB        bool
	// Charset is the connection's, or empty if it is not known.
	Charset string
	// Private, if set, belongs to one session, which may have changed its schema
	// or hidden a table behind a temporary one.
	Private *Catalog
}

// A Verdict says what to do with one call.
type Verdict uint8

// The verdicts. With any but Reusable, the call is prepared fresh.
const (
	Reusable Verdict = iota
	Unproven         // not known yet, or used too rarely to be worth finding out
	RuledOut
	Outdated // a table has changed, so the permit and its statement are void
)

// A Rule holds what one pool has learned. It is safe for concurrent use.
type Rule struct {
	Log func() *slog.Logger

	memo    memo
	catalog Catalog
	quotas  quotas
}

// A Permit lets one session reuse a statement, while Check says so.
type Permit struct {
	guards guards
	tables []*table
	seen   []*columns // what each table held when the arguments were fitted
}

const shownBytes = 300 // of a statement in the log

var (
	errOuterJoin = errors.New("MariaDB reports other column types when an outer join runs again")
	errCombines  = errors.New("MariaDB may report another type for a result computed from several columns when it runs again")
)

// Judge decides on a call that has no statement yet. text is what Recall
// returned. The Permit is nil unless the verdict is Reusable.
func (r *Rule) Judge(ctx context.Context, server Server, scope Scope, text *Text, args []driver.NamedValue) (*Permit, Verdict, error) {
	switch {
	case text.shape == nil:
		return nil, r.ruleOut(text, text.unknown), nil
	case text.shape.OuterJoin && scope.MariaDB:
		return nil, r.ruleOut(text, errOuterJoin), nil
	case text.shape.Combines && scope.MariaDB: // one converted to another's character set turns nullable
		return nil, r.ruleOut(text, errCombines), nil
	}
	tables := cmp.Or(scope.Private, &r.catalog).tables(scope, text.shape.Tables)
	p := &Permit{tables: tables, seen: make([]*columns, len(tables))}
	for i, t := range p.tables {
		p.seen[i] = t.lastKnown().columns
	}
	types := TypesOf(args, make(Types, 0, 32))
	var why error
	p.guards, why = fit(text.shape, p.seen, types, scope.Charset)
	trusted, changed, err := p.refresh(ctx, server, why != nil && !errors.Is(why, errNotLookedUp))
	if changed {
		p.guards, why = fit(text.shape, p.seen, types, scope.Charset)
	}
	if why == nil {
		why = p.guards.check(args)
	}
	switch {
	case err != nil || errors.Is(why, errNotLookedUp):
		return nil, Unproven, err
	case why != nil:
		return nil, r.ruleOut(text, why), nil
	case !trusted:
		return nil, Unproven, nil
	}
	return p, Reusable, nil
}

// Check says whether the permit's statement may run now, with args of the Types
// it was given for. It neither allocates nor locks, except when it is this
// caller's turn to look a table up.
func (p *Permit) Check(ctx context.Context, server Server, args []driver.NamedValue) (Verdict, error) {
	if p.guards.check(args) != nil {
		return RuledOut, nil
	}
	trusted, changed, err := p.refresh(ctx, server, false)
	switch {
	case changed:
		return Outdated, err
	case !trusted:
		return Unproven, err
	}
	return Reusable, nil
}

// refresh counts a use of each table, looks up those that are due, and brings
// p.seen up to date. refused says that the call did not fit what was known.
func (p *Permit) refresh(ctx context.Context, server Server, refused bool) (trusted, changed bool, err error) {
	now := clock()
	trusted = true
	for i, t := range p.tables {
		if t.use(now, refused) {
			if err := t.lookUp(ctx, server, now); err != nil {
				return false, changed, err
			}
		}
		d := t.lastKnown()
		trusted = trusted && d.trusted(now)
		changed = changed || d.columns != p.seen[i]
		p.seen[i] = d.columns
	}
	return trusted, changed, nil
}

func (r *Rule) ruleOut(text *Text, why error) Verdict {
	if !text.logged.Load() && text.logged.CompareAndSwap(false, true) {
		if log := r.Log(); log.Enabled(context.Background(), slog.LevelDebug) {
			log.Debug("a statement is not reused", "statement", sqltext.Redact(text.SQL, shownBytes), "why", why)
		}
	}
	return RuledOut
}
