package batch

import "fmt"

// An Option sets one of a Writer's limits.
type Option func(*settings)

type settings struct{ connections, maxPending int }

// WithConnections sets the most connections that the Writer uses at once. The
// default is 4. Keep it below the pool's maximum, so that the app's reads go on.
func WithConnections(n int) Option { return func(s *settings) { s.connections = n } }

// WithMaxPending sets the most rows that are queued or in flight. Past that, Exec
// waits for room before it copies its arguments. The default is 16,384.
func WithMaxPending(n int) Option { return func(s *settings) { s.maxPending = n } }

func newSettings(opts []Option) (settings, error) {
	s := settings{connections: 4, maxPending: 1 << 14}
	for _, opt := range opts {
		opt(&s)
	}
	if s.connections < 1 {
		return s, fmt.Errorf("batch: WithConnections(%d): it must be at least 1", s.connections)
	}
	if s.maxPending < 1 {
		return s, fmt.Errorf("batch: WithMaxPending(%d): it must be at least 1", s.maxPending)
	}
	return s, nil
}
