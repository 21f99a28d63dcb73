package main

import (
	"context"
	"database/sql"
	"time"
)

// itemCount is the number of rows in each of the workloads' tables.
const itemCount = 10_000

// scoreOf is the score stored with an item, by which every read is checked.
func scoreOf(id int64) int64 { return 7 * id }

func (b *bench) createTables() {
	b.admin("CREATE TABLE items (id BIGINT PRIMARY KEY, name VARCHAR(40) NOT NULL, score BIGINT NOT NULL)")
	b.fill("items", itemCount, "i, CONCAT('item number ', i), 7 * i")
	b.admin("CREATE TABLE counters (id BIGINT PRIMARY KEY, hits BIGINT NOT NULL)")
	b.fill("counters", itemCount, "i, 0")
}

// A workload readies its call on a handle.
type workload func(*handle) call

const readItem = "SELECT name, score FROM items WHERE id = ?"

func pointRead(h *handle) call { return h.statement(readItem).readItem }

// upserted is the count of affected rows for an upsert that changes an old row.
const upserted = 2

func upsert(h *handle) call {
	s := h.statement("INSERT INTO counters (id, hits) VALUES (?, ?) ON DUPLICATE KEY UPDATE hits = hits + VALUES(hits)")
	return func(c *caller) error { return s.exec(c.ctx, upserted, c.pick(itemCount), 1) }
}

// transaction reads one row and updates another.
func transaction(h *handle) call {
	read, write := h.statement(readItem), h.statement("UPDATE counters SET hits = hits + 1 WHERE id = ?")
	return func(c *caller) error {
		tx, err := h.BeginTx(c.ctx, nil)
		if err != nil {
			return err
		}
		defer tx.Rollback()
		if err := read.in(tx).readItem(c); err != nil {
			return err
		}
		if err := write.in(tx).exec(c.ctx, 1, c.pick(itemCount)); err != nil {
			return err
		}
		return tx.Commit()
	}
}

// scan reads every item.
func scan(h *handle) call {
	s := h.statement("SELECT name, score FROM items WHERE id < ?")
	return func(c *caller) error {
		rows, err := s.query(c.ctx, itemCount)
		if err != nil {
			return err
		}
		defer rows.Close()
		var sum int64
		for rows.Next() {
			if err := rows.Scan(&c.text, &c.number); err != nil {
				return err
			}
			sum += c.number
		}
		if err := rows.Err(); err != nil {
			return err
		}
		expect("the sum of the scores", sum, scoreOf(itemCount*(itemCount-1)/2))
		return nil
	}
}

// within gives each call a context of its own with that timeout.
func within(timeout time.Duration, do call) call {
	return func(c *caller) error {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		c.ctx = ctx
		return do(c)
	}
}

// checkItem checks the name and score that a point read of id returned.
func (c *caller) checkItem(id int64, row *sql.Row) error {
	if err := row.Scan(&c.text, &c.number); err != nil {
		return err
	}
	expect("a score", c.number, scoreOf(id))
	return nil
}
