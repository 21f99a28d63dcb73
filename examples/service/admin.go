package main

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/pooledmysql/pooledmysql"
)

// admin shows and resizes the pool. It asks for no password, so it is served only on loopback.
func admin(pool *pooledmysql.Pool) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /pool", func(w http.ResponseWriter, _ *http.Request) {
		s := pool.Stats()
		fmt.Fprintf(w, "max %d, open %d, in use %d, waiting %d\n", s.Max, s.Open, s.InUse, s.Waiting)
		for _, h := range pool.Holders() {
			fmt.Fprintf(w, "%v\t%s\t%s\n", h.Age.Round(time.Millisecond), h.Caller, h.Statement)
		}
	})
	mux.HandleFunc("PUT /pool/max", func(w http.ResponseWriter, r *http.Request) {
		body, readErr := io.ReadAll(http.MaxBytesReader(w, r.Body, 16))
		n, err := strconv.Atoi(strings.TrimSpace(string(body)))
		if readErr != nil || err != nil {
			http.Error(w, "send the new maximum, such as 50", http.StatusBadRequest)
			return
		}
		if err := pool.SetMax(n); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		slog.Info("resized the pool", "max", n)
		w.WriteHeader(http.StatusNoContent)
	})

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A web page can reach loopback too, by pointing its own name there.
		if host := (&url.URL{Host: r.Host}).Hostname(); host != "localhost" && host != "127.0.0.1" {
			http.Error(w, "use localhost", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}
