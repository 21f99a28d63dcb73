package batch

import (
	"bytes"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"
)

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
