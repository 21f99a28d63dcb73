package batch_test

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql/batch"
)

var errDeadlock = serverError(1213, "40001", "deadlock")

func TestABadRowFailsOnlyItsCallerAtABoundedCost(t *testing.T) {
	for name, c := range map[string]struct {
		err        error
		statements int
	}{
		"a constraint":            {serverError(1062, "23000", "duplicate"), 4 + 2*8},
		"the driver's limit":      {mysql.ErrPktTooLarge, 4 + 2*8},
		"an error we do not know": {serverError(9999, "HY000", "new"), 60},
		"the driver's refusal":    {errors.New("year is not in range"), 60},
		"a lock that stays held":  {serverError(1205, "HY000", "timeout"), 3 + 1024},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, s *server) {
				const bad = 700
				s.setHook(func(_ context.Context, _ string, values []any) error {
					if slices.Contains(values, any(int64(bad))) {
						return fmt.Errorf("%w among %d", c.err, len(values))
					}
					return nil
				})
				errs := s.together(t, s.writer(t), 1024)
				wantError(t, errs[bad], c.err, false)
				if want := c.err.Error() + " among 1"; errs[bad].Error() != want {
					t.Errorf("got %q, want the answer to that row alone", errs[bad])
				}
				wantEachOnce(t, s, slices.Delete(errs, bad, bad+1))
				if len(s.inserts) > c.statements {
					t.Errorf("%d statements, want at most %d", len(s.inserts), c.statements)
				}
			})
		})
	}
}

func TestAnErrorAboutTheStatementReachesAllCallersFromOneTry(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		missing := serverError(1146, "42S02", "no such table")
		s.setHook(failing("INSERT", 1000, missing))
		for _, err := range s.together(t, s.writer(t), 1000) {
			wantError(t, err, missing, false)
		}
		if len(s.inserts) != 1 {
			t.Errorf("%d statements", len(s.inserts))
		}
	})
}

func TestADialErrorReachesTheCallers(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		w := s.writer(t)
		s.db.SetMaxIdleConns(0)
		s.dialErr = errors.New("refused")
		wantError(t, w.Exec(t.Context(), 1), s.dialErr, false)
	})
}

// failing returns a hook that fails the first n statements with that verb.
func failing(failed string, n int64, err error) hook {
	var seen atomic.Int64
	return func(_ context.Context, verb string, _ []any) error {
		if verb == failed && seen.Add(1) <= n {
			return err
		}
		return nil
	}
}

func TestRowsThatAreKnownUnwrittenAreTriedAgain(t *testing.T) {
	for _, c := range []struct {
		rows int
		verb string
		err  error
	}{
		{1, "INSERT", errDeadlock},
		{1, "INSERT", driver.ErrBadConn},
		{300, "START", driver.ErrBadConn},
		{300, "INSERT", errDeadlock},
		{300, "INSERT", errReplyLost},
		{300, "COMMIT", errDeadlock},
		{300, "COMMIT", driver.ErrBadConn},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			bubble(t, func(t *testing.T, s *server) {
				s.setHook(failing(c.verb, 2, c.err))
				wantEachOnce(t, s, s.together(t, s.writer(t), c.rows))
			})
		})
	}
}

func TestALastingDeadlockIsReturned(t *testing.T) {
	bubble(t, func(t *testing.T, s *server) {
		s.setHook(failing("INSERT", 1000, errDeadlock))
		for _, err := range s.together(t, s.writer(t), 8) {
			wantError(t, err, errDeadlock, false)
		}
	})
}

func TestAnUnknownOutcomeIsReportedAndNeverReplayed(t *testing.T) {
	killed := serverError(1927, "70100", "killed")
	for _, c := range []struct {
		rows       int
		verb       string
		err, cause error
	}{
		{1, "INSERT", errReplyLost, mysql.ErrInvalidConn},
		{1, "INSERT", killed, killed},
		{8, "COMMIT", errReplyLost, mysql.ErrInvalidConn},
		{8, "COMMIT", killed, killed},
	} {
		bubble(t, func(t *testing.T, s *server) {
			s.setHook(failing(c.verb, 1, c.err))
			for _, err := range s.together(t, s.writer(t), c.rows) {
				wantError(t, err, c.cause, true)
			}
			if len(s.inserts) != 1 {
				t.Errorf("%v: %d statements", c, len(s.inserts))
			}
		})
	}
}

// Callers with short deadlines meet every kind of fault, and Close races them.
func TestOutcomesAreTrueAndInOrderWhateverHappens(t *testing.T) {
	const callers, calls = 50, 40
	for seed := range uint64(20) {
		bubble(t, func(t *testing.T, s *server) {
			var mu sync.Mutex
			rng := rand.New(rand.NewPCG(seed, 0))
			draw := func(n int) int {
				mu.Lock()
				defer mu.Unlock()
				return rng.IntN(n)
			}
			w := s.writer(t, batch.WithMaxPending(callers-10))
			s.setHook(func(_ context.Context, verb string, values []any) error {
				time.Sleep(time.Duration(draw(3000)) * time.Microsecond)
				faults := []error{errDeadlock, errReplyLost, driver.ErrBadConn, serverError(1205, "HY000", "timeout")}
				if i := draw(100); i < len(faults) && verb != "ROLLBACK" {
					return faults[i]
				}
				if slices.ContainsFunc(values, func(v any) bool { return v.(int64)%97 == 0 }) {
					return serverError(1048, "23000", "null")
				}
				return nil
			})
			errs := make([]error, callers*calls)
			var wg sync.WaitGroup
			for caller := range callers {
				wg.Go(func() {
					for id := caller * calls; id < (caller+1)*calls; id++ {
						ctx, cancel := context.WithTimeout(t.Context(), time.Duration(draw(150))*time.Millisecond)
						errs[id] = w.Exec(ctx, id)
						cancel()
					}
				})
			}
			time.Sleep(time.Duration(500+draw(500)) * time.Millisecond)
			w.Close()
			atClose := s.rows()
			wg.Wait()
			wantRows(t, s, atClose...)

			written, latest := map[int]bool{}, map[int]int{}
			for _, v := range atClose {
				id := int(v.(int64))
				if before, ok := latest[id/calls]; ok && id <= before {
					t.Fatalf("seed %d: row %d was written after %d", seed, id, before)
				}
				written[id], latest[id/calls] = true, id
			}
			for id, err := range errs {
				if written[id] != (err == nil) && !errors.Is(err, batch.ErrUnknown) {
					t.Fatalf("seed %d: row %d: written is %t, and Exec gave %v", seed, id, written[id], err)
				}
			}
			if len(written) < callers {
				t.Errorf("seed %d: only %d rows were written", seed, len(written))
			}
		})
	}
}
