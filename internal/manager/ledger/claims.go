package ledger

import (
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/quota"
)

// Undo takes a claim back, for a write that is refused after all.
type Undo func(context.Context) error

// Claim takes room for one object, or returns a *quota.ExceededError. A dry run gets the same answer,
// claims nothing and has no Undo. Conflicts are retried until the context ends.
func (s *Store) Claim(ctx context.Context, budget Budget, key string, usage quota.Usage, dryRun bool) (Undo, error) {
	var replaced, made quota.Claim
	err := s.update(ctx, budget, func(ctx context.Context, ledger quota.Ledger) (quota.Ledger, error) {
		stored, err := budget.Stored(ctx)
		if err != nil {
			return nil, err
		}
		replaced = ledger[key]
		if ledger, err = ledger.Reserve(key, usage, budget.Limits, stored, time.Now()); dryRun {
			return nil, err
		}
		made = ledger[key]
		return ledger, err
	})
	if err != nil || dryRun {
		return nil, err
	}
	return func(ctx context.Context) error {
		return s.update(ctx, budget, func(_ context.Context, ledger quota.Ledger) (quota.Ledger, error) {
			// A later write of the same key has taken the claim over.
			if !ledger[key].Expires.Equal(made.Expires) {
				return nil, nil
			}
			if ledger[key] = replaced; replaced.Expires.IsZero() {
				delete(ledger, key)
			}
			return ledger, nil
		})
	}, nil
}

// Release drops the claim of an object that is gone. It may have come and gone between two looks at what is stored.
func (s *Store) Release(ctx context.Context, budget Budget, gone types.UID) error {
	return s.update(ctx, budget, func(_ context.Context, ledger quota.Ledger) (quota.Ledger, error) {
		before := len(ledger)
		if maps.DeleteFunc(ledger, func(_ string, claim quota.Claim) bool { return claim.UID == gone }); len(ledger) == before {
			return nil, nil
		}
		return ledger, nil
	})
}

// Used returns what is stored and claimed together.
func (s *Store) Used(ctx context.Context, budget Budget) (corev1.ResourceList, error) {
	var used corev1.ResourceList
	err := s.update(ctx, budget, func(ctx context.Context, ledger quota.Ledger) (quota.Ledger, error) {
		stored, err := budget.Stored(ctx)
		used = ledger.Settle(stored, time.Now()).Used(stored)
		return nil, err
	})
	if err != nil {
		return nil, err
	}
	return used, nil
}

// Forget deletes the ledger of a budget that has gone before the ledger's owner.
func (s *Store) Forget(ctx context.Context, budget Budget) error {
	return client.IgnoreNotFound(s.live.Delete(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: ledgerName(budget)}}))
}
