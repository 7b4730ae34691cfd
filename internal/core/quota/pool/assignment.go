package pool

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	quota "k8s.io/apiserver/pkg/quota/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

var (
	errNoPool   = errors.New("spec.pool is empty, and no pool offered these resources to the namespace when the claim was written")
	errReleased = errors.New("released; it is assigned again when its spec, or the pool's members or capacity, change")
)

// whyUnassignable says why a claim cannot be assigned to the pool, which may be nil.
func whyUnassignable(pool *v1beta2.ResourcePool, members []string, claim *v1beta2.ResourcePoolClaim) error {
	switch {
	case pool == nil && claim.Spec.Pool == "":
		return errNoPool
	case pool == nil:
		return fmt.Errorf("the ResourcePool %q does not exist", claim.Spec.Pool)
	case pool.DeletionTimestamp != nil:
		return fmt.Errorf("the ResourcePool %q is being deleted", pool.Name)
	case claim.DeletionTimestamp != nil:
		return errors.New("the claim is being deleted")
	}
	if _, member := slices.BinarySearch(members, claim.Namespace); !member {
		return fmt.Errorf("the namespace %q is not a member of the ResourcePool %q", claim.Namespace, pool.Name)
	}
	if problems := CheckClaim(claim).Problems; len(problems) > 0 {
		return problems.ToAggregate()
	}
	offered := namesOf(pool.Spec.Quota.Hard)
	if missing := quota.Difference(namesOf(claim.Spec.Claim), offered); len(missing) > 0 {
		return fmt.Errorf("the ResourcePool %q does not offer %v, only %v", pool.Name, missing, offered)
	}
	return nil
}

// ShareIsCurrent reports whether a recorded share is still what the claim asks for, and may have.
func ShareIsCurrent(
	pool *v1beta2.ResourcePool, share v1beta2.PoolShare, claim *v1beta2.ResourcePoolClaim, namespace *corev1.Namespace,
) bool {
	return claim.UID == share.UID && claim.Spec.Pool == pool.Name && quota.Equals(claim.Spec.Claim, share.Claims) &&
		!AsksForRelease(claim) && whyUnassignable(pool, Members(pool, *namespace), claim) == nil
}

// releaseDigest covers everything whose change gives a released claim a new occasion to be assigned.
func releaseDigest(pool *v1beta2.ResourcePool, members []string, claim *v1beta2.ResourcePoolClaim) string {
	covered := fmt.Appendln(nil, claim.Generation, pool.UID, members)
	for _, name := range namesOf(pool.Spec.Quota.Hard) {
		covered = fmt.Appendln(covered, name, text(pool.Spec.Quota.Hard[name]))
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(covered))
}

// Members returns the sorted names of the pool's members among the namespaces. A pool that is being deleted has none.
func Members(pool *v1beta2.ResourcePool, namespaces ...corev1.Namespace) (members []string) {
	if pool.DeletionTimestamp != nil {
		return nil
	}
	selectors := Selectors(pool)
	for i := range namespaces {
		namespace := &namespaces[i]
		matches := func(selector labels.Selector) bool { return selector.Matches(labels.Set(namespace.Labels)) }
		if namespace.DeletionTimestamp == nil && slices.ContainsFunc(selectors, matches) {
			members = append(members, namespace.Name)
		}
	}
	slices.Sort(members)
	return members
}

// Selectors returns those of a pool's selectors that can match a namespace.
func Selectors(pool *v1beta2.ResourcePool) (selectors []labels.Selector) {
	for _, declared := range pool.Spec.Selectors {
		// Check reports an invalid one, and Allocate then makes no plan.
		if selector, err := metav1.LabelSelectorAsSelector(&declared); err == nil && !isEmpty(declared) {
			selectors = append(selectors, selector)
		}
	}
	return selectors
}

func isEmpty(selector metav1.LabelSelector) bool {
	return len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
}
