package pool

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota/pool"
	"github.com/tenure-project/tenure/internal/kube/events"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/manager/controller"
)

// syncClaims tells each claim its outcome, once the quota of its namespace is written or has truly failed.
func (r *Reconciler) syncClaims(ctx context.Context, plan *pool.Plan, quotaFailures controller.Failures) error {
	failed := controller.Failures{}
	for _, outcome := range plan.Outcomes {
		claim := outcome.Claim
		if quotaFailure := quotaFailures[claim.Namespace]; !reconciler.LostRace(quotaFailure) {
			failed.Add(claim.Namespace, "updating the claim "+claim.Name, client.IgnoreNotFound(r.syncClaim(ctx, outcome, quotaFailure)))
		}
	}
	return failed.Err()
}

func (r *Reconciler) syncClaim(ctx context.Context, outcome *pool.Outcome, quotaFailure error) error {
	claim := outcome.Claim.DeepCopy()
	if err := reconciler.Patch(ctx, r.Client, claim, func() { claim.OwnerReferences = outcome.Owners() }); err != nil {
		return err
	}
	if err := reconciler.PatchStatus(ctx, r.Client, claim, func() {
		claim.Status = outcome.Status()
		reconciler.Report(&claim.Status.ObservedStatus, claim.Generation, cmp.Or(outcome.DetachReason, quotaFailure))
	}); err != nil {
		return err
	}
	r.announce(outcome, claim)
	if !pool.AsksForRelease(claim) {
		return nil
	}
	// The request goes last, so that it is repeated if the manager stops before the release is saved.
	return reconciler.Patch(ctx, r.Client, claim, func() { delete(claim.Annotations, v1beta2.ReleaseAnnotation) })
}

// announce records the events for a change of status.
func (r *Reconciler) announce(outcome *pool.Outcome, saved *v1beta2.ResourcePoolClaim) {
	record := func(kind, reason, note string) {
		r.Events.Record(events.Event{Type: kind, Action: "Allocation", Reason: reason, Note: note, Regarding: corev1.ObjectReference{
			APIVersion: v1beta2.GroupVersion.String(), Kind: pool.ClaimKind, Namespace: saved.Namespace, Name: saved.Name, UID: saved.UID,
		}})
	}
	before := &outcome.Claim.Status
	if left := before.Pool; left.Name != "" && left != saved.Status.Pool {
		record(corev1.EventTypeNormal, "Disassociated", fmt.Sprintf("The claim was detached from the ResourcePool %s", left.Name))
	}
	was := meta.FindStatusCondition(before.Conditions, v1beta2.ExhaustedCondition)
	switch is := meta.FindStatusCondition(saved.Status.Conditions, v1beta2.ExhaustedCondition); {
	case is == nil || was != nil && was.Reason == is.Reason:
	case is.Status == metav1.ConditionTrue:
		record(corev1.EventTypeWarning, is.Reason, is.Message)
	default:
		record(corev1.EventTypeNormal, is.Reason, is.Message)
	}
}
