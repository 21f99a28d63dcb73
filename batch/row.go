package batch

import (
	"cmp"
	"container/list"
	"context"
	"fmt"
	"math"
)

// A row is one call of Exec. It is in the queue, in a batch, or settled.
type row struct {
	ctx    context.Context
	values []any
	size   int // the most bytes that it adds to a statement
	key    key

	// Guarded by Writer.mu.
	place    *list.Element // set while in the queue
	batch    *batch        // set while in a batch
	maxBatch int           // the largest batch that it may join
	retries  int

	err     error         // written by its batch's sender, and final once it is settled
	settled chan struct{} // gets one token, after which only the caller has the row
}

// newRow converts and copies args on the caller's goroutine, so that a Valuer's
// error or panic is that caller's alone and nothing of the caller's is read later.
func (w *Writer) newRow(ctx context.Context, args []any) (*row, error) {
	s := w.statements
	if len(args) != s.placeholders {
		return nil, fmt.Errorf("batch: expected %d arguments, got %d", s.placeholders, len(args))
	}
	r, _ := w.spareRows.Get().(*row)
	if r == nil {
		r = &row{settled: make(chan struct{}, 1)}
	}
	r.ctx, r.size, r.maxBatch = ctx, s.rowText, maxBatchRows
	for i, arg := range args {
		v, err := convert(arg)
		if err != nil {
			return nil, fmt.Errorf("batch: converting argument $%d: %w", i+1, err)
		}
		r.values = append(r.values, v)
		r.size += sizeOf(v)
		if f, ok := v.(float64); ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
			r.maxBatch = 1 // interpolateParams spells it as a name, and the error blames the statement
		}
	}
	if r.size > s.maxBytes {
		r.maxBatch = 1 // the server may hang up on it
	}
	if len(args) > 0 {
		r.key = keyOf(r.values[0])
	}
	return r, nil
}

// wake tells the caller that r is settled.
func (r *row) wake() { r.settled <- struct{}{} }

// recycle returns the outcome of a row whose token has been taken.
func (w *Writer) recycle(r *row) error {
	err := r.err
	clear(r.values)
	*r = row{values: r.values[:0], settled: r.settled}
	w.spareRows.Put(r)
	return err
}

// A key orders the rows of a batch by their first value, which is most often the
// table's key, so that batches take their locks in the same order and do not
// deadlock. The callers of a batch all wait at once, so any order is a true one.
type key struct {
	number  uint64
	text    string
	arrival int
}

func keyOf(v any) key {
	switch v := v.(type) {
	case int64:
		return key{number: uint64(v)}
	case uint64:
		return key{number: v}
	case string:
		return key{text: v}
	case []byte:
		return key{text: string(v[:min(len(v), 64)])}
	}
	return key{}
}

func byKey(a, b *row) int {
	if a.key.number != b.key.number {
		return cmp.Compare(a.key.number, b.key.number)
	}
	return cmp.Or(cmp.Compare(a.key.text, b.key.text), a.key.arrival-b.key.arrival)
}
