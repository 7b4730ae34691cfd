// Package reservation keeps quota ledgers in ConfigMaps, where optimistic locking makes each
// reservation atomic across replicas.
package reservation

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/quota"
)

const (
	claimsKey     = "claims.json"
	maxRetryPause = 20 * time.Millisecond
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
	live      client.Client
	namespace string
	// turns spares the requests of one replica from conflicting with each other.
	turns [256]chan struct{}
}

// NewStore returns a store that keeps ledgers in the namespace. The client must not be cached.
func NewStore(live client.Client, namespace string) *Store {
	store := &Store{live: live, namespace: namespace}
	for i := range store.turns {
		store.turns[i] = make(chan struct{}, 1)
	}
	return store
}

// Reserve claims room for one object, or returns a *quota.ExceededError. A dry run gets the same
// answer and claims nothing. Conflicts are retried until the context ends.
func (s *Store) Reserve(ctx context.Context, budget Budget, key string, usage quota.Usage, dryRun bool) error {
	_, err := s.Claim(ctx, budget, key, usage, dryRun)
	return err
}

// Settle drops the claims of objects that have arrived, so that deleting one frees its share at once.
func (s *Store) Settle(ctx context.Context, budget Budget) error {
	return s.update(ctx, budget, func(ledger quota.Ledger) (quota.Ledger, error) {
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

func ledgerName(budget Budget) (name string, shard byte) {
	digest := sha256.Sum256([]byte(string(budget.Owner.UID) + "/" + budget.Name))
	return fmt.Sprintf("tenure-ledger-%x", digest[:12]), digest[0]
}

// update writes the ledger that change returns, unless that is nil.
func (s *Store) update(ctx context.Context, budget Budget, change func(quota.Ledger) (quota.Ledger, error)) error {
	name, shard := ledgerName(budget)
	turn := s.turns[shard]
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return ctx.Err()
	}

	for {
		err := s.attempt(ctx, name, budget.Owner, change)
		if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			return err
		}
		select {
		case <-time.After(rand.N(maxRetryPause)): //nolint:gosec // Jitter needs no secrecy.
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Store) attempt(ctx context.Context, name string, owner metav1.OwnerReference, change func(quota.Ledger) (quota.Ledger, error)) error {
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name, OwnerReferences: []metav1.OwnerReference{owner}}}
	if err := s.live.Get(ctx, client.ObjectKeyFromObject(object), object); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the ledger: %w", err)
	}
	var ledger quota.Ledger
	if text := object.Data[claimsKey]; text != "" {
		if err := json.Unmarshal([]byte(text), &ledger); err != nil {
			return fmt.Errorf("the ConfigMap %s/%s is damaged and can safely be deleted: %w", s.namespace, name, err)
		}
	}

	ledger, err := change(ledger)
	if err != nil || ledger == nil {
		return err
	}
	encoded, err := json.Marshal(ledger)
	if err != nil {
		return fmt.Errorf("encoding the ledger: %w", err)
	}
	object.Data = map[string]string{claimsKey: string(encoded)}
	if object.ResourceVersion == "" {
		return s.live.Create(ctx, object)
	}
	return s.live.Update(ctx, object)
}
