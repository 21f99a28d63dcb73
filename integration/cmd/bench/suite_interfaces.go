package main

var interfacesSuite = suite{
	name:  "interfaces",
	title: "Each interface of database/sql",
	method: `The same code runs on both drivers: one point read through each interface, with a new ` + "`Tx` or `Conn`" + ` for
every read.`,
	run: (*bench).interfaces,
}

func (b *bench) interfaces() {
	for _, i := range []struct {
		name     string
		work     workload
		them, us contender
	}{
		{"DB", pointRead, tuned, ours},
		{"Conn", readOnConn, tuned, ours},
		{"Tx", readInTx, tuned, ours},
		{"Stmt", pointRead, prepared, oursPrepared},
		{"Tx.Stmt", readInTx, prepared, oursPrepared},
	} {
		b.duel(i.name, race{work: i.work, callers: 10, rounds: 21}, i.them, i.us, atLeast(1))
	}
}

func readOnConn(h *handle) call {
	return func(c *caller) error {
		conn, err := h.Conn(c.ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		id := c.pick(itemCount)
		return c.checkItem(id, conn.QueryRowContext(c.ctx, readItem, id))
	}
}

func readInTx(h *handle) call {
	read := h.statement(readItem)
	return func(c *caller) error {
		tx, err := h.BeginTx(c.ctx, nil)
		if err != nil {
			return err
		}
		defer tx.Rollback()
		if err := read.in(tx).readItem(c); err != nil {
			return err
		}
		return tx.Commit()
	}
}
