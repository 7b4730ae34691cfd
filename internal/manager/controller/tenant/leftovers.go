package tenant

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

// This file does the garbage collector's work for what has no owner reference.

// tidyDelay gathers the deletion of many Tenants into one look at the ledgers.
const tidyDelay = time.Second

// clearLeftovers deletes what an absent Tenant generated, but for the namespaces that still wait for it.
func (r *Reconciler) clearLeftovers(ctx context.Context, tenant string) error {
	stored, err := r.inventory(ctx, tenant, nil, desired.Kinds...)
	failures := []error{err}
	for name, generated := range stored {
		namespace := &corev1.Namespace{}
		if err := r.Client.Get(ctx, client.ObjectKey{Name: name}, namespace); err != nil {
			failures = append(failures, client.IgnoreNotFound(err))
			continue
		}
		// The next Tenant of a namespace does its own pruning, in the order that keeps it limited.
		if _, labelled := namespace.Labels[v1beta2.TenantLabel]; labelled {
			continue
		}
		for _, kind := range slices.Backward(desired.Kinds) {
			failures = append(failures, r.prune(ctx, kind, &namespaceState{stored: generated}))
		}
	}
	return errors.Join(append(failures, r.clearRuleQuotas(ctx, tenant))...)
}

func (r *Reconciler) clearRuleQuotas(ctx context.Context, tenant string) error {
	var quotas v1beta2.GlobalResourceQuotaList
	if err := r.Client.List(ctx, &quotas, client.MatchingLabels{v1beta2.TenantObjectLabel: tenant}); err != nil || len(quotas.Items) == 0 {
		return err
	}
	waiting, err := r.labelledFor(ctx, tenant)
	if err != nil || len(waiting) > 0 {
		return err
	}
	var failures []error
	for i := range quotas.Items {
		if stored := &quotas.Items[i]; desired.GeneratedFor(stored) == tenant && tenancy.GeneratorOf(stored).Name == tenant {
			failures = append(failures, r.Remove(ctx, stored))
		}
	}
	return errors.Join(failures...)
}

// setUpLedgers tidies the ledgers at the start and after a Tenant has gone.
func (r *Reconciler) setUpLedgers(mgr manager.Manager) error {
	all := reconciler.Request("ledgers")
	return reconciler.Build(mgr).Named("ledgers").
		WatchesRawSource(reconciler.AtStart(all.Name)).
		Watches(&v1beta2.Tenant{}, handler.Funcs{
			DeleteFunc: func(_ context.Context, _ event.DeleteEvent, q reconciler.Queue) { q.AddAfter(all, tidyDelay) },
		}).
		Complete(r.WhenSynced(func(ctx context.Context, _ client.ObjectKey) error {
			return r.Reservations.Tidy(ctx, func(reference tenancy.Reference) (bool, error) {
				if model.Ask(r.Model, func(m *model.Model) bool { return m.Resolve(reference) != nil }) {
					return true, nil
				}
				stored, err := r.liveTenant(ctx, reference.Name)
				return stored != nil && stored.UID == reference.UID, err
			})
		}))
}

// liveTenant returns nil if there is none of that name, which includes there being no CRD.
func (r *Reconciler) liveTenant(ctx context.Context, name string) (*v1beta2.Tenant, error) {
	if name == "" {
		return nil, nil
	}
	stored := &v1beta2.Tenant{}
	if err := r.Live.Get(ctx, client.ObjectKey{Name: name}, stored); apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the Tenant %s: %w", name, err)
	}
	return stored, nil
}
