package pool

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// This file spells an outcome as the claim's status and owners.

// Status returns the claim's new status. Its Ready condition is left as it was.
func (o *Outcome) Status() v1beta2.ResourcePoolClaimStatus {
	status := v1beta2.ResourcePoolClaimStatus{ObservedStatus: *o.Claim.Status.ObservedStatus.DeepCopy(), ReleaseDigest: o.releaseDigest}
	if o.Phase == Detached {
		meta.RemoveStatusCondition(&status.Conditions, v1beta2.ExhaustedCondition)
		meta.RemoveStatusCondition(&status.Conditions, v1beta2.BoundCondition)
		return status
	}
	status.Pool = v1beta2.PoolReference{Name: o.pool.Name, UID: o.pool.UID}

	set := func(name string, value metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: name, Status: value, Reason: reason, Message: message, ObservedGeneration: o.Claim.Generation,
		})
	}
	switch o.Phase {
	case Short:
		set(v1beta2.ExhaustedCondition, metav1.ConditionTrue, v1beta2.PoolExhaustedReason, o.shortage)
	case Queued:
		set(v1beta2.ExhaustedCondition, metav1.ConditionTrue, v1beta2.QueueExhaustedReason, o.shortage)
	default:
		set(v1beta2.ExhaustedCondition, metav1.ConditionFalse, v1beta2.NoExhaustionsReason, "the claim is allocated")
	}
	switch o.Phase {
	case Needed:
		set(v1beta2.BoundCondition, metav1.ConditionTrue, v1beta2.InUseReason, "allocated and in use")
	case Unused:
		set(v1beta2.BoundCondition, metav1.ConditionFalse, v1beta2.UnusedReason, "allocated but unused")
	default:
		set(v1beta2.BoundCondition, metav1.ConditionFalse, v1beta2.FailedReason, "waiting for "+o.shortage)
	}
	return status
}

// Owners returns the claim's new owner references.
func (o *Outcome) Owners() []metav1.OwnerReference {
	owners := slices.DeleteFunc(slices.Clone(o.Claim.OwnerReferences), func(owner metav1.OwnerReference) bool {
		return isPool(owner) && !o.keeps(owner)
	})
	if o.Phase != Detached && !slices.ContainsFunc(owners, isPool) {
		owners = append(owners, referenceTo(o.pool))
	}
	return owners
}

// keeps reports whether a reference to a pool stays. On a detached claim, it is there for the garbage collector.
func (o *Outcome) keeps(owner metav1.OwnerReference) bool {
	switch {
	case o.pool == nil:
		return owner.Name == o.Claim.Spec.Pool
	case owner.UID != o.pool.UID:
		return false
	case o.pool.DeletionTimestamp != nil:
		return o.pool.Spec.Config.DeleteBoundResources && !AsksForRelease(o.Claim)
	}
	return o.Phase != Detached
}
