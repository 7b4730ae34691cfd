package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/quota"
)

// The requests that wait for one ledger share one read and one write of it, so a burst takes a few
// round trips to the API server however large it is.

const (
	entriesKey     = "claims.json"
	maxRetryPause  = 20 * time.Millisecond
	attemptTimeout = 30 * time.Second
)

// change returns the ledger to write, or nil for none. It may be called again after a conflict.
type change func(quota.Ledger, reader) (quota.Ledger, error)

type job struct {
	change change
	// abandoned is closed once nobody waits for the outcome.
	abandoned <-chan struct{}
	outcome   error
	done      chan struct{}
}

// update applies a change to a ledger, and retries conflicts until the context ends.
func (s *Store) update(ctx context.Context, empty *corev1.ConfigMap, apply change) error {
	name, j := empty.Name, &job{change: apply, abandoned: ctx.Done(), done: make(chan struct{})}
	s.mu.Lock()
	if _, worked := s.waiting[name]; !worked {
		go s.work(context.WithoutCancel(ctx), empty)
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

func (s *Store) work(ctx context.Context, empty *corev1.ConfigMap) {
	for batch := s.take(empty.Name, nil); len(batch) > 0; batch = s.take(empty.Name, batch) {
		err := s.attempt(ctx, empty, slices.Clone(batch))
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
	batch := slices.DeleteFunc(append(retried, s.waiting[name]...), (*job).isAbandoned)
	s.waiting[name] = nil
	if len(batch) == 0 {
		delete(s.waiting, name)
	}
	return batch
}

func (j *job) isAbandoned() bool {
	select {
	case <-j.abandoned:
		return true
	default:
		return false
	}
}

// attempt ends early if all of its jobs are abandoned.
func (s *Store) attempt(ctx context.Context, empty *corev1.ConfigMap, batch []*job) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	go func() {
		defer cancel()
		for _, j := range batch {
			select {
			case <-j.abandoned:
			case <-ctx.Done():
				return
			}
		}
	}()
	object := empty.DeepCopy()
	if err := s.live.Get(ctx, client.ObjectKeyFromObject(object), object); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the ledger: %w", err)
	}
	var ledger quota.Ledger
	if text := object.Data[entriesKey]; text != "" {
		if err := json.Unmarshal([]byte(text), &ledger); err != nil {
			return fmt.Errorf("the ConfigMap %s/%s is damaged and can safely be deleted: %w", object.Namespace, object.Name, err)
		}
	}

	changed, read := false, s.newReader(ctx)
	for _, j := range batch {
		var next quota.Ledger
		next, j.outcome = j.run(ledger, read)
		if j.outcome == nil && next != nil {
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
	s.setOwner(&object.ObjectMeta, empty.OwnerReferences[0])
	object.Data = map[string]string{entriesKey: string(encoded)}
	if object.ResourceVersion == "" {
		return s.live.Create(ctx, object)
	}
	return s.live.Update(ctx, object)
}

// run keeps a panic to its own request, as the webhook server would: a custom quota's paths run on any object.
func (j *job) run(ledger quota.Ledger, read reader) (_ quota.Ledger, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("measuring what is stored: %v", cause)
		}
	}()
	return j.change(ledger, read)
}
