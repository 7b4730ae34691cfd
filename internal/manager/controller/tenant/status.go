package tenant

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

const errNewGeneration = reconciler.PendingError("Applying this generation")

// announce prepares the status for a pass. Keys are recorded before they are put on a namespace, so
// that none is forgotten there if the pass is cut short.
func announce(status *v1beta2.TenantStatus, want *declared, spaces []*space) {
	ready := meta.FindStatusCondition(status.Conditions, v1beta2.ReadyCondition)
	// A new and empty Tenant claims nothing yet, and its pass is over at once.
	if (ready == nil && len(spaces) > 0) || (ready != nil && ready.ObservedGeneration != want.Generation) {
		reconciler.SetCondition(&status.Conditions, reconciler.Ready(want.Generation, errNewGeneration))
	}
	for _, s := range spaces {
		if !s.member || !s.needsMetadata() || want.Terminating {
			continue
		}
		recorded := ptr.Deref(s.status.Metadata, v1beta2.Metadata{})
		s.status.Metadata = unlessEmpty(v1beta2.Metadata{
			Labels:      labels.Merge(recorded.Labels, s.managed.Labels),
			Annotations: labels.Merge(recorded.Annotations, s.managed.Annotations),
		})
		if i := slices.IndexFunc(status.Spaces, func(entry v1beta2.SpaceStatus) bool { return entry.Name == s.status.Name }); i >= 0 {
			status.Spaces[i].Metadata = s.status.Metadata
		}
	}
}

// report describes the Tenant after a pass.
func (r *Reconciler) report(status *v1beta2.TenantStatus, want *declared, spaces []*space, outcome error) {
	status.Namespaces, status.Spaces = nil, nil
	for _, s := range spaces {
		if s.member {
			status.Namespaces = append(status.Namespaces, s.namespace.Name)
		}
		// One that has left stays listed while its keys are still to be removed.
		if s.member || s.metadataErr != nil {
			status.Spaces = append(status.Spaces, r.spaceStatus(want, s))
		}
	}
	status.Size = int32(len(status.Namespaces))
	status.Owners, status.Promotions = want.ownerStatus(), want.promotions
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
	reconciler.SetCondition(&status.Conditions, cordoned(want.Generation, want.Spec.Cordoned))
	if !reconciler.IsPending(outcome) {
		status.ObservedGeneration = want.Generation
	}
}

func (r *Reconciler) spaceStatus(want *declared, s *space) v1beta2.SpaceStatus {
	status := s.status
	if s.metadataErr == nil && !s.terminating() && !want.Terminating {
		status.Metadata = unlessEmpty(s.managed)
	}
	ready := reconciler.Ready(0, errors.Join(s.err(), s.rulesErr))
	if s.terminating() {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, v1beta2.TerminatingReason, "the namespace is being deleted"
		reconciler.SetCondition(&status.Conditions, r.Teardown(s.namespace.Name))
	}
	reconciler.SetCondition(&status.Conditions, ready)
	reconciler.SetCondition(&status.Conditions, cordoned(0, s.namespace.Labels[v1beta2.CordonedLabel] == "true"))
	return status
}

func (d *declared) ownerStatus() []v1beta2.Owner {
	var owners []v1beta2.Owner
	for _, owner := range d.owners {
		owners = append(owners, *owner.DeepCopy())
	}
	return owners
}

func cordoned(generation int64, isCordoned bool) metav1.Condition {
	condition := metav1.Condition{
		Type: v1beta2.CordonedCondition, ObservedGeneration: generation,
		Status: metav1.ConditionFalse, Reason: v1beta2.ActiveReason, Message: "not cordoned",
	}
	if isCordoned {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionTrue, v1beta2.CordonedReason, "tenant users can only read"
	}
	return condition
}

func unlessEmpty(metadata v1beta2.Metadata) *v1beta2.Metadata {
	if len(metadata.Labels)+len(metadata.Annotations) == 0 {
		return nil
	}
	return &metadata
}
