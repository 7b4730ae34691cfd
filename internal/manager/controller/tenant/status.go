package tenant

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

const (
	errNewGeneration = reconciler.PendingError("Applying this generation")
	cordonEffect     = "tenant users can only read"
)

// announce takes Ready back while a new generation is being applied.
func announce(status *v1beta2.TenantStatus, want *declared, namespaces []*namespaceState) {
	ready := meta.FindStatusCondition(status.Conditions, v1beta2.ReadyCondition)
	// A new and empty Tenant claims nothing yet, and its reconcile is over at once.
	if (ready == nil && len(namespaces) > 0) || (ready != nil && ready.ObservedGeneration != want.Generation) {
		reconciler.SetCondition(&status.Conditions, reconciler.Ready(want.Generation, errNewGeneration))
	}
}

// report describes the Tenant after a reconcile.
func (r *Reconciler) report(status *v1beta2.TenantStatus, want *declared, namespaces []*namespaceState, outcome error) {
	status.Namespaces, status.Spaces = nil, nil
	var members []*metav1.ObjectMeta
	for _, ns := range namespaces {
		if ns.member {
			members = append(members, &ns.namespace.ObjectMeta)
			status.Namespaces = append(status.Namespaces, ns.namespace.Name)
			status.Spaces = append(status.Spaces, r.namespaceStatus(want, ns))
		}
	}
	status.Size = int32(len(status.Namespaces))
	status.Owners, status.Promotions, status.Expirations = want.ownerStatus(), want.promotions, want.expirations
	r.Classes.Report(&status.Classes, want.Tenant)

	switch {
	case want.Terminating:
		status.State = v1beta2.TenantStateTerminating
	case want.Spec.Cordoned:
		status.State = v1beta2.TenantStateCordoned
	default:
		status.State = v1beta2.TenantStateActive
	}
	reconciler.SetCondition(&status.Conditions, reconciler.Ready(want.Generation, outcome))
	reconciler.SetCondition(&status.Conditions, reconciler.Cordoned(want.Generation, want.Spec.Cordoned, cordonEffect))
	reconciler.SetCondition(&status.Conditions, tenancy.IsolatedCondition(want.Tenant, members))
	if want.ownersAreUsers == nil {
		meta.RemoveStatusCondition(&status.Conditions, v1beta2.OwnersAreUsersCondition)
	} else {
		reconciler.SetCondition(&status.Conditions, *want.ownersAreUsers)
	}
	if len(want.withheld) == 0 {
		meta.RemoveStatusCondition(&status.Conditions, v1beta2.InheritedCondition)
	} else {
		reconciler.SetCondition(&status.Conditions, metav1.Condition{
			Type: v1beta2.InheritedCondition, ObservedGeneration: want.Generation,
			Status: metav1.ConditionFalse, Reason: v1beta2.NoOwnerInCommonReason, Message: tenancy.WhyWithheld(want.withheld),
		})
	}
	if !reconciler.IsPending(outcome) {
		status.ObservedGeneration = want.Generation
	}
}

func (r *Reconciler) namespaceStatus(want *declared, ns *namespaceState) v1beta2.SpaceStatus {
	status := ns.status
	if ns.metadataErr == nil && !ns.terminating() && !want.Terminating {
		status.Metadata = unlessEmpty(ns.managed)
	}
	ready := reconciler.Ready(0, ns.err())
	if ns.terminating() {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, v1beta2.TerminatingReason, "the namespace is being deleted"
		reconciler.SetCondition(&status.Conditions, r.Teardown(ns.namespace.Name))
	}
	reconciler.SetCondition(&status.Conditions, ready)
	reconciler.SetCondition(&status.Conditions, reconciler.Cordoned(0, ns.namespace.Labels[v1beta2.CordonedLabel] == "true", cordonEffect))
	return status
}

func (d *declared) ownerStatus() []v1beta2.Owner {
	var owners []v1beta2.Owner
	for _, owner := range d.owners {
		owners = append(owners, *owner.DeepCopy())
	}
	return owners
}

func unlessEmpty(metadata v1beta2.Metadata) *v1beta2.Metadata {
	if len(metadata.Labels)+len(metadata.Annotations) == 0 {
		return nil
	}
	return &metadata
}
