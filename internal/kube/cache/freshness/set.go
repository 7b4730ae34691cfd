package freshness

import (
	"sync"
	"sync/atomic"
	"time"
)

// Set tracks whether all the informers behind one model are current. The zero value is empty and not stale.
type Set struct {
	stale atomic.Bool

	mu      sync.Mutex
	members map[*Informer]confirmation
	timer   *time.Timer
	// changed is made on demand, and closed when stale changes.
	changed chan struct{}
}

// confirmation means that an informer had every change up to asOf, and may be relied on up to until.
type confirmation struct{ asOf, until time.Time }

// Add adds an informer, which must not have started yet.
func (s *Set) Add(informer *Informer) {
	informer.set.Store(s)
	s.update(informer, func(*confirmation) {})
}

// Stale reports whether any informer is past its bound. It takes no lock.
func (s *Set) Stale() bool { return s.stale.Load() }

// Changed returns a channel that closes when Stale next changes.
func (s *Set) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changed
}

// Age returns the time since the least recently confirmed informer was confirmed. One that never was does not count.
func (s *Set) Age() (age time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, known := range s.members {
		if !known.asOf.IsZero() {
			age = max(age, time.Since(known.asOf))
		}
	}
	return age
}

// StaleKinds returns the kinds that are stale, unsorted.
func (s *Set) StaleKinds() (kinds []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for informer, known := range s.members {
		if time.Until(known.until) <= 0 {
			kinds = append(kinds, informer.kind)
		}
	}
	return kinds
}

func (s *Set) update(informer *Informer, change func(*confirmation)) {
	s.mu.Lock()
	if s.members == nil {
		s.members = map[*Informer]confirmation{}
	}
	known := s.members[informer]
	change(&known)
	s.members[informer] = known
	s.mu.Unlock()
	s.evaluate()
}

// evaluate sets stale, and schedules itself for when the first confirmation expires.
func (s *Set) evaluate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	left := maxBound
	for _, known := range s.members {
		left = min(left, time.Until(known.until))
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	if left > 0 {
		s.timer = time.AfterFunc(left, s.evaluate)
	}
	if stale := left <= 0; s.stale.Swap(stale) != stale && s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}
