package relay

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// An alarm sleeps more exactly than Go's timers, which on an idle Linux process round up to
// a millisecond and would double a 1 ms round trip. A timerfd wakes the poller on time.
type alarm struct {
	fd   int
	file *os.File // opened by the first short sleep
}

func (a *alarm) sleep(ctx context.Context, d time.Duration) {
	if d > 0 && (d > 20*time.Millisecond || !a.sleepExactly(d)) {
		sleep(ctx, d)
	}
}

func (a *alarm) sleepExactly(d time.Duration) bool {
	if a.file == nil {
		fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
		if err != nil {
			return false
		}
		a.fd, a.file = fd, os.NewFile(uintptr(fd), "timerfd")
	}
	if unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil) != nil {
		return false
	}
	var expirations [8]byte
	_, err := a.file.Read(expirations[:])
	return err == nil
}

func (a *alarm) close() {
	if a.file != nil {
		_ = a.file.Close()
	}
}
