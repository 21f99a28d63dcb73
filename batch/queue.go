package batch

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// This file decides which rows go together, and when.

const (
	// Below minBatchRows, a transaction takes more round trips than it saves.
	minBatchRows  = 4
	maxBatchRows  = 1024
	maxBatchBytes = 8 << 20

	// patience is how long a batch may hold up later rows once a caller has left it.
	patience = time.Second
)

// A batch is the rows that one sender writes.
type batch struct {
	rows []*row

	// Guarded by Writer.mu.
	left    int           // how many callers have left
	allLeft chan struct{} // made when the first leaves, and closed when the last does

	// Interrupting a batch stops its statements and spares its COMMIT.
	// Cancelling it stops both, and is also how it ends.
	ctx, commitCtx    context.Context
	interrupt, cancel context.CancelFunc
}

func newBatch(rows []*row) *batch {
	b := &batch{rows: rows}
	parent := context.Background()
	if len(rows) == 1 {
		parent = rows[0].ctx
		if parent.Done() == nil { // its caller cannot leave, so spare the driver a watch
			b.ctx, b.cancel = parent, func() {}
			return b
		}
		parent = context.WithoutCancel(parent)
	}
	b.commitCtx, b.cancel = context.WithCancel(parent)
	b.ctx, b.interrupt = context.WithCancel(b.commitCtx)
	return b
}

// submit queues r, and starts a sender if one may start.
func (w *Writer) submit(r *row) error {
	w.mu.Lock()
	if w.closed {
		w.mu.Unlock()
		return ErrClosed
	}
	r.place = w.queue.PushBack(r)
	start := w.addSenderLocked()
	w.mu.Unlock()
	switch {
	case start && r.ctx.Done() == nil:
		w.send(r.ctx) // this caller would only wait, so save the hand-off
	case start:
		go w.send(r.ctx)
	}
	return nil
}

// addSenderLocked counts one more sender, if rows wait and one may start.
func (w *Writer) addSenderLocked() bool {
	if w.queue.Len() == 0 || w.connecting || w.senders == w.connections || w.holds > 0 {
		return false
	}
	w.connecting = true
	w.senders++
	w.running.Add(1)
	return true
}

// dispatchLocked starts a sender if one may start. That waits for a connection for
// as long as the newest caller will, who is the likeliest to stay longest.
func (w *Writer) dispatchLocked() {
	if w.addSenderLocked() {
		go w.send(w.queue.Back().Value.(*row).ctx)
	}
}

// send writes one batch. It gets its connection first, so that rows stay in the
// queue, where their callers can withdraw them, until they can really go.
func (w *Writer) send(ctx context.Context) {
	defer w.running.Done()
	conn, err := w.db.Conn(ctx)
	b := w.take(err == nil || !hasEnded(ctx)) // one caller's deadline is not the others' failure
	var again retry
	if err == nil {
		if b != nil {
			again, err = w.write(conn, b)
		}
		conn.Close()
	}
	for _, r := range w.finish(b, again, err) {
		r.wake() // with the lock free, since each is likely to want it next
	}
}

// hasEnded also reads the clock, since a dial can time out before ctx says so.
func hasEnded(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && time.Until(deadline) <= 0
}

// take ends a sender's wait for a connection, and returns its batch if it wants
// one and there is one.
func (w *Writer) take(wanted bool) *batch {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.dispatchLocked()
	w.connecting = false
	if w.holds > 0 {
		return nil
	}
	n := w.nextBatchLocked()
	if !wanted || n == 0 {
		return nil
	}
	rows := make([]*row, n)
	for i := range rows {
		rows[i] = w.queue.Remove(w.queue.Front()).(*row)
	}
	b := newBatch(rows)
	for i, r := range rows {
		r.place, r.batch, r.key.arrival = nil, b, i
	}
	return b
}

// nextBatchLocked returns how many of the oldest rows go next. On its way it
// settles those whose context has ended.
func (w *Writer) nextBatchLocked() int {
	n, size, limit := 0, 0, maxBatchRows
	for e := w.queue.Front(); e != nil && size < maxBatchBytes; {
		r := e.Value.(*row)
		e = e.Next()
		if r.ctx.Err() != nil {
			w.settleLocked(r, r.ctx.Err())
			r.wake()
			continue
		}
		if limit = min(limit, r.maxBatch); n >= limit {
			break
		}
		n, size = n+1, size+r.size
	}
	if n < minBatchRows || w.cannotUndo.Load() {
		return min(n, 1)
	}
	return n
}

// finish ends a sender. The rows of its batch go back to the front of the queue
// if they are to be tried again. It settles the others, and returns them.
func (w *Writer) finish(b *batch, again retry, err error) (settled []*row) {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.dispatchLocked()
	w.senders--
	if b == nil {
		return nil
	}
	b.cancel()
	if again == never {
		for _, r := range b.rows {
			w.settleLocked(r, cmp.Or(err, r.err))
		}
		return b.rows
	}
	for _, r := range slices.Backward(b.rows) {
		if err := r.ctx.Err(); err != nil {
			w.settleLocked(r, err)
			settled = append(settled, r)
			continue
		}
		r.retries++
		r.maxBatch = again.maxBatch(len(b.rows))
		r.place, r.batch, r.err = w.queue.PushFront(r), nil, nil
	}
	return settled
}

// settleLocked gives r its outcome.
func (w *Writer) settleLocked(r *row, err error) {
	if r.place != nil {
		w.queue.Remove(r.place)
	}
	r.place, r.batch, r.err = nil, nil, err
}

// leave returns what the caller of r is told when its context has ended.
func (w *Writer) leave(r *row) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if r.place != nil {
		w.settleLocked(r, r.ctx.Err())
	}
	b := r.batch
	if b == nil {
		return r.err
	}
	if b.left++; b.left == 1 {
		b.allLeft = make(chan struct{})
		w.holds++
		w.running.Go(func() { w.watch(b) })
	}
	if b.left == len(b.rows) {
		close(b.allLeft)
	}
	return unknown(r.ctx.Err())
}

// watch keeps a goroutine's rows in order. A caller that has left b may call Exec
// again, so no batch starts until b ends or is interrupted. A transaction then
// either never commits, or already holds the locks of all its rows. A lone row is
// cancelled as a plain Exec would be, and may still land, so it gets all our patience.
func (w *Writer) watch(b *batch) {
	unwanted := b.allLeft
	if len(b.rows) == 1 {
		unwanted = nil
	}
	select {
	case <-b.commitCtx.Done():
	case <-unwanted:
	case <-time.After(patience):
	}
	b.interrupt()
	w.mu.Lock()
	w.holds--
	w.dispatchLocked()
	w.mu.Unlock()
	select {
	case <-b.commitCtx.Done():
	case <-b.allLeft:
		b.cancel()
	}
}
