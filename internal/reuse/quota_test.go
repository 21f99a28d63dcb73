package reuse

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

type countingServer struct{ limit, count, readings int }

func (s *countingServer) Ask(_ context.Context, text string) ([][]string, error) {
	if strings.HasPrefix(text, "SHOW") {
		s.readings++
		return [][]string{{"Prepared_stmt_count", fmt.Sprint(s.count)}}, nil
	}
	return [][]string{{fmt.Sprint(s.limit)}}, nil
}

// keep prepares a statement, and closes it again unless q allows it.
func (s *countingServer) keep(q *Quota) {
	s.count++
	if ok, full := q.Take(); full {
		s.count--
	} else if !ok {
		if excess, _ := q.Read(context.Background(), s); excess > 0 {
			s.count--
		}
	}
}

func TestAnyNumberOfPoolsLeavesAQuarterFree(t *testing.T) {
	for _, limit := range []int{0, 3, 100, 16382} {
		for _, pools := range []int{1, 10, 300, 2000, 5000} {
			synctest.Test(t, func(t *testing.T) {
				s, quotas := &countingServer{limit: limit}, make([]Quota, pools)
				for i := range 40_000 {
					s.keep(&quotas[i%pools])
				}
				if s.count > limit*3/4 || s.count < limit/2 {
					t.Errorf("%d pools keep %d of %d", pools, s.count, limit)
				}
			})
		}
	}
}

func TestReadingsAreFewAndAFullServerIsAskedAgainLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, q := &countingServer{limit: 16382}, new(Quota)
		for range 1000 {
			s.keep(q)
		}
		if s.readings > 30 {
			t.Errorf("%d readings for 1,000 statements", s.readings)
		}
		q.Exhausted()
		if s.keep(q); s.count != 1000 {
			t.Error("a statement was kept on a full server")
		}
		time.Sleep(readingLasts)
		if s.keep(q); s.count != 1001 {
			t.Error("no statement was kept once there was room")
		}
	})
}
