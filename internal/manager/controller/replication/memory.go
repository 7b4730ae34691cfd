package replication

import (
	"crypto/sha256"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenure-project/tenure/internal/core/replication"
)

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 5 * time.Minute
	minResync  = time.Second
	jitter     = 0.1
)

// memory spares requests. Losing it costs one apply, without effect, for each item.
type memory struct {
	uid      types.UID
	receipts map[replication.Key]receipt
	// checked is when every object was last read. Reconciles in between look only at what has changed.
	checked time.Time
	retry   time.Duration
	// absentSince is when each Tenant that still has items was first missed.
	absentSince map[string]time.Time
}

// receipt says that an object had all of its items at some version.
type receipt struct {
	digest          [sha256.Size]byte
	resourceVersion string
}

type memories struct {
	mu     sync.Mutex
	byName map[string]*memory
}

// of returns a replication's memory, which only its one running reconcile may use.
func (m *memories) of(name string, uid types.UID) *memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byName == nil {
		m.byName = map[string]*memory{}
	}
	if known := m.byName[name]; known == nil || known.uid != uid {
		m.byName[name] = &memory{uid: uid}
	}
	return m.byName[name]
}

func (m *memories) forget(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byName, name)
}

func (m *memory) resyncDue(period time.Duration) bool {
	return period > 0 && time.Since(m.checked) >= max(period, minResync)
}

// next returns the time until the next reconcile, or zero for none. A failure is retried soon, since a
// new namespace has its RoleBindings only a moment after it exists.
func (m *memory) next(period time.Duration, failed bool) time.Duration {
	limit := lastRetry
	if period > 0 {
		limit = wait.Jitter(max(period, minResync), jitter)
	}
	if failed {
		m.retry = min(max(2*m.retry, firstRetry), limit)
		return m.retry
	}
	m.retry = 0
	if period <= 0 && len(m.absentSince) > 0 {
		return absenceGrace
	} else if period <= 0 {
		return 0
	}
	return max(limit-time.Since(m.checked), firstRetry)
}
