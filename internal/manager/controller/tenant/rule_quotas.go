package tenant

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

const errRuleQuotasBehind = reconciler.PendingError("Waiting for the GlobalResourceQuotas of the rules to come into force")

// watchRuleQuotas goes by name, so that a Tenant also hears when a foreign object frees one.
func watchRuleQuotas(tenants *builder.Builder) {
	tenants.Watches(&v1beta2.GlobalResourceQuota{},
		reconciler.Enqueue(func(_ context.Context, object client.Object) []string {
			return desired.PossibleGenerators(object.GetName())
		}),
		reconciler.Updates(func(old, updated *v1beta2.GlobalResourceQuota) bool {
			return old.Generation != updated.Generation || !maps.Equal(old.Labels, updated.Labels) ||
				!equality.Semantic.DeepEqual(old.OwnerReferences, updated.OwnerReferences)
		}))
}

// syncRuleQuotas keeps a GlobalResourceQuota for each quota in the Tenant's rules, and no other.
func (r *Reconciler) syncRuleQuotas(ctx context.Context, object *v1beta2.Tenant, want *declared) error {
	var wanted []desired.RuleQuota
	if object.DeletionTimestamp == nil || want.Retains {
		wanted = desired.RuleQuotas(want.Object())
	}
	var failures []error
	for _, item := range wanted {
		if err := r.ensureRuleQuota(ctx, want, item.GlobalResourceQuota); err != nil {
			failures = append(failures, fmt.Errorf("%s: writing the GlobalResourceQuota %s: %w", item.Path, item.Name, err))
		}
	}
	var labelled v1beta2.GlobalResourceQuotaList
	failures = append(failures, r.Client.List(ctx, &labelled, client.MatchingLabels{v1beta2.TenantObjectLabel: object.Name}))
	for i := range labelled.Items {
		stored := &labelled.Items[i]
		isWanted := slices.ContainsFunc(wanted, func(item desired.RuleQuota) bool { return item.Name == stored.Name })
		if desired.GeneratedFor(stored) == object.Name && !isWanted {
			failures = append(failures, client.IgnoreNotFound(r.Client.Delete(ctx, stored, client.Preconditions{UID: &stored.UID})))
		}
	}
	return errors.Join(failures...)
}

func (r *Reconciler) ensureRuleQuota(ctx context.Context, want *declared, wanted *v1beta2.GlobalResourceQuota) error {
	want.SetOwner(&wanted.ObjectMeta)
	stored := &v1beta2.GlobalResourceQuota{}
	if err := r.Client.Get(ctx, client.ObjectKeyFromObject(wanted), stored); apierrors.IsNotFound(err) {
		return r.Client.Create(ctx, wanted)
	} else if err != nil {
		return err
	}
	if desired.GeneratedFor(stored) != desired.GeneratedFor(wanted) && tenancy.GeneratorOf(stored) != tenancy.GeneratorOf(wanted) {
		return errors.New("one of that name exists and is not this Tenant's; delete it or rename the quota")
	}
	return reconciler.Patch(ctx, r.Client, stored, func() {
		stored.Spec = wanted.Spec
		desired.MergeMetadata(stored, wanted)
	})
}

// budgetsInForce returns a PendingError while a write could still pass one of the Tenant's shared limits.
func (r *Reconciler) budgetsInForce(ctx context.Context, want *declared) error {
	if want.Terminating {
		return nil
	}
	for _, item := range desired.RuleQuotas(want.Object()) {
		var stored v1beta2.GlobalResourceQuota
		if r.Client.Get(ctx, client.ObjectKey{Name: item.Name}, &stored) != nil || stored.Status.ObservedGeneration != stored.Generation {
			return errRuleQuotasBehind
		}
		ready := meta.FindStatusCondition(stored.Status.Conditions, v1beta2.ReadyCondition)
		if ready != nil && ready.Reason == v1beta2.FailedReason {
			return fmt.Errorf("%s: the GlobalResourceQuota %s has failed: %s", item.Path, item.Name, ready.Message)
		}
	}
	return r.Routed(ctx, budget.OfTenant(want.Tenant))
}
