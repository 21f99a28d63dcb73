package session

import (
	"sync"

	"github.com/pooledmysql/pooledmysql/internal/callsite"
	"github.com/pooledmysql/pooledmysql/internal/sqltext"
)

const statementLimit = 300 // bytes of a statement that are shown

// Holder records who holds a session's lease. It is safe for concurrent use.
type Holder struct {
	mu   sync.Mutex
	site *callsite.Site
	text string
}

// Start records a new holder, or with nil, none.
func (h *Holder) Start(site *callsite.Site) {
	h.mu.Lock()
	h.site, h.text = site, ""
	h.mu.Unlock()
}

// Runs records the holder's latest statement.
func (h *Holder) Runs(text string) {
	h.mu.Lock()
	h.text = text
	h.mu.Unlock()
}

// Describe returns the holder's call site, and its latest statement without
// literals. Either can be empty.
func (h *Holder) Describe() (caller, statement string) {
	h.mu.Lock()
	site, text := h.site, h.text
	h.mu.Unlock()
	if site != nil {
		caller = site.Caller
	}
	return caller, sqltext.Redact(text, statementLimit)
}
