package native

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podresource "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"
)

// InScope reports whether an object meets all of a quota's scopes.
func InScope(spec *corev1.ResourceQuotaSpec, object metav1.Object) bool {
	var terms []corev1.ScopedResourceSelectorRequirement
	for _, scope := range spec.Scopes {
		terms = append(terms, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	if spec.ScopeSelector != nil {
		terms = append(terms, spec.ScopeSelector.MatchExpressions...)
	}
	return !slices.ContainsFunc(terms, func(term corev1.ScopedResourceSelectorRequirement) bool { return !meets(term, object) })
}

func meets(term corev1.ScopedResourceSelectorRequirement, object metav1.Object) bool {
	switch object := object.(type) {
	case *corev1.Pod:
		return podMeets(term, object)
	case *corev1.PersistentVolumeClaim:
		return term.ScopeName == corev1.ResourceQuotaScopeVolumeAttributesClass &&
			slices.ContainsFunc(attributeClasses(object), func(class string) bool { return selects(term, class) })
	}
	return false
}

func podMeets(term corev1.ScopedResourceSelectorRequirement, pod *corev1.Pod) bool {
	switch term.ScopeName {
	case corev1.ResourceQuotaScopeTerminating:
		return pod.Spec.ActiveDeadlineSeconds != nil
	case corev1.ResourceQuotaScopeNotTerminating:
		return pod.Spec.ActiveDeadlineSeconds == nil
	case corev1.ResourceQuotaScopeBestEffort:
		return bestEffort(pod)
	case corev1.ResourceQuotaScopeNotBestEffort:
		return !bestEffort(pod)
	case corev1.ResourceQuotaScopePriorityClass:
		return selects(term, pod.Spec.PriorityClassName)
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return slices.ContainsFunc(affinityTerms(pod), func(term corev1.PodAffinityTerm) bool {
			return len(term.Namespaces) > 0 || term.NamespaceSelector != nil
		})
	}
	return false
}

// selects tests the name of a class, which is empty for none.
func selects(term corev1.ScopedResourceSelectorRequirement, class string) bool {
	switch listed := class != "" && slices.Contains(term.Values, class); term.Operator {
	case corev1.ScopeSelectorOpIn:
		return listed
	case corev1.ScopeSelectorOpNotIn:
		return !listed
	case corev1.ScopeSelectorOpExists:
		return class != ""
	default:
		return class == ""
	}
}

// attributeClasses returns the classes that a claim has or is moving to, or else one empty name.
func attributeClasses(claim *corev1.PersistentVolumeClaim) []string {
	classes := slices.DeleteFunc([]string{
		ptr.Deref(claim.Spec.VolumeAttributesClassName, ""),
		ptr.Deref(claim.Status.CurrentVolumeAttributesClassName, ""),
		ptr.Deref(claim.Status.ModifyVolumeStatus, corev1.ModifyVolumeStatus{}).TargetVolumeAttributesClassName,
	}, func(class string) bool { return class == "" })
	if len(classes) == 0 {
		return []string{""}
	}
	return classes
}

func bestEffort(pod *corev1.Pod) bool {
	options := podresource.PodResourcesOptions{ExcludeOverhead: true}
	for _, amounts := range []corev1.ResourceList{podresource.PodRequests(pod, options), podresource.PodLimits(pod, options)} {
		if !amounts.Cpu().IsZero() || !amounts.Memory().IsZero() {
			return false
		}
	}
	return true
}

func affinityTerms(pod *corev1.Pod) []corev1.PodAffinityTerm {
	affinity := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{})
	near, apart := ptr.Deref(affinity.PodAffinity, corev1.PodAffinity{}), ptr.Deref(affinity.PodAntiAffinity, corev1.PodAntiAffinity{})
	terms := slices.Concat(near.RequiredDuringSchedulingIgnoredDuringExecution, apart.RequiredDuringSchedulingIgnoredDuringExecution)
	preferred := slices.Concat(near.PreferredDuringSchedulingIgnoredDuringExecution, apart.PreferredDuringSchedulingIgnoredDuringExecution)
	for _, weighted := range preferred {
		terms = append(terms, weighted.PodAffinityTerm)
	}
	return terms
}
