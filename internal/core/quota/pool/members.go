package pool

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Members returns the sorted names of the pool's members among the namespaces. A pool that is being deleted has none.
func Members(pool *v1beta2.ResourcePool, namespaces ...corev1.Namespace) (members []string) {
	if pool.DeletionTimestamp != nil {
		return nil
	}
	var selectors []labels.Selector
	for _, declared := range pool.Spec.Selectors {
		// Check reports an invalid one, and Allocate then makes no plan.
		if selector, err := metav1.LabelSelectorAsSelector(&declared); err == nil && !isEmpty(declared) {
			selectors = append(selectors, selector)
		}
	}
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

func isEmpty(selector metav1.LabelSelector) bool {
	return len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
}
