package filter

import (
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// limiter bounds each caller's open requests. API Priority and Fairness sees all of the proxy's reads as one flow, so it cannot
// keep one caller from crowding out the others.
type limiter struct {
	what  string
	limit int

	mu   sync.Mutex
	open map[string]int
}

func newLimiter(what string, limit int) *limiter {
	return &limiter{what: what, limit: limit, open: map[string]int{}}
}

func (l *limiter) acquire(caller string) (release func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[caller] >= l.limit {
		return nil, apierrors.NewTooManyRequests(fmt.Sprintf("a caller may have %d %s open at once", l.limit, l.what), 1)
	}
	l.open[caller]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.open[caller]--; l.open[caller] == 0 {
			delete(l.open, caller)
		}
	}, nil
}
