package batch_test

import (
	"context"
	"database/sql"
	"errors"
	"log"
	"os"
	"time"

	"github.com/pooledmysql/pooledmysql/batch"
)

func Example() {
	db, err := sql.Open("pooledmysql", os.Getenv("DSN"))
	if err != nil {
		log.Fatal(err)
	}
	w, err := batch.New(db, "INSERT INTO presence (user_id, seen_at) VALUES (?, ?) "+
		"ON DUPLICATE KEY UPDATE seen_at = VALUES(seen_at)")
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close()

	// In each request's goroutine:
	switch err := w.Exec(context.Background(), 42, time.Now()); {
	case err == nil:
		log.Print("committed")
	case errors.Is(err, batch.ErrUnknown):
		log.Print("perhaps written: ", err)
	default:
		log.Print("not written: ", err)
	}
}
