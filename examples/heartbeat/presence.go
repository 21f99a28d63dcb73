package main

import (
	"context"
	"database/sql"
	"time"

	"github.com/pooledmysql/pooledmysql/batch"
)

const createTable = `CREATE TABLE heartbeat_example (
	user_id BIGINT PRIMARY KEY,
	seen_at DATETIME(3) NOT NULL
)`

// Presence tells which users are online. It is the part to copy.
type Presence struct {
	db     *sql.DB
	beats  *batch.Writer
	expiry time.Duration
}

// NewPresence returns a service to which a user is offline after expiry without a heartbeat.
func NewPresence(db *sql.DB, expiry time.Duration) (*Presence, error) {
	beats, err := batch.New(db, `INSERT INTO heartbeat_example (user_id, seen_at) VALUES (?, ?)
		ON DUPLICATE KEY UPDATE seen_at = VALUES(seen_at)`)
	if err != nil {
		return nil, err
	}
	return &Presence{db, beats, expiry}, nil
}

// Beat records that user is still there. A request handler would call it.
func (p *Presence) Beat(ctx context.Context, user int) error {
	return p.beats.Exec(ctx, user, time.Now())
}

// IsOnline reports whether user has had a heartbeat lately.
func (p *Presence) IsOnline(ctx context.Context, user int) (online bool, err error) {
	const query = "SELECT EXISTS (SELECT 1 FROM heartbeat_example WHERE user_id = ? AND seen_at > ?)"
	err = p.db.QueryRowContext(ctx, query, user, time.Now().Add(-p.expiry)).Scan(&online)
	return online, err
}

// Online counts the users who are online. It scans the table, because an index on
// seen_at would have to change with every heartbeat.
func (p *Presence) Online(ctx context.Context) (users int, err error) {
	const query = "SELECT COUNT(*) FROM heartbeat_example WHERE seen_at > ?"
	err = p.db.QueryRowContext(ctx, query, time.Now().Add(-p.expiry)).Scan(&users)
	return users, err
}

// Close writes the heartbeats that are queued.
func (p *Presence) Close() error { return p.beats.Close() }
