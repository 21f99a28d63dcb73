package pool

import "sync"

// A lock guards a pool, or all the pools of a budget. It wakes the waiters who
// were answered only once it is free, since waking one can take a system call.
type lock[T any] struct {
	mu          sync.Mutex
	first, last *waiter[T] // to be woken, linked by next
}

func (l *lock[T]) Lock() { l.mu.Lock() }

func (l *lock[T]) Unlock() {
	w := l.first
	if w != nil {
		l.first, l.last = nil, nil
	}
	l.mu.Unlock()
	for w != nil {
		woken := w
		w, woken.next = w.next, nil
		woken.done <- struct{}{}
	}
}

func (l *lock[T]) wakeOnUnlock(w *waiter[T]) {
	if l.last == nil {
		l.first = w
	} else {
		l.last.next = w
	}
	l.last = w
}
