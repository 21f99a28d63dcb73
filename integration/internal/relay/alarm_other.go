//go:build !linux

package relay

import (
	"context"
	"time"
)

// An alarm sleeps on Go's timers, which outside Linux are finer than a millisecond.
type alarm struct{}

func (alarm) sleep(ctx context.Context, d time.Duration) { sleep(ctx, d) }

func (alarm) close() {}
