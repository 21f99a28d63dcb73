package session

import (
	"database/sql/driver"
	"testing"
	"testing/synctest"
	"time"
)

type closingConn struct {
	driver.Conn
	closedAt time.Time
}

func (c *closingConn) Close() error { c.closedAt = time.Now(); return nil }

func TestASlotRestsWhileTheServerNoticesTheClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, conn := &Group{Identify: true}, new(closingConn)
		g.CloseSession(t.Context(), newSession(g, conn))
		if rest := time.Since(conn.closedAt); rest != closeLag {
			t.Errorf("the slot was free %v after the close, want %v", rest, closeLag)
		}
	})
}
