package session

import (
	"database/sql/driver"

	"github.com/pooledmysql/pooledmysql/internal/sqltext"
)

// prepared is a statement on the server.
type prepared struct {
	stmt    driver.Stmt
	effect  sqltext.Effect
	lasting *lastingText // set if it belongs to the app's one sql.Stmt of this text
	usedAt  uint64
}

// statements are the server statements of one session.
type statements struct {
	cache    map[string]*prepared   // kept from lease to lease
	lent     map[*prepared]struct{} // owned by a Stmt of this lease
	unwanted []*prepared            // to close once no reply is being read
	reading  int                    // replies with rows that are not yet closed
	clock    uint64
}

func (c *statements) kept(text string) *prepared {
	p := c.cache[text]
	if p != nil {
		c.clock++
		p.usedAt = c.clock
	}
	return p
}

func (c *statements) keep(text string, p *prepared, limit int) {
	if c.cache == nil {
		c.cache = map[string]*prepared{}
	}
	c.cache[text] = p
	c.kept(text)
	if len(c.cache) > limit {
		for t, o := range c.cache {
			if o.usedAt < c.cache[text].usedAt {
				text = t
			}
		}
		c.drop(c.cache[text])
		delete(c.cache, text)
	}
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

func (c *statements) ran(_ sqltext.Effect, reply Reply) {
	if reply.Rows != nil {
		c.reading++
	}
}

func (c *statements) closeCold() {}

func (c *statements) closeUnwanted() {
	if c.reading > 0 {
		return
	}
	for _, p := range c.unwanted {
		_ = p.stmt.Close() // a failure shows as an invalid connection
	}
	clear(c.unwanted)
	c.unwanted = c.unwanted[:0]
}

func (c *statements) endLease() {
	for p := range c.lent {
		c.giveBack(p)
	}
	c.reading = 0
	c.closeUnwanted()
}

// RowsClosed notes that the rows of a reply have been closed.
func (s *Session) RowsClosed() { s.stmts.reading-- }
