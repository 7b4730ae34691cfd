// Package ledger keeps quota ledgers in ConfigMaps, where optimistic locking makes each
// reservation atomic across replicas.
package ledger

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/quota"
)

// Budget is a limit that many requests compete for.
type Budget struct {
	// Owner is the object that declares the budget. The ledger goes when it does.
	Owner metav1.OwnerReference
	// Name tells the owner's budgets apart.
	Name   string
	Limits corev1.ResourceList
	// Stored returns the objects that count, as of the call or later. A stale answer could miss an
	// object whose claim another replica has already dropped.
	Stored func(context.Context) (quota.Stored, error)
}

// Store reads and writes ledgers.
type Store struct {
	// Retain keeps owner references to Tenants off the ledgers. Set it before the first call.
	Retain bool

	live      client.Client
	namespace string

	mu sync.Mutex
	// waiting has an entry for each ledger that a goroutine is working on.
	waiting map[string][]*job
}

// NewStore returns a store that keeps ledgers in the namespace. The client must not be cached.
func NewStore(live client.Client, namespace string) *Store {
	return &Store{live: live, namespace: namespace, waiting: map[string][]*job{}}
}

// Settle drops the claims of objects that have arrived, so that deleting one frees its share at once.
func (s *Store) Settle(ctx context.Context, budget Budget) error {
	return s.update(ctx, budget, func(ctx context.Context, ledger quota.Ledger) (quota.Ledger, error) {
		if len(ledger) == 0 {
			return nil, nil
		}
		stored, err := budget.Stored(ctx)
		if err != nil {
			return nil, err
		}
		if open := ledger.Settle(stored, time.Now()); len(open) < len(ledger) {
			return open, nil
		}
		return nil, nil
	})
}
