package batch_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pooledmysql/pooledmysql/batch"
)

func wantRows(t *testing.T, s *server, want ...any) {
	t.Helper()
	if got := s.rows(); !slices.Equal(got, want) {
		t.Errorf("committed %v, want %v", got, want)
	}
}

func wantError(t *testing.T, got, want error, unknown bool) {
	t.Helper()
	if !errors.Is(got, want) || errors.Is(got, batch.ErrUnknown) != unknown {
		t.Errorf("got %v, want %v (unknown: %t)", got, want, unknown)
	}
}

// wantEachOnce checks that no call failed and that each wrote one row.
func wantEachOnce(t *testing.T, s *server, errs []error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Error(err)
	}
	distinct := map[any]bool{}
	for _, v := range s.rows() {
		distinct[v] = true
	}
	if len(s.rows()) != len(errs) || len(distinct) != len(errs) {
		t.Errorf("%d calls wrote %d rows, %d of them distinct", len(errs), len(s.rows()), len(distinct))
	}
}

func TestALoneRowGoesAtOnceInOneStatementWithItsCallersValues(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		type key struct{}
		w, began := s.writer(t), time.Now()
		s.setHook(func(ctx context.Context, verb string, _ []any) error {
			if verb != "INSERT" || ctx.Value(key{}) != "traced" {
				t.Errorf("got %s with the value %v", verb, ctx.Value(key{}))
			}
			return nil
		})
		for _, ctx := range []context.Context{context.Background(), t.Context()} {
			wantError(t, w.Exec(context.WithValue(ctx, key{}, "traced"), "a"), nil, false)
		}
		wantRows(t, s, "a", "a")
		if waited := time.Since(began); waited != 0 {
			t.Errorf("waited %v", waited)
		}
	})
}

func TestManyCallersShareFewStatementsTextsAndConnections(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		w := s.writer(t, batch.WithConnections(3))
		s.setHook(func(context.Context, string, []any) error { time.Sleep(time.Millisecond); return nil })
		errs := make([]error, 5000)
		var wg sync.WaitGroup
		for i := range errs {
			wg.Go(func() { errs[i] = w.Exec(t.Context(), i) })
		}
		wg.Wait()
		wantEachOnce(t, s, errs)
		if len(s.inserts) > 100 || len(s.texts) > 9 || s.peak != 3 {
			t.Errorf("%d statements, %d texts, %d connections at once", len(s.inserts), len(s.texts), s.peak)
		}
		if n := s.db.Stats().InUse; n != 0 {
			t.Errorf("the idle writer holds %d connections", n)
		}
	})
}

func TestExecReturnsOnlyAfterTheCommit(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		w, gate := s.writer(t), make(chan struct{})
		s.setHook(holdUntil(gate, "COMMIT"))
		outcomes := s.startBatch(t, w, t.Context(), "a", "b", "c", "d")
		for _, outcome := range outcomes {
			if len(outcome) > 0 {
				t.Errorf("returned %v ahead of the commit", <-outcome)
			}
		}
		close(gate)
		wantSuccess(t, outcomes)
	})
}

// startBatch starts one batch of values. The first has ctx, and the others stay.
func (s *server) startBatch(t *testing.T, w *batch.Writer, ctx context.Context, values ...any) (outcomes []<-chan error) {
	release := s.occupy(t)
	for _, v := range values {
		outcomes = append(outcomes, start(ctx, w, v))
		ctx = t.Context()
	}
	release()
	synctest.Wait()
	return outcomes
}

func wantSuccess(t *testing.T, outcomes []<-chan error) {
	t.Helper()
	for _, outcome := range outcomes {
		wantError(t, <-outcome, nil, false)
	}
}

func TestABatchIsSentInKeyOrder(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		wantSuccess(t, s.startBatch(t, s.writer(t), t.Context(), "c", "a", "d", "b"))
		wantRows(t, s, "a", "b", "c", "d")
	})
}

func TestStatementsFitThePacketLimit(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		s.maxPacket = 10_000
		values := slices.Repeat([]any{strings.Repeat("'", 1000)}, 64)
		values[20] = strings.Repeat("x", 9000)
		wantSuccess(t, s.startBatch(t, s.writer(t), t.Context(), values...))
		for _, insert := range s.inserts {
			if len(insert) > 4 || len(insert) > 1 && slices.Contains(insert, values[20]) {
				t.Errorf("a statement of %d rows may not fit", len(insert))
			}
		}
		if len(s.inserts) > 20 {
			t.Errorf("%d statements", len(s.inserts))
		}
	})
}

func TestARowWhoseContextEndsBeforeItIsSentIsNotSent(t *testing.T) {
	t.Run("ended already", func(t *testing.T) {
		bubble(t, func(t *testing.T, s *server) {
			ctx, cancel := context.WithCancel(t.Context())
			cancel()
			wantError(t, s.writer(t).Exec(ctx, "a"), context.Canceled, false)
			wantRows(t, s)
		})
	})
	t.Run("waiting for a connection", func(t *testing.T) {
		bubble(t, func(t *testing.T, s *server) {
			w := s.writer(t)
			release := s.occupy(t)
			ctx, cancel := context.WithCancel(t.Context())
			leaves, stays := start(ctx, w, "leaves"), start(t.Context(), w, "stays")
			cancel()
			wantError(t, <-leaves, context.Canceled, false)
			release()
			wantError(t, <-stays, nil, false)
			wantRows(t, s, "stays")
		})
	})
	t.Run("waiting for the transaction", func(t *testing.T) {
		bubble(t, func(t *testing.T, s *server) {
			w, gate := s.writer(t), make(chan struct{})
			s.setHook(holdUntil(gate, "START"))
			ctx, cancel := context.WithCancel(t.Context())
			outcomes := s.startBatch(t, w, ctx, "a", "b", "c", "d")
			cancel()
			close(gate)
			wantSuccess(t, outcomes[1:])
			wantRows(t, s, "b", "c", "d")
		})
	})
}

func TestACallerThatLeavesASentRowKeepsItsOrderAndItsArguments(t *testing.T) {
	for _, others := range [][]any{{}, {[]byte("x"), []byte("y"), []byte("z")}} {
		bubble(t, func(t *testing.T, s *server) {
			w, gate := s.writer(t), make(chan struct{})
			s.setHook(holdUntil(gate, "INSERT"))
			ctx, cancel := context.WithCancel(t.Context())
			buf := []byte("first")
			outcomes := s.startBatch(t, w, ctx, append([]any{buf}, others...)...)
			s.setHook(nil)
			cancel()
			wantError(t, <-outcomes[0], context.Canceled, true)

			copy(buf, "later")
			later := start(t.Context(), w, buf)
			wantRows(t, s)
			close(gate)
			wantSuccess(t, append(outcomes[1:], later))
			if rows := s.rows(); string(rows[0].([]byte)) != "first" || string(rows[len(rows)-1].([]byte)) != "later" {
				t.Errorf("committed %s", rows)
			}
		})
	}
}

func TestAStuckBatchThatACallerLeftIsGivenUpAndItsOtherRowsAreWritten(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		w := s.writer(t)
		s.setHook(holdUntil(nil, "INSERT"))
		ctx, cancel := context.WithCancel(t.Context())
		outcomes := s.startBatch(t, w, ctx, "a", "b", "c", "d")
		s.setHook(nil)
		cancel()
		wantSuccess(t, outcomes[1:])
		if rows := s.rows(); len(rows) != 3 || slices.Contains(rows, "a") {
			t.Errorf("committed %v", rows)
		}
	})
}

func TestAStuckBatchThatEveryCallerLeftHoldsUpNobody(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		w, began := s.writer(t), time.Now()
		s.setHook(holdUntil(nil, "INSERT"))
		ctx, cancel := context.WithCancel(t.Context())
		release := s.occupy(t)
		for i := range 4 {
			start(ctx, w, i)
		}
		release()
		synctest.Wait()
		s.setHook(nil)
		cancel()
		synctest.Wait()
		wantError(t, w.Exec(t.Context(), "later"), nil, false)
		wantRows(t, s, "later")
		if waited := time.Since(began); waited != 0 {
			t.Errorf("waited %v", waited)
		}
	})
}

func TestASlowCommitGoesOnForTheCallersWhoStay(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		w, gate := s.writer(t), make(chan struct{})
		s.setHook(holdUntil(gate, "COMMIT"))
		ctx, cancel := context.WithCancel(t.Context())
		outcomes := s.startBatch(t, w, ctx, "a", "b", "c", "d")
		cancel()
		wantError(t, <-outcomes[0], context.Canceled, true)
		wantError(t, w.Exec(t.Context(), "not held up for good"), nil, false)
		time.Sleep(time.Hour)
		close(gate)
		wantSuccess(t, outcomes[1:])
	})
}

func TestCloseDoesNotWaitForeverForRowsThatNobodyWants(t *testing.T) {
	for _, stuckAt := range []string{"the pool", "START", "INSERT", "COMMIT"} {
		bubble(t, func(t *testing.T, s *server) {
			w := s.writer(t)
			s.setHook(holdUntil(nil, stuckAt))
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			release := sync.OnceFunc(s.occupy(t))
			defer release()
			var outcomes []<-chan error
			for i := range 8 {
				outcomes = append(outcomes, start(ctx, w, i))
			}
			if stuckAt != "the pool" {
				release()
			}
			w.Close()
			for _, outcome := range outcomes {
				wantError(t, <-outcome, context.DeadlineExceeded, stuckAt != "the pool")
			}
		})
	}
}

func TestAFullQueuePushesBack(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		wantSuccess(t, s.startBatch(t, s.writer(t, batch.WithMaxPending(4)), t.Context(), "b", "c", "d", "e", "a"))
		if first := s.inserts[0]; !slices.Equal(first, []any{"b", "c", "d", "e"}) {
			t.Errorf("the first statement has %v", first)
		}

		w := s.writer(t, batch.WithMaxPending(1))
		release := s.occupy(t)
		queued := start(t.Context(), w, "queued")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantError(t, w.Exec(ctx, valuer(func() (any, error) { panic("copied with no room") })), context.DeadlineExceeded, false)
		release()
		wantError(t, <-queued, nil, false)
	})
}

func TestCloseWritesWhatIsQueuedAndRefusesTheRest(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		w := s.writer(t)
		release := s.occupy(t)
		queued := start(t.Context(), w, "queued")
		time.AfterFunc(time.Second, func() {
			wantError(t, w.Exec(t.Context(), "late"), batch.ErrClosed, false)
			release()
		})
		wantError(t, w.Close(), nil, false)
		wantRows(t, s, "queued")
		wantError(t, <-queued, nil, false)
	})
}

func TestNewRefusesLimitsBelowOne(t *testing.T) {
	for name, opt := range map[string]batch.Option{"WithConnections": batch.WithConnections(0), "WithMaxPending": batch.WithMaxPending(-1)} {
		if _, err := batch.New(newServer(t).db, "INSERT INTO t VALUES (?)", opt); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
