package pool

// SetMax changes the maximum, and never blocks. Raising it serves waiters at
// once. Lowering it closes idle connections at once and lent ones as they
// return. It fails if n is below 1 or below the minimum.
func (p *Pool[T]) SetMax(n int) error {
	return p.resize(func(l *Limits) { l.Max = n })
}

// SetMin changes the minimum, which opens in the background. It fails if n is
// negative, above the maximum, or more than the pool's budget has left.
func (p *Pool[T]) SetMin(n int) error {
	return p.resize(func(l *Limits) { l.Min = n })
}

func (p *Pool[T]) resize(change func(*Limits)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state != running {
		return ErrClosed
	}
	limits := p.cfg.Limits
	change(&limits)
	if err := limits.validate(); err != nil {
		return err
	}
	if err := p.cfg.Budget.reserveLocked(limits.Min - p.cfg.Min); err != nil {
		return err
	}
	p.cfg.Max, p.cfg.Min = limits.Max, limits.Min
	if len(p.conns) >= p.cfg.Max {
		p.dials.failures, p.dials.err = 0, nil // no dial will come to clear them
	}
	p.sweepLocked(p.now())
	return nil
}

// Drain replaces every connection: idle ones close at once, lent ones as they
// return, and those being dialed as they open. It never blocks.
func (p *Pool[T]) Drain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drainLocked()
}

func (p *Pool[T]) drainLocked() {
	p.gen++
	p.sweepLocked(p.now())
}
