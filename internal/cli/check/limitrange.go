package check

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	podresources "k8s.io/component-helpers/resource"

	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// This file does what the API server's LimitRanger does to Pods.

// defaultResources runs before any webhook.
func defaultResources(pod *corev1.Pod, ranges []*corev1.LimitRange) {
	for _, limitRange := range ranges {
		for _, limit := range limitRange.Spec.Limits {
			for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
				for i := 0; limit.Type == corev1.LimitTypeContainer && i < len(containers); i++ {
					resources := &containers[i].Resources
					resources.Limits = desired.Overlaid(limit.Max, limit.Default, resources.Limits)
					resources.Requests = desired.Overlaid(limit.Min, limit.Max, limit.Default, limit.DefaultRequest, resources.Requests)
				}
			}
		}
	}
}

// outOfRange takes a Pod that has its defaults.
func outOfRange(pod *corev1.Pod, ranges []*corev1.LimitRange) (violations []policy.Violation) {
	for _, limitRange := range ranges {
		for _, limit := range limitRange.Spec.Limits {
			measured := map[string]corev1.ResourceRequirements{}
			switch limit.Type {
			case corev1.LimitTypePod:
				options := podresources.PodResourcesOptions{ExcludeOverhead: true}
				measured["the Pod"] = corev1.ResourceRequirements{
					Requests: podresources.PodRequests(pod, options), Limits: podresources.PodLimits(pod, options),
				}
			case corev1.LimitTypeContainer:
				for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
					measured["the container "+container.Name] = container.Resources
				}
			}
			for _, what := range slices.Sorted(maps.Keys(measured)) {
				for _, demand := range unmet(limit, measured[what]) {
					violations = append(violations, policy.Violation{Detail: fmt.Sprintf("a LimitRange asks of %s %s", what, demand)})
				}
			}
		}
	}
	return violations
}

func unmet(limit corev1.LimitRangeItem, has corev1.ResourceRequirements) (demands []string) {
	for name, least := range limit.Min {
		if request := has.Requests[name]; request.Cmp(least) < 0 {
			demands = append(demands, fmt.Sprintf("a request of at least %s %s", &least, name))
		}
	}
	for name, most := range limit.Max {
		if amount, limited := has.Limits[name]; !limited || amount.Cmp(most) > 0 {
			demands = append(demands, fmt.Sprintf("a limit of at most %s %s", &most, name))
		}
	}
	for name, fallback := range limit.Default {
		if request, amount := has.Requests[name], has.Limits[name]; request.Cmp(amount) > 0 {
			demands = append(demands, fmt.Sprintf("a request within the default limit of %s %s", &fallback, name))
		}
	}
	for name, ratio := range limit.MaxLimitRequestRatio {
		request, amount := has.Requests[name], has.Limits[name]
		if request.IsZero() || amount.IsZero() || amount.AsApproximateFloat64() > ratio.AsApproximateFloat64()*request.AsApproximateFloat64() {
			demands = append(demands, fmt.Sprintf("a limit of at most %s times the request of %s", &ratio, name))
		}
	}
	slices.Sort(demands)
	return demands
}
