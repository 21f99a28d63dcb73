// Tcppool uses package pool by itself, for plain TCP connections. It needs no database: it
// talks to an echo server of its own.
//
//	go run ./tcppool
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"sync"
	"time"

	"github.com/pooledmysql/pooledmysql/pool"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer server.Close()
	go serve(server)

	conns, err := pool.New(pool.Config[net.Conn]{
		Dial: func(ctx context.Context) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", server.Addr().String())
		},
		Close:   func(_ context.Context, conn net.Conn) { conn.Close() },
		Check:   func(ctx context.Context, conn net.Conn) error { return echo(ctx, conn, "ping") },
		Max:     4,
		IdleTTL: time.Minute,
	})
	if err != nil {
		return err
	}
	defer conns.Close()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var (
		errs [1000]error
		wg   sync.WaitGroup
	)
	for i := range errs {
		wg.Go(func() { errs[i] = call(ctx, conns, fmt.Sprint("hello ", i)) })
	}
	wg.Wait()
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	s := conns.Stats()
	fmt.Printf("%d callers shared %d connections\n", s.Acquires, s.Dials)
	return nil
}

func call(ctx context.Context, conns *pool.Pool[net.Conn], message string) error {
	lease, err := conns.Acquire(ctx)
	if err != nil {
		return err
	}
	defer lease.Release()
	if err := echo(ctx, lease.Conn(), message); err != nil {
		lease.Discard() // or its next holder might read the rest of this reply
		return err
	}
	return nil
}

func echo(ctx context.Context, conn net.Conn, message string) error {
	deadline, _ := ctx.Deadline()
	if err := conn.SetDeadline(deadline); err != nil {
		return err
	}
	if _, err := io.WriteString(conn, message); err != nil {
		return err
	}
	reply := make([]byte, len(message))
	if _, err := io.ReadFull(conn, reply); err != nil {
		return err
	}
	if string(reply) != message {
		return fmt.Errorf("sent %q, got %q", message, reply)
	}
	return nil
}

func serve(server net.Listener) {
	for {
		conn, err := server.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			_, _ = io.Copy(conn, conn) // until the client hangs up
		}()
	}
}
