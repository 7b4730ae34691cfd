package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

var qosClasses = &ruleField{
	noun: "QoS class", reason: "ForbiddenQoSClass", kinds: policy.KindsOf[*corev1.Pod](),
	entries: func(c *policy.Compiler, path *field.Path, enforce *v1beta2.Enforcement) []entry {
		classes := workloadsOf(enforce).QoSClasses
		warnOfUnknown(c, path.Child("workloads", "qosClasses"), classes, corev1.PodQOSGuaranteed, corev1.PodQOSBurstable,
			corev1.PodQOSBestEffort)
		return exactEntries(classes)
	},
	validate: onPods(func(pod *corev1.Pod, p evaluator) {
		p.decide(policy.Value{Field: "status.qosClass", Text: string(qosClassOf(pod))})
	}),
}

func qosClassOf(pod *corev1.Pod) corev1.PodQOSClass {
	if pod.Status.QOSClass != "" {
		return pod.Status.QOSClass
	}
	if pod.Spec.Resources != nil {
		if class := qosClassOfAll(*pod.Spec.Resources); class != corev1.PodQOSBestEffort {
			return class
		}
	}
	var all []corev1.ResourceRequirements
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		all = append(all, container.Resources)
	}
	return qosClassOfAll(all...)
}

func qosClassOfAll(all ...corev1.ResourceRequirements) corev1.PodQOSClass {
	asks, exact := false, true
	for _, requirements := range all {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			limit := requirements.Limits[name]
			request, requested := requirements.Requests[name]
			asks = asks || limit.Sign() > 0 || request.Sign() > 0
			// The API server copies a limit to a missing request, but not in a Pod template.
			exact = exact && limit.Sign() > 0 && (!requested || request.Equal(limit))
		}
	}
	switch {
	case !asks:
		return corev1.PodQOSBestEffort
	case exact:
		return corev1.PodQOSGuaranteed
	}
	return corev1.PodQOSBurstable
}
