package policy

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// KeepCreated lets the manifest of an object be applied again. Some fields are completed on create and can never change, so the
// manifest's own values would be refused. Each field that would be completed to what is stored gets the stored value.
func (cs Checks) KeepCreated(r *Request) {
	if r.Old == nil || r.Subresource != "" {
		return
	}
	asCreated := func(copied metav1.Object) {
		creation := *r
		creation.Old, creation.New = nil, copied
		slices.DeleteFunc(slices.Clone(cs), func(check Check) bool { return !check.CreateOnly }).Mutate(&creation)
	}
	switch submitted := r.New.(type) {
	case *corev1.Pod:
		if stored := r.Old.(*corev1.Pod); !equality.Semantic.DeepEqual(stored.Spec, submitted.Spec) {
			created := submitted.DeepCopy()
			asCreated(created)
			keepPod(&submitted.Spec, &stored.Spec, &created.Spec)
		}
	case *corev1.PersistentVolumeClaim:
		stored, created := &r.Old.(*corev1.PersistentVolumeClaim).Spec, submitted.DeepCopy()
		asCreated(created)
		keep(&submitted.Spec.StorageClassName, stored.StorageClassName, created.Spec.StorageClassName)
		// A claim outlasts its Tenant's default class, and its namespace may have moved.
		keep(&submitted.Spec.StorageClassName, stored.StorageClassName, cmp.Or(submitted.Spec.StorageClassName, stored.StorageClassName))
		if equality.Semantic.DeepEqual(WithoutTenantTerms(submitted.Spec.Selector), WithoutTenantTerms(stored.Selector)) {
			submitted.Spec.Selector = stored.Selector
		}
	}
}

func keepPod(submitted, stored, created *corev1.PodSpec) {
	keep(&submitted.NodeSelector, stored.NodeSelector, created.NodeSelector)
	keep(&submitted.PriorityClassName, stored.PriorityClassName, created.PriorityClassName)
	keep(&submitted.Priority, stored.Priority, created.Priority)
	keep(&submitted.PreemptionPolicy, stored.PreemptionPolicy, created.PreemptionPolicy)
	keep(&submitted.RuntimeClassName, stored.RuntimeClassName, created.RuntimeClassName)
	keep(&submitted.Resources, stored.Resources, created.Resources)
	containers := func(submitted, stored, created []corev1.Container) {
		for i := range min(len(submitted), len(stored)) {
			keep(&submitted[i].Resources, stored[i].Resources, created[i].Resources)
		}
	}
	containers(submitted.Containers, stored.Containers, created.Containers)
	containers(submitted.InitContainers, stored.InitContainers, created.InitContainers)
}

func keep[T any](submitted *T, stored, created T) {
	if equality.Semantic.DeepEqual(stored, created) {
		*submitted = stored
	}
}

// WithoutTenantTerms returns a copy of a claim's selector, which may be nil, without what it says of the tenant label.
func WithoutTenantTerms(selector *metav1.LabelSelector) (rest metav1.LabelSelector) {
	if selector == nil {
		return rest
	}
	rest.MatchLabels = maps.Clone(selector.MatchLabels)
	delete(rest.MatchLabels, v1beta2.TenantLabel)
	rest.MatchExpressions = slices.DeleteFunc(slices.Clone(selector.MatchExpressions), func(term metav1.LabelSelectorRequirement) bool {
		return term.Key == v1beta2.TenantLabel
	})
	return rest
}
