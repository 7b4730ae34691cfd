package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/quota"
)

// The requests that wait for one ledger share one read and one write of it, so a burst takes a few
// round trips to the API server however large it is.

const (
	claimsKey      = "claims.json"
	maxRetryPause  = 20 * time.Millisecond
	attemptTimeout = 30 * time.Second
)

// change returns the ledger to write, or nil for none. It may be called again after a conflict.
type change func(context.Context, quota.Ledger) (quota.Ledger, error)

type job struct {
	change change
	// abandoned fails once nobody waits for the outcome.
	abandoned func() error
	outcome   error
	done      chan struct{}
}

func ledgerName(budget Budget) string {
	digest := sha256.Sum256([]byte(string(budget.Owner.UID) + "/" + budget.Name))
	return fmt.Sprintf("tenure-ledger-%x", digest[:12])
}

// update applies a change to a ledger, and retries conflicts until the context ends.
func (s *Store) update(ctx context.Context, budget Budget, apply change) error {
	name, j := ledgerName(budget), &job{change: apply, abandoned: ctx.Err, done: make(chan struct{})}
	s.mu.Lock()
	if _, worked := s.waiting[name]; !worked {
		go s.work(context.WithoutCancel(ctx), name, budget.Owner)
	}
	s.waiting[name] = append(s.waiting[name], j)
	s.mu.Unlock()

	select {
	case <-j.done:
		return j.outcome
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) work(ctx context.Context, name string, owner metav1.OwnerReference) {
	for batch := s.take(name, nil); len(batch) > 0; batch = s.take(name, batch) {
		err := s.attempt(ctx, name, owner, batch)
		if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
			time.Sleep(rand.N(maxRetryPause)) //nolint:gosec // Jitter needs no secrecy.
			continue
		}
		for _, j := range batch {
			if err != nil {
				j.outcome = err
			}
			close(j.done)
		}
		batch = nil
	}
}

// take adds the waiting jobs to those that must be retried. Without any, the work on the ledger ends.
func (s *Store) take(name string, retried []*job) []*job {
	s.mu.Lock()
	defer s.mu.Unlock()
	batch := slices.DeleteFunc(append(retried, s.waiting[name]...), func(j *job) bool { return j.abandoned() != nil })
	if s.waiting[name] = nil; len(batch) == 0 {
		delete(s.waiting, name)
	}
	return batch
}

func (s *Store) attempt(ctx context.Context, name string, owner metav1.OwnerReference, batch []*job) error {
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, readingsKey{}, readings{}), attemptTimeout)
	defer cancel()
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

	changed := false
	for _, j := range batch {
		var next quota.Ledger
		if next, j.outcome = j.run(ctx, ledger); j.outcome == nil && next != nil {
			ledger, changed = next, true
		}
	}
	if !changed {
		return nil
	}
	encoded, err := json.Marshal(ledger)
	if err != nil {
		return fmt.Errorf("encoding the ledger: %w", err)
	}
	s.tie(&object.ObjectMeta, owner)
	object.Data = map[string]string{claimsKey: string(encoded)}
	if object.ResourceVersion == "" {
		return s.live.Create(ctx, object)
	}
	return s.live.Update(ctx, object)
}

// run keeps a panic to its own request, as the webhook server would: a custom quota's paths run on any object.
func (j *job) run(ctx context.Context, ledger quota.Ledger) (_ quota.Ledger, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("measuring what is stored: %v", cause)
		}
	}()
	return j.change(ctx, ledger)
}

type (
	readingsKey struct{}
	readings    map[string][]metav1.Object
)

// oncePerBatch shares a reading within one attempt, whose ledger was read before it.
func oncePerBatch(ctx context.Context, key string, read func() ([]metav1.Object, error)) ([]metav1.Object, error) {
	known, batched := ctx.Value(readingsKey{}).(readings)
	if objects, found := known[key]; found {
		return objects, nil
	}
	objects, err := read()
	if err == nil && batched {
		known[key] = objects
	}
	return objects, err
}
