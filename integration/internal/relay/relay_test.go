package relay

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const (
	hang  = 30 * time.Second       // longer than anything that works
	quiet = 100 * time.Millisecond // how long to listen for what must not come
)

// An echo server answers each line with its own name and the line.
type echo struct {
	addr        string
	lines, open atomic.Int64
}

func startEcho(tb testing.TB, name string) *echo {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = listener.Close() })
	e := &echo{addr: listener.Addr().String()}
	go func() {
		for {
			c, err := listener.Accept()
			if err != nil {
				return
			}
			e.open.Add(1)
			go func() {
				defer e.open.Add(-1)
				defer c.Close()
				for lines := bufio.NewScanner(c); lines.Scan(); {
					e.lines.Add(1)
					fmt.Fprintln(c, name+lines.Text())
				}
			}()
		}
	}()
	return e
}

type client struct {
	net.Conn
	tb      testing.TB
	replies *bufio.Reader
}

func dial(tb testing.TB, r *Relay) client {
	tb.Helper()
	c, err := net.Dial("tcp", r.Addr())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = c.Close() })
	return client{c, tb, bufio.NewReader(c)}
}

func (c client) send(line string) client {
	fmt.Fprintln(c, line)
	return c
}

func (c client) receive(limit time.Duration) (string, error) {
	_ = c.SetReadDeadline(time.Now().Add(limit))
	line, err := c.replies.ReadString('\n')
	return strings.TrimSpace(line), err
}

func (c client) want(want string) client {
	c.tb.Helper()
	if got, err := c.receive(hang); got != want || err != nil {
		c.tb.Fatalf("got %q, %v; want %q", got, err, want)
	}
	return c
}

func (c client) wantSilence() {
	c.tb.Helper()
	if got, err := c.receive(quiet); !errors.Is(err, os.ErrDeadlineExceeded) {
		c.tb.Fatalf("got %q, %v; want silence", got, err)
	}
}

func (c client) wantBroken() {
	c.tb.Helper()
	if got, err := c.receive(hang); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		c.tb.Fatalf("got %q, %v; want a broken connection", got, err)
	}
}

func eventually(t *testing.T, what string, cond func() bool) {
	t.Helper()
	for deadline := time.Now().Add(hang); !cond(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting:", what)
		}
	}
}

func TestOnlyNewConnectionsFollowTheTargets(t *testing.T) {
	a, b := startEcho(t, "a"), startEcho(t, "b")
	r := Start(t, a.addr)
	old := dial(t, r).send("1").want("a1")
	r.SetTarget(b.addr, a.addr)
	for _, want := range []string{"b2", "a2", "b2"} {
		dial(t, r).send("2").want(want)
	}
	old.send("3").want("a3")
}

func TestCloseReachesTheTargetAndTheCounts(t *testing.T) {
	e := startEcho(t, "")
	r := Start(t, e.addr)
	dial(t, r).send("x").want("x")
	_ = dial(t, r).send("x").want("x").Close()
	eventually(t, "one connection is left", func() bool { return r.Open() == 1 && e.open.Load() == 1 })
	if r.Dials() != 2 {
		t.Errorf("%d dials, want 2", r.Dials())
	}
}

func TestLatencyIsPaidOnceForDataInFlight(t *testing.T) {
	const roundTrip, lines = time.Second, 100
	r := Start(t, startEcho(t, "").addr)
	r.SetLatency(roundTrip)
	c, start := dial(t, r), time.Now()
	for i := range lines {
		c.send(fmt.Sprint(i))
		time.Sleep(time.Millisecond) // so that each line is a chunk of its own
	}
	for i := range lines {
		c.want(fmt.Sprint(i))
	}
	if took := time.Since(start); took < roundTrip || took > hang {
		t.Errorf("took %v", took)
	}
}

func TestShortLatencyAndDialDelayAreNeverCutShort(t *testing.T) {
	r := Start(t, startEcho(t, "").addr)
	r.SetDialDelay(quiet)
	start := time.Now()
	c := dial(t, r).send("x").want("x")
	if took := time.Since(start); took < quiet {
		t.Errorf("the dial took %v", took)
	}
	r.SetLatency(time.Millisecond)
	for range 20 {
		start := time.Now()
		c.send("x").want("x")
		if took := time.Since(start); took < time.Millisecond {
			t.Fatalf("a round trip took %v", took)
		}
	}
}

func TestDropTellsNeitherEnd(t *testing.T) {
	e := startEcho(t, "")
	r := Start(t, e.addr)
	c := dial(t, r).send("x").want("x")
	r.Drop()
	c.send("lost").wantSilence()
	_ = c.Close()
	eventually(t, "the client's close is counted", func() bool { return r.Open() == 0 })
	dial(t, r).send("new").want("new")
	if lines, open := e.lines.Load(), e.open.Load(); lines != 2 || open != 2 {
		t.Errorf("the target saw %d lines and has %d connections, want 2 of each", lines, open)
	}
}

func TestLostReplyFollowsADeliveredRequest(t *testing.T) {
	e := startEcho(t, "")
	r := Start(t, e.addr)
	r.LoseReply("INSERT")
	dial(t, r).send("SELECT").want("SELECT").send("INSERT").wantBroken()
	if e.lines.Load() != 2 {
		t.Errorf("the target saw %d lines, want 2", e.lines.Load())
	}
	dial(t, r).send("INSERT").want("INSERT")
}

func TestStallLosesNothing(t *testing.T) {
	r := Start(t, startEcho(t, "").addr)
	r.Stall()
	c := dial(t, r).send("1").send("2")
	c.wantSilence()
	r.Resume()
	c.want("1").want("2")
}

func TestResetBreaksOpenConnectionsAndRefuseNewOnes(t *testing.T) {
	r := Start(t, startEcho(t, "").addr)
	c := dial(t, r).send("x").want("x")
	r.Refuse(true)
	// The reset may arrive before Dial returns.
	if refused, err := net.Dial("tcp", r.Addr()); err == nil {
		client{refused, t, bufio.NewReader(refused)}.send("x").wantBroken()
		_ = refused.Close()
	}
	c.send("x").want("x")
	r.Reset()
	c.wantBroken()
	r.Refuse(false)
	dial(t, r).send("x").want("x")
}

// BenchmarkRoundTrip shows how close the relay comes to the latency asked of it.
func BenchmarkRoundTrip(b *testing.B) {
	for _, latency := range []time.Duration{0, time.Millisecond} {
		b.Run(latency.String(), func(b *testing.B) {
			r := Start(b, startEcho(b, "").addr)
			r.SetLatency(latency)
			c := dial(b, r)
			for b.Loop() {
				c.send("x").want("x")
			}
		})
	}
}
