package relay

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A link is one client's connection and the relay's own to the target.
type link struct {
	relay  *Relay
	client net.Conn
	ctx    context.Context // ending it closes both sides
	cancel context.CancelFunc

	dropped   atomic.Bool
	loseReply atomic.Bool
}

// A chunk is data on its way, or with no data, the end of the stream.
type chunk struct {
	data []byte
	due  time.Time
}

// inFlight bounds the chunks held for one direction, so that a stall pushes back.
const inFlight = 128

func newLink(r *Relay, client net.Conn) *link {
	l := &link{relay: r, client: client}
	l.ctx, l.cancel = context.WithCancel(r.ctx)
	return l
}

func (l *link) reset() {
	reset(l.client)
	l.cancel()
}

func (l *link) run(target string, dialDelay time.Duration) {
	var running sync.WaitGroup
	defer running.Wait()
	defer l.client.Close()
	defer l.cancel()

	requests, replies := make(chan chunk, inFlight), make(chan chunk, inFlight)
	running.Go(func() {
		l.read(l.client, requests, l.sawRequest)
		l.relay.forget(l)
	})

	sleep(l.ctx, dialDelay)
	server, err := new(net.Dialer).DialContext(l.ctx, "tcp", target)
	if err != nil {
		l.reset()
		return
	}
	defer server.Close()
	running.Go(func() { l.read(server, replies, l.sawReply) })
	running.Go(func() { l.write(server, requests) })
	running.Go(func() { l.write(l.client, replies) })
	<-l.ctx.Done()
}

func (l *link) sawRequest(data []byte) {
	if l.relay.claimLoss(data) {
		l.loseReply.Store(true)
	}
}

func (l *link) sawReply([]byte) {
	if l.loseReply.Load() {
		l.reset()
	}
}

func (l *link) read(from net.Conn, out chan<- chunk, saw func([]byte)) {
	buf := make([]byte, 32<<10)
	for {
		n, _ := from.Read(buf) // a TCP read gives data or an error, never both
		if !l.dropped.Load() {
			if n > 0 {
				saw(buf[:n])
			}
			select {
			case out <- chunk{bytes.Clone(buf[:n]), l.relay.due()}:
			case <-l.ctx.Done():
				return
			}
		}
		if n == 0 {
			return
		}
	}
}

func (l *link) write(to net.Conn, in <-chan chunk) {
	defer l.cancel()
	var alarm alarm
	defer alarm.close()
	for {
		var c chunk
		select {
		case c = <-in:
		case <-l.ctx.Done():
			return
		}
		alarm.sleep(l.ctx, time.Until(c.due))
		if resumed := l.relay.stalled(); resumed != nil {
			select {
			case <-resumed:
			case <-l.ctx.Done():
			}
		}
		if len(c.data) == 0 || l.ctx.Err() != nil {
			return
		}
		if _, err := to.Write(c.data); err != nil {
			return
		}
	}
}

func sleep(ctx context.Context, d time.Duration) {
	if d <= 0 {
		return
	}
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
