// Package ledger keeps the reservations of each budget in a ConfigMap, where optimistic locking makes them atomic
// across replicas.
package ledger

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
)

// Store reads and writes ledgers.
type Store struct {
	live     client.Client
	settings model.ManagerSettings

	mu sync.Mutex
	// waiting has an entry for each ledger that a goroutine is working on.
	waiting map[string][]*job
}

// NewStore returns a store that keeps ledgers in the manager's namespace. The client must not be cached.
func NewStore(live client.Client, settings model.ManagerSettings) *Store {
	return &Store{live: live, settings: settings, waiting: map[string][]*job{}}
}

// objectOf returns the empty ConfigMap of a budget's ledger, which goes when its owner does. namespace matters only
// for a namespaced declaration: nothing can own an object in another namespace, so that namespace owns the ledger.
func (s *Store) objectOf(b *budget.Budget, namespace *metav1.ObjectMeta) *corev1.ConfigMap {
	owner := b.Owner
	if b.Ref.Namespace != "" {
		owner = metav1.OwnerReference{APIVersion: "v1", Kind: "Namespace", Name: namespace.Name, UID: namespace.UID}
	}
	digest := sha256.Sum256([]byte(string(owner.UID) + "/" + b.Ledger))
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace: s.settings.Namespace, Name: fmt.Sprintf("tenure-ledger-%x", digest[:12]), OwnerReferences: []metav1.OwnerReference{owner},
	}}
}

// Settle drops the reservations of objects that have been stored, so that deleting one frees its share at once.
func (s *Store) Settle(ctx context.Context, b *budget.Budget, namespace *metav1.ObjectMeta, targets []budget.Target) error {
	return s.update(ctx, s.objectOf(b, namespace), func(ledger quota.Ledger, read reader) (quota.Ledger, error) {
		if len(ledger) == 0 {
			return nil, nil
		}
		tally, err := read.tally(ctx, b, targets)
		if open := ledger.Settle(tally.Stored, time.Now()); err == nil && len(open) < len(ledger) {
			return open, nil
		}
		return nil, err
	})
}

// Release drops the reservation of an object that is gone. It may have come and gone between two looks at what is stored.
func (s *Store) Release(ctx context.Context, b *budget.Budget, namespace *metav1.ObjectMeta, gone types.UID) error {
	return s.update(ctx, s.objectOf(b, namespace), func(ledger quota.Ledger, _ reader) (quota.Ledger, error) {
		before := len(ledger)
		maps.DeleteFunc(ledger, func(_ string, entry quota.Entry) bool { return entry.UID == gone })
		if len(ledger) == before {
			return nil, nil
		}
		return ledger, nil
	})
}

// Used returns what is stored and reserved together, under a cluster-scoped declaration.
func (s *Store) Used(ctx context.Context, b *budget.Budget, targets []budget.Target) (corev1.ResourceList, error) {
	var used corev1.ResourceList
	err := s.update(ctx, s.objectOf(b, nil), func(ledger quota.Ledger, read reader) (quota.Ledger, error) {
		tally, err := read.tally(ctx, b, targets)
		used = ledger.Settle(tally.Stored, time.Now()).Used(tally.Stored)
		return nil, err
	})
	if err != nil {
		return nil, err
	}
	return used, nil
}

// Forget deletes the ledger of a budget that has gone before the ledger's owner.
func (s *Store) Forget(ctx context.Context, b *budget.Budget, namespace *metav1.ObjectMeta) error {
	return client.IgnoreNotFound(s.live.Delete(ctx, s.objectOf(b, namespace)))
}
