package soak_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

const (
	accounts       = 100
	openingBalance = 1000
	insertNumber   = "INSERT INTO writes (number) VALUES (?)"
)

func createTables(t *testing.T, s *dbtest.Server) {
	// number is not unique, so that a write sent twice shows.
	s.Exec(t, `CREATE TABLE writes (id BIGINT PRIMARY KEY AUTO_INCREMENT, number BIGINT NOT NULL,
		payer INT NOT NULL DEFAULT 0, payee INT NOT NULL DEFAULT 0, amount INT NOT NULL DEFAULT 0,
		abandoned BOOL NOT NULL DEFAULT 0, KEY (abandoned))`)
	s.Exec(t, "CREATE TABLE accounts (id INT PRIMARY KEY, balance BIGINT NOT NULL)")
	s.Exec(t, fmt.Sprintf(`INSERT INTO accounts WITH RECURSIVE n (id) AS (SELECT 0 UNION ALL SELECT id + 1 FROM n WHERE id + 1 < %d)
		SELECT id, %d FROM n`, accounts, openingBalance))
}

// An outcome is what a write's caller was told.
type outcome uint8

const (
	notCommitted outcome = iota
	unknown
	acknowledged
)

func (o outcome) String() string { return [...]string{"not committed", "unknown", "acknowledged"}[o] }

// A book holds the outcome of each numbered write.
type book struct {
	mu       sync.Mutex
	outcomes []outcome
}

// open returns the number of a new write.
func (b *book) open() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.outcomes = append(b.outcomes, notCommitted)
	return len(b.outcomes) - 1
}

// settle records and returns the error of the call that would commit a write.
func (b *book) settle(number int, err error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.outcomes[number] = acknowledged
	if err != nil {
		b.outcomes[number] = unknown
	}
	return err
}

// audit holds the server's tables against the book.
func (r *run) audit() {
	t := r.t
	// One snapshot, since a write whose kill failed may land even now.
	tx, err := r.server.Admin.Begin()
	must(t, err)
	defer tx.Rollback()
	each := func(query string, row func(), dest ...any) {
		rows, err := tx.Query(query)
		must(t, err)
		defer rows.Close()
		for rows.Next() {
			must(t, rows.Scan(dest...))
			row()
		}
		must(t, rows.Err())
	}

	copies := make([]int, len(r.book.outcomes))
	var gains [accounts]int
	var number, payer, payee, amount int
	each("SELECT number, payer, payee, amount FROM writes", func() {
		copies[number]++
		gains[payer] -= amount
		gains[payee] += amount
	}, &number, &payer, &payee, &amount)
	for number, told := range r.book.outcomes {
		n := copies[number]
		if n > 1 || (n == 0 && told == acknowledged) || (n == 1 && told == notCommitted) {
			t.Errorf("write %d was %v, and is there %d times", number, told, n)
		}
		r.tally.add(fmt.Sprintf("writes: %v, %d on the server", told, n), 1)
	}

	var id, balance, total int
	each("SELECT id, balance FROM accounts", func() {
		total += balance
		if want := openingBalance + gains[id]; balance != want {
			t.Errorf("account %d holds %d, and its transfers come to %d", id, balance, want)
		}
	}, &id, &balance)
	if total != accounts*openingBalance {
		t.Errorf("the accounts hold %d, and began with %d", total, accounts*openingBalance)
	}
}
