package session

import (
	"context"
	"sync"
	"weak"

	"github.com/pooledmysql/pooledmysql/internal/reuse"
	"github.com/pooledmysql/pooledmysql/internal/sqltext"
)

// runByRule runs a call on a kept statement where package reuse allows it, and
// else on a fresh one. st is the sql.Stmt that made the call, or nil.
func (s *Session) runByRule(ctx context.Context, st *Stmt, call Call) (Reply, error) {
	g, c := s.group, &s.stmts
	s.types = reuse.TypesOf(call.Args, s.types)
	p := c.kept[key{text: call.Text, types: string(s.types)}]
	if p == nil || c.reading > 0 {
		return s.runUnkept(ctx, st, call)
	}
	verdict, err := p.permit.Check(ctx, (*asker)(s), call.Args)
	if verdict == reuse.Outdated {
		c.evict(p)
	}
	switch {
	case err != nil:
		return Reply{}, err
	case verdict == reuse.Reusable:
		g.StmtHits.Add(1)
		return s.execute(ctx, p, call)
	case verdict == reuse.Outdated:
		return s.runUnkept(ctx, st, call)
	}
	s.count(verdict)
	return s.runFresh(ctx, nil, call, p.effect)
}

// runUnkept runs a call that has no statement, and keeps one for it if it may.
func (s *Session) runUnkept(ctx context.Context, st *Stmt, call Call) (Reply, error) {
	// A server that does not identify itself is none that the rule was tested on.
	// While rows are open the driver refuses any call, and must do so as usual.
	if s.server.run == "" || s.stmts.reading > 0 {
		s.count(reuse.RuledOut)
		return s.runFresh(ctx, st, call, sqltext.Classify(call.Text))
	}
	text, verdict := s.rule().Recall(call.Text)
	if text == nil {
		s.count(verdict)
		return s.runFresh(ctx, st, call, sqltext.Classify(call.Text))
	}
	permit, verdict, err := s.rule().Judge(ctx, (*asker)(s), s.scope(), text, call.Args)
	if err != nil {
		return Reply{}, err
	}
	if s.count(verdict); permit == nil {
		return s.runFresh(ctx, st, call, text.Effect)
	}
	p, err := s.prepareAs(ctx, call.Text, text.Effect)
	if err != nil {
		return Reply{}, err
	}
	p.permit, p.key = permit, key{text: text.SQL, types: string(s.types)}
	if err := s.keep(ctx, st, p, s.unnoticedBefore(p, text.Selects())); err != nil {
		return Reply{}, err
	}
	return s.execute(ctx, p, call)
}

// count counts a call that is no hit.
func (s *Session) count(verdict reuse.Verdict) {
	if verdict == reuse.RuledOut {
		s.group.StmtRuledOut.Add(1)
	} else {
		s.group.StmtMisses.Add(1)
	}
}

// runFresh prepares and runs, as the stock driver does.
func (s *Session) runFresh(ctx context.Context, st *Stmt, call Call, effect sqltext.Effect) (Reply, error) {
	p, err := s.prepareAs(ctx, call.Text, effect)
	if err != nil {
		return Reply{}, err
	}
	s.letGo(st, p)
	return s.execute(ctx, p, call)
}

func (s *Session) scope() reuse.Scope {
	return reuse.Scope{Server: s.server.run, Schema: s.server.schema, MariaDB: s.server.mariaDB, Charset: s.server.charset, Private: s.private}
}

// sharedRule finds a pool's Rule. Only its sessions keep that alive, so a pool
// with no connection holds none of its memory.
type sharedRule struct {
	mu   sync.Mutex
	rule weak.Pointer[reuse.Rule]
}

func (s *Session) rule() *reuse.Rule {
	if s.heldRule == nil {
		shared := &s.group.rule
		shared.mu.Lock()
		defer shared.mu.Unlock()
		if s.heldRule = shared.rule.Value(); s.heldRule == nil {
			s.heldRule = &reuse.Rule{Log: s.group.Log}
			shared.rule = weak.Make(s.heldRule)
		}
	}
	return s.heldRule
}

// An asker is a Session as a reuse.Server.
type asker Session

// Ask hides the server's refusals, except those that the caller's own statement
// was in line for: to hide a deadlock would leave the caller writing outside the
// transaction that it rolled back.
func (a *asker) Ask(ctx context.Context, text string) ([][]string, error) {
	s := (*Session)(a)
	rows, err := s.ask(ctx, text)
	e := ServerError(err)
	if e == nil || !s.Valid() {
		return rows, err
	}
	const errLockWaitTimeout = 1205
	switch class := string(e.SQLState[:2]); {
	case class == "40", class == "XA", class == "70", e.Number == errLockWaitTimeout: // rolled back, or interrupted
		return nil, err
	}
	return nil, nil
}
