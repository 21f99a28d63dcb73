package batch

import (
	"bytes"
	"cmp"
	"container/list"
	"context"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"
)

// A row is one call of Exec. It is in the queue, in a batch, or done.
type row struct {
	ctx    context.Context
	values []any
	size   int // about how many bytes it adds to a statement

	// Guarded by Writer.mu.
	place    *list.Element // set while in the queue
	batch    *batch        // set while in a batch
	maxBatch int           // the largest batch that it may join
	retries  int

	err  error // its batch's to write, until done is closed
	done chan struct{}
}

// newRow converts and copies args on the caller's goroutine, so that a Valuer's
// error or panic is that caller's alone and nothing of the caller's is read later.
func (s *statements) newRow(ctx context.Context, args []any) (*row, error) {
	if len(args) != s.placeholders {
		return nil, fmt.Errorf("batch: expected %d arguments, got %d", s.placeholders, len(args))
	}
	r := &row{ctx: ctx, values: make([]any, len(args)), size: s.rowText, maxBatch: maxBatchRows, done: make(chan struct{})}
	for i, arg := range args {
		v, err := convert(arg)
		if err != nil {
			return nil, fmt.Errorf("batch: converting argument $%d: %w", i+1, err)
		}
		r.values[i] = v
		r.size += sizeOf(v)
		if f, ok := v.(float64); ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
			r.maxBatch = 1 // interpolateParams spells it as a name, and the error blames the statement
		}
	}
	if r.size > s.maxBytes {
		r.maxBatch = 1 // the server may hang up on it
	}
	return r, nil
}

// convert returns the value that the stock driver would send for arg. That
// driver differs from the default in keeping unsigned integers and raw JSON.
func convert(arg any) (any, error) {
	switch v := arg.(type) {
	case nil, int64, uint64, float64, bool, string, time.Time:
		return arg, nil
	case int:
		return int64(v), nil
	case []byte:
		if v == nil {
			return nil, nil
		}
		return bytes.Clone(v), nil
	case json.RawMessage:
		if v == nil {
			return nil, nil
		}
		return slices.Clone(v), nil
	}
	rv := reflect.ValueOf(arg)
	isPointer := rv.Kind() == reflect.Pointer
	valuer, isValuer := arg.(driver.Valuer)
	switch {
	case isPointer && rv.IsNil() && (!isValuer || rv.Type().Elem().Implements(reflect.TypeFor[driver.Valuer]())):
		return nil, nil
	case isValuer:
		v, err := valuer.Value()
		if err != nil {
			return nil, err
		}
		if _, unsigned := v.(uint64); !unsigned && !driver.IsValue(v) {
			return nil, fmt.Errorf("non-Value type %T returned from Value", v)
		}
		return convertPlain(v)
	case isPointer:
		return convert(rv.Elem().Interface())
	}
	return convertPlain(arg)
}

// convertPlain converts a value by its kind.
func convertPlain(arg any) (any, error) {
	if rv := reflect.ValueOf(arg); rv.CanUint() && rv.Kind() != reflect.Uintptr {
		return rv.Uint(), nil
	}
	v, err := driver.DefaultParameterConverter.ConvertValue(arg)
	if b, ok := v.([]byte); ok {
		return convert(b)
	}
	return v, err
}

// sizeOf returns the most bytes that v takes as a parameter, or as a literal
// under interpolateParams, where escapes can double its length.
func sizeOf(v any) int {
	const fixed = 32 // a number or a time, or a string's framing
	switch v := v.(type) {
	case string:
		return fixed + 2*len(v)
	case []byte:
		return fixed + 2*len(v)
	case json.RawMessage:
		return fixed + 2*len(v)
	}
	return fixed
}

// byFirstValue orders rows by what is most often their key, so that batches take
// their locks in the same order and do not deadlock. The callers of a batch all
// wait at once, so none can tell.
func byFirstValue(a, b *row) int {
	if len(a.values) == 0 {
		return 0
	}
	switch x := a.values[0].(type) {
	case int64:
		return compareWith(x, b.values[0], cmp.Compare)
	case uint64:
		return compareWith(x, b.values[0], cmp.Compare)
	case string:
		return compareWith(x, b.values[0], cmp.Compare)
	case []byte:
		return compareWith(x, b.values[0], bytes.Compare)
	}
	return 0
}

func compareWith[T any](x T, other any, compare func(x, y T) int) int {
	if y, ok := other.(T); ok {
		return compare(x, y)
	}
	return 0
}
