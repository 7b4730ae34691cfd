package freshness

import (
	"sync"
	"sync/atomic"
	"time"
)

// Set says whether all the informers that feed one view are current. The zero value is an empty set, which is.
type Set struct {
	stale atomic.Bool

	mu      sync.Mutex
	members map[*Informer]assurance
	timer   *time.Timer
	// changed is made on demand, and closed when stale changes.
	changed chan struct{}
}

// assurance says that an informer had every change up to one time, and may be relied on up to another.
type assurance struct{ asOf, until time.Time }

// Add makes the view depend on an informer, which must not have started yet.
func (s *Set) Add(informer *Informer) {
	informer.set.Store(s)
	s.amend(informer, func(*assurance) {})
}

// Stale is one atomic load.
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

// Lapsed returns the kinds that are stale, in no order.
func (s *Set) Lapsed() (kinds []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for informer, known := range s.members {
		if time.Until(known.until) <= 0 {
			kinds = append(kinds, informer.kind)
		}
	}
	return kinds
}

func (s *Set) amend(informer *Informer, change func(*assurance)) {
	s.mu.Lock()
	if s.members == nil {
		s.members = map[*Informer]assurance{}
	}
	known := s.members[informer]
	change(&known)
	s.members[informer] = known
	s.mu.Unlock()
	s.judge()
}

// judge sets stale, and has itself called again when the first assurance runs out.
func (s *Set) judge() {
	s.mu.Lock()
	defer s.mu.Unlock()
	left := unguardedBound
	for _, known := range s.members {
		left = min(left, time.Until(known.until))
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	if left > 0 {
		s.timer = time.AfterFunc(left, s.judge)
	}
	if stale := left <= 0; s.stale.Swap(stale) != stale && s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}
