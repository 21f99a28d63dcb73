package main

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/pooledmysql/pooledmysql"
)

const (
	schema  = "CREATE TABLE IF NOT EXISTS example_notes (id BIGINT PRIMARY KEY AUTO_INCREMENT, body BLOB NOT NULL)"
	maxNote = 4096
)

// notes is the app. It uses database/sql as it would with any driver.
type notes struct{ db *sql.DB }

func (n notes) add(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxNote))
	if err != nil {
		http.Error(w, fmt.Sprintf("send a note of at most %d bytes", maxNote), http.StatusBadRequest)
		return
	}
	result, err := n.db.ExecContext(r.Context(), "INSERT INTO example_notes (body) VALUES (?)", body)
	if err != nil {
		fail(w, r, err)
		return
	}
	id, _ := result.LastInsertId() // MySQL always has one
	w.WriteHeader(http.StatusCreated)
	fmt.Fprintln(w, id)
}

func (n notes) get(w http.ResponseWriter, r *http.Request) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	var body string
	switch err := n.db.QueryRowContext(r.Context(), "SELECT body FROM example_notes WHERE id = ?", id).Scan(&body); {
	case errors.Is(err, sql.ErrNoRows):
		http.NotFound(w, r)
	case err != nil:
		fail(w, r, err)
	default:
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, body)
	}
}

// fail answers 503 when the database is too busy, so that clients and balancers back off.
func fail(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusInternalServerError
	if r.Context().Err() != nil || errors.Is(err, pooledmysql.ErrQueueFull) || errors.Is(err, pooledmysql.ErrTimeout) {
		status = http.StatusServiceUnavailable
	}
	slog.Warn("request failed", "route", r.Pattern, "error", err)
	http.Error(w, http.StatusText(status), status)
}
