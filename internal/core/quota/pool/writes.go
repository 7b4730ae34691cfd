package pool

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	quota "k8s.io/apiserver/pkg/quota/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// This file decides on writes to pools and claims.

// Defaults returns the defaults that a pool is stored with.
func Defaults(spec *v1beta2.ResourcePoolSpec) corev1.ResourceList {
	if spec.Config.DefaultsZero {
		return orZero(spec.Defaults, spec.Quota.Hard)
	}
	return spec.Defaults
}

// ValidateUpdate denies the removal of capacity that is allocated. The record is part of the pool, so the
// API server never stores an update that was validated against an older one.
func ValidateUpdate(old, updated *v1beta2.ResourcePool) (problems field.ErrorList) {
	allocated := quota.RemoveZeros(old.Status.Allocation.Used)
	for _, name := range namesOf(allocated) {
		before, wasOffered := old.Spec.Quota.Hard[name]
		after, offered := updated.Spec.Quota.Hard[name]
		switch path := hardPath.Key(string(name)); {
		case wasOffered && !offered:
			problems = append(problems, field.Forbidden(path, fmt.Sprintf("cannot be removed while claims hold %s", text(allocated[name]))))
		case after.Cmp(before) < 0 && after.Cmp(allocated[name]) < 0:
			problems = append(problems,
				field.Invalid(path, text(after), fmt.Sprintf("must be at least the %s that claims hold", text(allocated[name]))))
		}
	}
	return problems
}

// ValidateClaimChange protects a claim that is in use. updated is nil for a deletion.
func ValidateClaimChange(old, updated *v1beta2.ResourcePoolClaim) (problems field.ErrorList) {
	if !InUse(old) {
		return nil
	}
	why := fmt.Sprintf(`while the claim is in use; end the workloads that need it, or release it with the annotation %s: "true"`,
		v1beta2.ReleaseAnnotation)
	if updated == nil {
		return field.ErrorList{field.Forbidden(claimPath, "cannot be deleted "+why)}
	}
	if updated.Spec.Pool != old.Spec.Pool {
		problems = append(problems, field.Forbidden(poolPath, "cannot change "+why))
	}
	if !quota.Equals(updated.Spec.Claim, old.Spec.Claim) {
		problems = append(problems, field.Forbidden(claimPath, "cannot change "+why))
	}
	return problems
}

// InUse reports whether workloads need the claim, which may be nil.
func InUse(claim *v1beta2.ResourcePoolClaim) bool {
	return claim != nil && meta.IsStatusConditionTrue(claim.Status.Conditions, v1beta2.BoundCondition)
}

// AsksForRelease reports whether the claim carries the release annotation.
func AsksForRelease(claim *v1beta2.ResourcePoolClaim) bool {
	return strings.EqualFold(claim.Annotations[v1beta2.ReleaseAnnotation], "true")
}

// MustOrphan reports whether the claim still references the pool, but must outlive it.
func MustOrphan(pool *v1beta2.ResourcePool, claim *v1beta2.ResourcePoolClaim) bool {
	return !pool.Spec.Config.DeleteBoundResources &&
		slices.ContainsFunc(claim.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == pool.UID })
}

// Choose returns the pool for a claim that names none: the lowest name among those that could assign it,
// preferring one with room. It returns "" if there is none.
func Choose(pools []v1beta2.ResourcePool, claim *v1beta2.ResourcePoolClaim, namespace *corev1.Namespace) string {
	var roomy, candidates []string
	for i := range pools {
		pool := &pools[i]
		if len(Check(pool).Problems) > 0 || whyUnassignable(pool, Members(pool, *namespace), claim) != nil {
			continue
		}
		candidates = append(candidates, pool.Name)
		if len(shortOf(claim.Spec.Claim, recordedBook(pool, claim.UID).freeFor(claim.Namespace))) == 0 {
			roomy = append(roomy, pool.Name)
		}
	}
	for _, names := range [][]string{roomy, candidates} {
		if len(names) > 0 {
			return slices.Min(names)
		}
	}
	return ""
}
