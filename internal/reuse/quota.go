package reuse

import (
	"context"
	"strconv"
	"sync"
	"time"
)

const (
	readingLasts = time.Second
	grantShare   = 256 // of the room, the most that one reading grants
	creditShare  = 128 // of the room, the most that a session keeps unchecked
	minCredit    = 4
	assumedRoom  = 11_000 // until a server has told: about what its default limit gives
	maxQuotas    = 64     // servers remembered
)

// A Quota keeps one pool within its part of a server's max_prepared_stmt_count.
//
// Pools cannot see each other, but each can see the server's count. So a
// statement is kept only after a reading has shown room. To spare readings, one
// grants a few more statements: briefly, and so small a share of the room that
// the grants of many pools fit in a margin. A Quota is safe for concurrent use.
type Quota struct {
	mu          sync.Mutex
	room        int // at the last reading; negative if there were too many
	grant, left int
	until       time.Time
}

type quotas struct {
	mu       sync.Mutex
	byServer map[string]*Quota
}

// Quota returns the pool's quota on a server.
func (r *Rule) Quota(server string) *Quota {
	q := &r.quotas
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.byServer[server] == nil {
		if q.byServer == nil || len(q.byServer) >= maxQuotas {
			q.byServer = map[string]*Quota{}
		}
		q.byServer[server] = &Quota{room: assumedRoom}
	}
	return q.byServer[server]
}

// Take reports whether the last reading allows one more statement to be kept.
// If not, full says that it is too soon to read again.
func (q *Quota) Take() (ok, full bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !time.Now().Before(q.until) {
		return false, false
	}
	if q.left > 0 {
		q.left--
		return true, false
	}
	return false, q.room < 0
}

// Credit returns how many statements a session may keep without a reading.
func (q *Quota) Credit() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return min(q.room, max(q.room/creditShare, minCredit))
}

// Exhausted notes that the server has refused a statement for lack of room.
func (q *Quota) Exhausted() { q.note(-1) }

// Read returns how many statements the server has too many. With 0, those that
// are prepared on the caller's session may all be kept.
func (q *Quota) Read(ctx context.Context, server Server) (excess int, err error) {
	limit, err := askNumber(ctx, server, "SELECT @@max_prepared_stmt_count LIMIT 1")
	if err != nil {
		return 0, err
	}
	count, err := askNumber(ctx, server, "SHOW GLOBAL STATUS LIKE 'Prepared_stmt_count'")
	if err != nil {
		return 0, err
	}
	room := assumedRoom
	if limit >= 0 && count >= 0 {
		room = limit*3/4 - limit/16 - count // a quarter for other clients, and the margin
	}
	q.note(room)
	return max(-room, 0), nil
}

func (q *Quota) note(room int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := time.Now()
	if !now.Before(q.until) || room <= 0 {
		q.grant = 0
	} else {
		// A pool gets twice what it has just kept, so it holds few that it won't use,
		// and no more of half the room than its part in the server's growth.
		ours := q.grant - q.left + 1
		q.grant = min(2*ours, room/grantShare, room/2*ours/max(q.room-room, ours))
	}
	q.room, q.left, q.until = room, q.grant, now.Add(readingLasts)
}

// askNumber returns the last value of a query's one row, or -1.
func askNumber(ctx context.Context, server Server, text string) (int, error) {
	rows, err := server.Ask(ctx, text)
	if len(rows) == 1 && len(rows[0]) > 0 {
		if n, err := strconv.Atoi(rows[0][len(rows[0])-1]); err == nil {
			return n, nil
		}
	}
	return -1, err
}
