package soak_test

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql/batch"
)

// A caller does one random job after another.
type caller struct {
	*run
	rand *rand.Rand
}

// A job gets a context that may be cancelled at any moment. One that holds a
// connection calls doom once it has it, for a cancel that is sure to come soon.
type job func(c caller, ctx context.Context, a *app, doom func()) error

var jobs = []struct {
	name string
	do   job
}{
	{"transfer", caller.transfer},
	{"insert", caller.insert},
	{"prepared insert", caller.insertPrepared},
	{"batched insert", caller.insertBatched},
	{"read own rows", caller.readOwnRows},
	{"read the books", caller.readBooks},
	{"hold a session", caller.holdSession},
}

func (c caller) work(running context.Context) {
	for {
		select {
		case <-time.After(c.between(time.Millisecond, 4*time.Second)):
		case <-running.Done():
			return
		}
		job, a := jobs[c.rand.IntN(len(jobs))], c.fleet.apps[c.rand.IntN(len(c.fleet.apps))]
		switch err := c.do(running, job.do, a); {
		case err == nil:
			c.tally.add("done: "+job.name, 1)
			a.progress.Add(1)
		case explain(err) != "":
			c.tally.add("failed: "+explain(err), 1)
		default:
			c.t.Errorf("%s on pool %d: %v", job.name, a.tag, err)
		}
	}
}

func (c caller) do(ctx context.Context, do job, a *app) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if c.rand.IntN(3) == 0 {
		var stop func()
		ctx, stop = context.WithTimeout(ctx, c.between(100*time.Microsecond, 5*time.Second))
		defer stop()
	}
	return do(c, ctx, a, func() {
		if c.rand.IntN(8) == 0 {
			time.AfterFunc(c.between(20*time.Microsecond, 50*time.Millisecond), cancel)
		}
	})
}

// between draws a time, with each order of magnitude as likely as the next.
func (c caller) between(low, high time.Duration) time.Duration {
	return time.Duration(float64(low) * math.Pow(float64(high)/float64(low), c.rand.Float64()))
}

// explain names an error that the faults account for, and gives "" for any other.
func explain(err error) string {
	server, fromServer := errors.AsType[*mysql.MySQLError](err)
	_, fromNetwork := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded), errors.Is(err, sql.ErrTxDone):
		return "cancelled or timed out"
	case errors.Is(err, mysql.ErrInvalidConn), errors.Is(err, driver.ErrBadConn), fromNetwork:
		return "connection lost or refused"
	case fromServer && slices.Contains([]uint16{1053, 1317, 1927, 3169}, server.Number):
		return "killed on the server"
	}
	return ""
}

// transfer moves money and records that it did. One in five stops half way and
// rolls back, which would show in the books if its transaction reached another.
func (c caller) transfer(ctx context.Context, a *app, doom func()) error {
	low := c.rand.IntN(accounts - 1)
	high := low + 1 + c.rand.IntN(accounts-1-low) // locked in rising order, so no deadlock
	amount, abandoned := c.rand.IntN(201)-100, c.rand.IntN(5) == 0
	number := c.book.open()

	tx, err := a.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	doom()
	if _, err := tx.ExecContext(ctx, "INSERT INTO writes (number, payer, payee, amount, abandoned) VALUES (?, ?, ?, ?, ?)",
		number, low, high, amount, abandoned); err != nil {
		return err
	}
	const pay = "UPDATE accounts SET balance = balance + ? WHERE id = ?"
	if _, err := tx.ExecContext(ctx, pay, -amount, low); err != nil || abandoned {
		return err
	}
	if _, err := tx.ExecContext(ctx, pay, amount, high); err != nil {
		return err
	}
	return c.book.settle(number, tx.Commit())
}

func (c caller) insert(ctx context.Context, a *app, _ func()) error {
	number := c.book.open()
	_, err := a.ExecContext(ctx, insertNumber, number)
	return c.book.settle(number, err)
}

func (c caller) insertPrepared(ctx context.Context, a *app, _ func()) error {
	number := c.book.open()
	_, err := a.insert.ExecContext(ctx, number)
	return c.book.settle(number, err)
}

func (c caller) insertBatched(ctx context.Context, a *app, _ func()) error {
	number := c.book.open()
	err := a.writer.Exec(ctx, number)
	if err != nil && !errors.Is(err, batch.ErrUnknown) {
		return err // the writer promises that the row is not there
	}
	return c.book.settle(number, err)
}

// readOwnRows reads some of the rows of a reply that only this call could get.
func (c caller) readOwnRows(ctx context.Context, a *app, doom func()) error {
	token := fmt.Sprint(c.rand.Uint64())
	rows, err := a.QueryContext(ctx, "SELECT id, REPEAT(?, 20) FROM accounts ORDER BY id", token)
	if err != nil {
		return err
	}
	defer rows.Close()
	doom()
	for i := range c.rand.IntN(2 * accounts) {
		if !rows.Next() {
			if rows.Err() == nil && i != accounts {
				return fmt.Errorf("the reply ended after %d rows", i)
			}
			return rows.Err()
		}
		var id int
		var text string
		if err := rows.Scan(&id, &text); err != nil {
			return cmp.Or(ctx.Err(), err) // a cancel closes the rows
		}
		if id != i || text != strings.Repeat(token, 20) {
			return fmt.Errorf("row %d is another's: %d, %.20s", i, id, text)
		}
	}
	return rows.Close()
}

// readBooks would see half a transfer if it ran in another's transaction.
func (c caller) readBooks(ctx context.Context, a *app, _ func()) error {
	var total, abandoned int
	err := a.QueryRowContext(ctx, "SELECT SUM(balance), (SELECT COUNT(*) FROM writes WHERE abandoned = 1) FROM accounts").Scan(&total, &abandoned)
	if err == nil && (total != accounts*openingBalance || abandoned != 0) {
		return fmt.Errorf("saw a total of %d and %d abandoned transfers", total, abandoned)
	}
	return err
}

// holdSession checks that a session is the caller's alone, and its own pool's.
func (c caller) holdSession(ctx context.Context, a *app, doom func()) error {
	conn, err := a.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	doom()
	token := c.rand.Int64()
	if _, err := conn.ExecContext(ctx, "SET @token = ?", token); err != nil {
		return err
	}
	if _, err := conn.ExecContext(ctx, "DO SLEEP(0.002)"); err != nil {
		return err
	}
	var gotToken int64
	var gotTag int
	err = conn.QueryRowContext(ctx, "SELECT @token, @tag").Scan(&gotToken, &gotTag)
	if err == nil && (gotToken != token || gotTag != a.tag) {
		return fmt.Errorf("the session holds token %d of pool %d, not %d", gotToken, gotTag, token)
	}
	return err
}
