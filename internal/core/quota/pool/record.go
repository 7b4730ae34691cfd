package pool

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	quota "k8s.io/apiserver/pkg/quota/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// This file spells a plan as the pool's status and its ResourceQuotas.

const (
	// Kind is the kind of a pool.
	Kind = "ResourcePool"
	// ClaimKind is the kind of a claim.
	ClaimKind = "ResourcePoolClaim"
	// QuotaPrefix and a pool's name make up the name of its ResourceQuotas.
	QuotaPrefix = "capsule-pool-"
)

// Record returns the pool's new status. Its Ready condition is left as it was.
func (p *Plan) Record() v1beta2.ResourcePoolStatus {
	record := v1beta2.ResourcePoolStatus{
		ObservedStatus: *p.pool.Status.ObservedStatus.DeepCopy(),
		Namespaces:     p.Members, NamespaceCount: int32(len(p.Members)),
		Claims:      map[string][]v1beta2.PoolShare{},
		Withheld:    map[string]corev1.ResourceList{},
		Exhaustions: map[corev1.ResourceName]v1beta2.PoolExhaustion{},
	}
	var used, requested corev1.ResourceList
	for _, outcome := range p.Outcomes {
		if claim := outcome.Claim; outcome.Allocated() {
			record.Claims[claim.Namespace] = append(record.Claims[claim.Namespace],
				v1beta2.PoolShare{Name: claim.Name, Namespace: claim.Namespace, UID: claim.UID, Claims: claim.Spec.Claim.DeepCopy()})
			record.ClaimCount++
			used = quota.Add(used, claim.Spec.Claim)
		} else if outcome.Phase == Short {
			requested = quota.Add(requested, quota.Mask(claim.Spec.Claim, outcome.shortOf))
		}
	}
	hard := p.pool.Spec.Quota.Hard
	record.Allocation = v1beta2.PoolAllocation{Hard: hard.DeepCopy(), Used: orZero(used, hard), Available: orZero(excess(hard, used), hard)}
	for _, namespace := range p.Members {
		if withheld := p.book.withheld(namespace); len(withheld) > 0 {
			record.Withheld[namespace] = withheld
		}
	}

	exhausted := metav1.Condition{
		Type: v1beta2.ExhaustedCondition, Status: metav1.ConditionFalse, ObservedGeneration: p.pool.Generation,
		Reason: v1beta2.NoExhaustionsReason, Message: "no claim is short of anything",
	}
	if len(requested) > 0 {
		free := p.book.free()
		for name, amount := range requested {
			record.Exhaustions[name] = v1beta2.PoolExhaustion{Available: free[name], Requesting: amount}
		}
		exhausted.Status, exhausted.Reason = metav1.ConditionTrue, v1beta2.PoolExhaustedReason
		exhausted.Message = compare(requested, namesOf(requested), "available", free)
	}
	meta.SetStatusCondition(&record.Conditions, exhausted)
	return record
}

// Revoked returns the recorded shares that the plan ends or changes.
func (p *Plan) Revoked() (revoked []v1beta2.PoolShare) {
	kept := map[types.UID]corev1.ResourceList{}
	for _, outcome := range p.Outcomes {
		if outcome.Allocated() {
			kept[outcome.Claim.UID] = outcome.Claim.Spec.Claim
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(p.pool.Status.Claims)) {
		for _, share := range p.pool.Status.Claims[namespace] {
			if amounts, found := kept[share.UID]; !found || !quota.Equals(amounts, share.Claims) {
				revoked = append(revoked, share)
			}
		}
	}
	return revoked
}

// Quota returns the ResourceQuota of a member.
func (p *Plan) Quota(namespace string) *corev1.ResourceQuota {
	spec := p.pool.Spec.Quota.DeepCopy()
	// A withheld resource keeps an entry, since Kubernetes measures only what is limited.
	spec.Hard = orZero(quota.Add(quota.RemoveZeros(p.book.allocated[namespace]), p.pool.Spec.Defaults), p.book.withheld(namespace))
	for name, amount := range spec.Hard {
		// As the API server does, or the stored quota would never compare equal.
		amount.RoundUp(resource.Milli)
		spec.Hard[name] = amount
	}
	owner := referenceTo(p.pool)
	owner.Controller = new(true)
	return &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: QuotaPrefix + p.pool.Name,
			Labels:          map[string]string{v1beta2.PoolLabel: p.pool.Name, v1beta2.ManagedByLabel: v1beta2.ManagedByController},
			OwnerReferences: []metav1.OwnerReference{owner},
		},
		Spec: *spec,
	}
}

func referenceTo(pool *v1beta2.ResourcePool) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: v1beta2.GroupVersion.String(), Kind: Kind, Name: pool.Name, UID: pool.UID}
}

func isPool(reference metav1.OwnerReference) bool {
	return reference.Kind == Kind && strings.HasPrefix(reference.APIVersion, v1beta2.GroupVersion.Group+"/")
}
