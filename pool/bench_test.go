package pool

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"time"
)

func benchmarkPool(b *testing.B) *Pool[int] {
	p, err := New(Config[int]{
		Dial:         func(context.Context) (int, error) { return 0, nil },
		Close:        func(context.Context, int) {},
		Max:          10,
		Min:          10,
		IdleTTL:      time.Minute,
		MaxLifetime:  time.Hour,
		StallTimeout: time.Minute,
	})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(p.Close)
	b.ReportAllocs()
	return p
}

func BenchmarkAlone(b *testing.B) {
	p := benchmarkPool(b)
	for b.Loop() {
		l, _ := p.Acquire(context.Background())
		l.Release()
	}
}

func BenchmarkHandOff(b *testing.B) {
	const callers = 1000
	p := benchmarkPool(b)
	var wg sync.WaitGroup
	for range callers {
		wg.Go(func() {
			for i := range b.N / callers {
				l, _ := p.Acquire(context.Background())
				if i == 0 {
					runtime.Gosched() // so that a queue forms
				}
				l.Release()
			}
		})
	}
	wg.Wait()
}
