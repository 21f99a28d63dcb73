package reuse

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const (
	items = "CREATE TABLE `t` (\n  `id` int NOT NULL,\n  `name` varchar(9),\n  `old` char(3) CHARACTER SET latin1,\n" +
		"  `mb3` text CHARACTER SET utf8mb3,\n  `price` decimal(9,2),\n  `at` datetime,\n  `y` year,\n  PRIMARY KEY (`id`)\n" +
		") ENGINE=InnoDB AUTO_INCREMENT=1 DEFAULT CHARSET=utf8mb4"
	pointRead = "SELECT name FROM t WHERE id = ?"
)

// fakeServer has one definition for every table.
type fakeServer struct {
	Rule
	scope   Scope
	create  string
	err     error
	lookUps int
}

func newFakeServer() *fakeServer {
	quiet := func() *slog.Logger { return slog.New(slog.DiscardHandler) }
	return &fakeServer{Log: quiet, scope: Scope{Charset: "utf8mb4"}, create: items}
}

func (s *fakeServer) Ask(context.Context, string) ([][]string, error) {
	s.lookUps++
	return [][]string{{"t", s.create}}, s.err
}

func named(values ...any) (args []driver.NamedValue) {
	for _, v := range values {
		if i, ok := v.(int); ok {
			v = int64(i)
		}
		args = append(args, driver.NamedValue{Value: v})
	}
	return args
}

// judge returns the outcome of the last of n calls.
func (s *fakeServer) judge(n int, sql string, values ...any) (p *Permit, verdict Verdict) {
	for range n {
		var text *Text
		if text, verdict = s.Recall(sql); text != nil {
			p, verdict, _ = s.Judge(context.Background(), s, s.scope, text, named(values...))
		}
	}
	return p, verdict
}

func TestArgumentsMustFitTheirColumns(t *testing.T) {
	for _, c := range []struct {
		sql          string
		fit, misfits []any
	}{
		{pointRead, []any{1, uint64(1), true, nil, []byte(nil)}, []any{"1", 1.0, time.Now(), int32(1)}},
		{"SELECT 1 FROM t x WHERE x.NAME LIKE ?", []any{"日本😀", []byte{}}, []any{1}},
		{"SELECT 1 FROM t WHERE old = ?", []any{"abc"}, []any{"é", []byte("é")}},
		{"SELECT 1 FROM t WHERE mb3 = ?", []any{"日本"}, []any{"😀", "\x80", []byte("\x80")}},
		{"UPDATE t SET price = ?", []any{1, 1.5, "-19.90", "7"}, []any{"", "1e3", "1.", "1 2", " 1", strings.Repeat("9", 36), []byte("1")}},
		{"UPDATE t SET at = ?", []any{time.Now(), time.Time{}}, []any{"2020-01-01", 20200101, lastTime.Add(time.Hour)}},
		{"UPDATE t SET y = ?", []any{nil}, []any{2000, "2000"}},
		{"INSERT INTO t VALUES (1, ?)", []any{"a"}, []any{1}},
		{"SELECT 1 FROM t LIMIT ?", []any{0, uint64(1)}, []any{-1, "1", nil}},
		{"SELECT 1 FROM t WHERE missing = ?", nil, []any{1, nil}},
		{"SELECT 1 FROM t x WHERE t.id = ?", nil, []any{1}},
		{"SELECT 1 FROM t WHERE id IN (?, ?)", nil, []any{1}},
	} {
		for want, values := range map[Verdict][]any{Reusable: c.fit, RuledOut: c.misfits} {
			for _, v := range values {
				synctest.Test(t, func(t *testing.T) {
					if _, got := newFakeServer().judge(4, c.sql, v); got != want {
						t.Errorf("%s with %#v: verdict %d, want %d", c.sql, v, got, want)
					}
				})
			}
		}
	}
}

func TestLookUpsArePaidForByUse(t *testing.T) {
	bulky := items + "\n/*!50100 PARTITION BY HASH (id) " + strings.Repeat(" ", 10*bulkBytes) + "*/"
	for name, c := range map[string]struct {
		pause       time.Duration
		arg         any
		create      string
		least, most int // look-ups in ten seconds
		reused      bool
	}{
		"rare":     {time.Second, 1, items, 0, 0, false},
		"steady":   {100 * time.Millisecond, 1, items, 10, 14, true},
		"busy":     {500 * time.Microsecond, 1, items, 90, 101, true},
		"a misfit": {time.Millisecond, "1", items, 9, 11, false},
		"a view":   {100 * time.Millisecond, 1, "CREATE ALGORITHM=UNDEFINED VIEW `t` AS select 1", 1, 1, false},
		"bulky":    {100 * time.Millisecond, 1, bulky, 1, 1, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, unreused := newFakeServer(), 0
			s.create = c.create
			for start := time.Now(); time.Since(start) < 10*time.Second; time.Sleep(c.pause) {
				if _, verdict := s.judge(1, pointRead, c.arg); verdict != Reusable {
					unreused++
				}
			}
			if s.lookUps < c.least || s.lookUps > c.most || c.reused != (unreused <= fewUses) {
				t.Errorf("%s: %d look-ups, and %d calls not reused", name, s.lookUps, unreused)
			}
		})
	}
}

func TestAPermitEndsWhenItsTableIsAltered(t *testing.T) {
	for name, notice := range map[string]func(){
		"by this process":   SchemaChanged,
		"by another client": func() { time.Sleep(trustFor) },
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newFakeServer()
			p, _ := s.judge(4, pointRead, 1)
			verdicts := func() (got []Verdict) {
				notice()
				for range fewUses {
					verdict, _ := p.Check(t.Context(), s, named(1))
					got = append(got, verdict)
				}
				return got
			}
			s.create = strings.Replace(items, "AUTO_INCREMENT=1", "AUTO_INCREMENT=2", 1)
			if got := verdicts(); got[0] != Unproven || got[fewUses-1] != Reusable {
				t.Errorf("%s: verdicts %v after an insert", name, got)
			}
			s.create = strings.Replace(items, "`id` int", "`id` date", 1)
			if got := verdicts(); got[0] != Unproven || got[fewUses-1] != Outdated {
				t.Errorf("%s: verdicts %v after the change", name, got)
			}
			if _, verdict := s.judge(1, pointRead, 1); verdict != RuledOut {
				t.Errorf("%s: verdict %d on a new call", name, verdict)
			}
		})
	}
}

func TestPartitioningByTheClockEndsTheReuseOfInsertsOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const insert = "INSERT INTO t (id) VALUES (?)"
		s := newFakeServer()
		s.create = strings.Replace(items, "datetime", "datetime DEFAULT CURRENT_TIMESTAMP", 1)
		if _, verdict := s.judge(4, insert, 1); verdict != Reusable {
			t.Errorf("verdict %d without partitions", verdict)
		}
		s.create += "\n/*!50100 PARTITION BY HASH (to_days(`at`)) */"
		time.Sleep(trustFor)
		for text, want := range map[string]Verdict{insert: RuledOut, pointRead: Reusable} {
			if _, got := s.judge(4, text, 1); got != want {
				t.Errorf("%s: verdict %d, want %d", text, got, want)
			}
		}
	})
}

func TestScopesShareNoDefinitions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFakeServer()
		s.judge(4, pointRead, 1)
		s.create = "CREATE TEMPORARY TABLE `t` (`id` int)"
		for _, s.scope = range []Scope{{Server: "other"}, {Schema: "other"}, {Private: new(Catalog)}} {
			if _, verdict := s.judge(privateUses, pointRead, 1); verdict != RuledOut {
				t.Errorf("%+v: verdict %d", s.scope, verdict)
			}
		}
	})
}

func TestAFailedLookUpFailsTheCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFakeServer()
		s.judge(fewUses, pointRead, 1)
		s.err = errors.New("deadlock")
		text, _ := s.Recall(pointRead)
		if p, _, err := s.Judge(t.Context(), s, s.scope, text, named(1)); p != nil || !errors.Is(err, s.err) {
			t.Errorf("got %v, %v", p, err)
		}
	})
}

func TestAMillionTextsTakeBoundedMemory(t *testing.T) {
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	before, s := heap(), newFakeServer()
	for i := range 1_000_000 {
		runs := 1
		if i%20 == 0 {
			runs = 2
		}
		s.judge(runs, fmt.Sprintf("SELECT a FROM t%d WHERE b IN (?, ?, ?, ?, ?, ?)", i), 1)
	}
	for i := range 30 {
		s.judge(2, fmt.Sprint(pointRead, strings.Repeat(" ", 1<<20), "LIMIT ", i), 1)
	}
	if grown := heap() - before; grown > 2*maxMemoBytes {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	runtime.KeepAlive(s)
}
