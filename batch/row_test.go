package batch_test

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/pooledmysql/pooledmysql/batch"
)

type valuer func() (any, error)

func (f valuer) Value() (driver.Value, error) { return f() }

func returning(v any) valuer { return func() (any, error) { return v, nil } }

type nilMeansZero struct{}

func (*nilMeansZero) Value() (driver.Value, error) { return int64(0), nil }

func TestArgumentsAreConvertedAsTheStockDriverDoesAndCopied(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		type blob []byte
		seven, now, buf := uint8(7), time.Now(), []byte("abc")
		cases := []struct{ arg, want any }{
			{7, int64(7)},
			{int16(-7), int64(-7)},
			{&seven, uint64(7)},
			{uint(math.MaxUint32), uint64(math.MaxUint32)},
			{returning(uint64(math.MaxUint64)), uint64(math.MaxUint64)},
			{float32(0.5), 0.5},
			{&now, now},
			{(*int)(nil), nil},
			{(*sql.NullString)(nil), nil},
			{(*nilMeansZero)(nil), int64(0)},
			{sql.NullString{String: "a", Valid: true}, "a"},
			{sql.NullString{}, nil},
			{[]byte(nil), nil},
			{[]byte{}, []byte{}},
			{buf, []byte("abc")},
			{blob(buf), []byte("abc")},
			{returning(buf), []byte("abc")},
			{json.RawMessage(buf), json.RawMessage("abc")},
		}
		w := s.writer(t)
		for _, c := range cases {
			wantError(t, w.Exec(t.Context(), c.arg), nil, false)
		}
		clear(buf)
		for i, got := range s.rows() {
			if !reflect.DeepEqual(got, cases[i].want) {
				t.Errorf("%T: got %#v, want %#v", cases[i].arg, got, cases[i].want)
			}
		}
	})
}

func TestBadArgumentsFailTheirCallerAndSendNothing(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		w := s.writer(t, batch.WithMaxPending(1))
		broken := errors.New("broken")
		wantError(t, w.Exec(t.Context(), valuer(func() (any, error) { return nil, broken })), broken, false)
		for _, args := range [][]any{{}, {1, 2}, {struct{}{}}, {[]int{1}}, {sql.Named("a", 1)}, {returning(1)}} {
			if err := w.Exec(t.Context(), args...); err == nil {
				t.Errorf("%#v was accepted", args)
			}
		}
		func() {
			defer func() {
				if recover() == nil {
					t.Error("a Valuer's panic did not reach its caller")
				}
			}()
			_ = w.Exec(t.Context(), valuer(func() (any, error) { panic("broken") }))
		}()
		wantError(t, w.Exec(t.Context(), "fine"), nil, false)
		wantRows(t, s, "fine")
	})
}
