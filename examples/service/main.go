// Service is an HTTP service to copy: handlers with deadlines, a readiness probe, metrics, a
// pool that an operator can resize, and a graceful shutdown. It makes the table example_notes.
//
//	DSN='user:password@tcp(host:3306)/schema?poolMin=2&poolMax=20&poolLeakWarn=30s' go run ./service
//
//	curl -d 'Buy tea' localhost:8080/notes
//	curl localhost:8080/notes/1
//	curl localhost:8080/metrics
//	curl localhost:8081/pool
//	curl -X PUT -d 50 localhost:8081/pool/max
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/metrics/pooledprom"
)

var (
	listen    = flag.String("listen", "127.0.0.1:8080", "the `address` of the service")
	adminPort = flag.Int("admin-port", 8081, "the loopback `port` of the operator's endpoints")
	timeout   = flag.Duration("timeout", 2*time.Second, "the deadline of each request")
)

func main() {
	flag.Parse()
	if err := run(os.Getenv("DSN")); err != nil {
		slog.Error("stopped", "error", err)
		os.Exit(1)
	}
}

func run(dsn string) error {
	if dsn == "" {
		return errors.New("set DSN to user:password@tcp(host:3306)/schema")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	db, err := sql.Open("pooledmysql", dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	pool, err := pooledmysql.PoolOf(db)
	if err != nil {
		return err
	}
	prometheus.MustRegister(pooledprom.NewCollector(pool))
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return err
	}

	mux := http.NewServeMux()
	mux.HandleFunc("POST /notes", notes{db}.add)
	mux.HandleFunc("GET /notes/{id}", notes{db}.get)
	mux.Handle("GET /metrics", promhttp.Handler())
	mux.HandleFunc("GET /ready", func(w http.ResponseWriter, r *http.Request) {
		if err := pool.Ready(r.Context()); err != nil { // waits for poolMin
			fail(w, r, err)
		}
	})

	failed := make(chan error, 2)
	public, err := serve("service", *listen, withDeadline(mux), failed)
	if err != nil {
		return err
	}
	defer public.Close()
	operator, err := serve("admin", fmt.Sprint("127.0.0.1:", *adminPort), admin(pool), failed)
	if err != nil {
		return err
	}
	defer operator.Close()

	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	stop() // a second signal ends the program at once
	slog.Info("shutting down")

	// Requests first, since they need the pool. Then the pool waits for whatever else has a lease.
	grace, cancel := context.WithTimeout(context.Background(), *timeout+10*time.Second)
	defer cancel()
	return errors.Join(public.Shutdown(grace), pool.Shutdown(grace))
}

func serve(name, address string, handler http.Handler, failed chan<- error) (*http.Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: handler, ReadTimeout: 10 * time.Second}
	go func() { failed <- server.Serve(listener) }()
	slog.Info("listening", name, listener.Addr())
	return server, nil
}

// withDeadline bounds both a request's wait for a connection and its queries, which the
// driver then ends on the server too.
func withDeadline(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), *timeout)
		defer cancel()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}
