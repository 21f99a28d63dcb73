package session

import (
	"context"
	"database/sql/driver"
	"errors"
	"time"
)

// Valid reports whether the driver still thinks that the connection works.
func (s *Session) Valid() bool {
	v, ok := s.inner.(driver.Validator)
	return !ok || v.IsValid()
}

// JustReplied reports whether the server answered a plain statement less than a
// round trip ago, which says as much as a Peek and saves its system call. Another
// driver's ResetSession may do more than peek, and a clock that has not moved may
// be a coarse one.
func (s *Session) JustReplied() bool {
	since := time.Since(s.repliedAt)
	return s.group.Stock && since > 0 && since < 20*time.Microsecond
}

// Peek reports whether the connection is still open, without a round trip.
func (s *Session) Peek(ctx context.Context) bool {
	r, ok := s.inner.(driver.SessionResetter)
	return !ok || !errors.Is(r.ResetSession(ctx), driver.ErrBadConn)
}

// Ping makes a round trip.
func (s *Session) Ping(ctx context.Context) error {
	if p, ok := s.inner.(driver.Pinger); ok {
		return p.Ping(ctx)
	}
	return nil
}

// Check proves that an idle connection works.
func (s *Session) Check(ctx context.Context) error {
	if s.IsMock() {
		return nil
	}
	if !s.Peek(ctx) {
		return driver.ErrBadConn
	}
	s.stmts.closeCold()
	return s.Ping(ctx)
}

// IsMock reports whether the driver has no notion of a stale connection, which
// marks a mock such as go-sqlmock. It must see only the calls that the app made.
func (s *Session) IsMock() bool {
	_, validates := s.inner.(driver.Validator)
	_, resets := s.inner.(driver.SessionResetter)
	return !validates && !resets
}

// Full reports whether a dial failed because the server or the account has as
// many connections as it may.
func Full(err error) bool {
	e := ServerError(err)
	return e != nil && (e.Number == errTooManyConnections || e.Number == errTooManyUserConnections || e.Number == errUserLimitReached)
}
