package pool_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"time"

	"github.com/pooledmysql/pooledmysql/pool"
)

// echo opens a connection that sends back what it is sent.
func echo(context.Context) (net.Conn, error) {
	client, server := net.Pipe()
	go func() { _, _ = io.Copy(server, server) }()
	return client, nil
}

func hangUp(_ context.Context, c net.Conn) { c.Close() }

func Example() {
	p, err := pool.New(pool.Config[net.Conn]{
		Dial:    echo,
		Close:   hangUp,
		Max:     10,
		IdleTTL: time.Minute,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close()

	lease, err := p.Acquire(context.Background())
	if err != nil {
		fmt.Println(err)
		return
	}
	defer lease.Release()

	var reply string
	fmt.Fprintln(lease.Conn(), "hello")
	if _, err := fmt.Fscanln(lease.Conn(), &reply); err != nil {
		lease.Discard() // broken, so nobody else should get it
		return
	}
	fmt.Println(reply, p.Stats().InUse)
	// Output: hello 1
}

func ExampleBudget() {
	budget, err := pool.NewBudget[net.Conn](2)
	if err != nil {
		log.Fatal(err)
	}
	for range 5 { // tenants
		p, _ := pool.New(pool.Config[net.Conn]{Dial: echo, Close: hangUp, Max: 2, Budget: budget})
		defer p.Close()
		if lease, err := p.Acquire(context.Background()); err == nil {
			lease.Release()
		}
	}
	s := budget.Stats()
	fmt.Println(s.Open, "open,", s.Moves, "closed to make room")
	// Output: 2 open, 3 closed to make room
}
