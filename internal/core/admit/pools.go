package admit

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota/pool"
)

// mutatePool adds the zero defaults, and spells each empty selector {}.
func mutatePool(a *admission, _, submitted *v1beta2.ResourcePool) error {
	if defaults := pool.Defaults(&submitted.Spec); len(defaults) > len(submitted.Spec.Defaults) {
		a.patch("add", "/spec/defaults", defaults)
	}
	for i, selector := range submitted.Spec.Selectors {
		if selector.MatchLabels != nil && len(selector.MatchLabels) == 0 {
			a.patch("remove", fmt.Sprintf("/spec/selectors/%d/matchLabels", i), nil)
		}
	}
	return nil
}

func validatePool(a *admission, old, updated *v1beta2.ResourcePool) error {
	if old != nil && updated != nil {
		a.reject(pool.ValidateUpdate(old, updated)...)
	}
	return nil
}

// mutateClaim fills in the pool, and drops the request to release a claim that is not in use.
func mutateClaim(a *admission, old, claim *v1beta2.ResourcePoolClaim) error {
	if pool.AsksForRelease(claim) && !pool.InUse(old) {
		delete(a.New.Annotations, v1beta2.ReleaseAnnotation)
	}
	switch {
	// Without spec.claim the schema denies the object, and there may be no spec to patch.
	case claim.Spec.Pool != "" || claim.Spec.Claim == nil:
	case pool.InUse(old):
		a.patch("add", "/spec/pool", old.Spec.Pool)
	default:
		if namespace := a.cluster.Namespace(a.Namespace); namespace != nil {
			a.patch("add", "/spec/pool", pool.Choose(a.cluster.ResourcePools(), claim, namespace))
		}
	}
	return nil
}

func validateClaim(a *admission, old, updated *v1beta2.ResourcePoolClaim) error {
	problems := pool.ValidateClaimChange(old, updated)
	a.reject(problems...)
	if len(problems) > 0 || updated != nil || !a.caller.IsGarbageCollector() {
		return nil
	}
	// In a foreground deletion, the collector starts on a pool's claims before the controller has detached them.
	for _, owner := range a.cluster.ResourcePools() {
		if pool.MustOrphan(&owner, old) {
			a.reject(field.Forbidden(field.NewPath("metadata", "ownerReferences"), fmt.Sprintf(
				"the ResourcePool %q does not set spec.config.deleteBoundResources, so the claim outlives it", owner.Name)))
		}
	}
	return nil
}
