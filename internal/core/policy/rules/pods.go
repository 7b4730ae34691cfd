package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

var schedulers = &ruleField{
	noun: "scheduler", reason: "ForbiddenScheduler", kinds: policy.KindsOf[*corev1.Pod](),
	entries: func(c *policy.Compiler, path *field.Path, enforce *v1beta2.Enforcement) []entry {
		return matcherListEntries(c, path.Child("workloads", "schedulers"), workloadsOf(enforce).Schedulers, enforce.Action)
	},
	validate: onObject(func(pod *corev1.Pod, eval evaluator) {
		eval.decide(policy.Value{Field: "spec.schedulerName", Text: pod.Spec.SchedulerName})
	}),
}

func workloadsOf(enforce *v1beta2.Enforcement) v1beta2.WorkloadRules {
	return ptr.Deref(enforce.Workloads, v1beta2.WorkloadRules{})
}

func coversTarget(enforce *v1beta2.Enforcement, target string) bool {
	targets := workloadsOf(enforce).Targets
	return len(targets) == 0 || slices.Contains(targets, v1beta2.WorkloadTarget(target))
}

var qosClasses = &ruleField{
	noun: "QoS class", reason: "ForbiddenQoSClass", kinds: policy.KindsOf[*corev1.Pod](),
	entries: func(c *policy.Compiler, path *field.Path, enforce *v1beta2.Enforcement) []entry {
		classes := workloadsOf(enforce).QoSClasses
		warnOfUnknown(c, path.Child("workloads", "qosClasses"), classes, corev1.PodQOSGuaranteed, corev1.PodQOSBurstable,
			corev1.PodQOSBestEffort)
		return exactEntries(classes)
	},
	validate: onObject(func(pod *corev1.Pod, eval evaluator) {
		eval.decide(policy.Value{Field: "status.qosClass", Text: string(qosClassOf(pod))})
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

var registries = &ruleField{
	noun: "image", reason: "ForbiddenContainerRegistry", kinds: policy.KindsOf[*corev1.Pod](),
	entries: registryEntries, covers: coversTarget, validate: onObject(validateImages),
}

func registryEntries(c *policy.Compiler, path *field.Path, enforce *v1beta2.Enforcement) []entry {
	var entries []entry
	for i, registry := range workloadsOf(enforce).Registries {
		path := path.Child("workloads", "registries").Index(i)
		warnOfUnknown(c, path.Child("policy"), registry.Policy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
		for _, e := range matcherEntries(c, path, registry.Matcher, enforce.Action) {
			for _, pullPolicy := range registry.Policy {
				e.pullPolicies = append(e.pullPolicies, string(pullPolicy))
			}
			entries = append(entries, e)
		}
		warnIfUnanchored(c, path, registry.Matcher, enforce.Action, true)
		for j, exact := range registry.Exact {
			if noImage.MatchString(exact) {
				c.Warn(path.Child("exact").Index(j), fmt.Sprintf("%q matches no image, since exact is compared with the whole reference; "+
					"for a registry, write exp: '^%s/'", exact, regexp.QuoteMeta(strings.TrimRight(exact, "/*"))))
			}
		}
	}
	return entries
}

// noImage matches a bare host, a prefix, a wildcard and a URL.
var noImage = regexp.MustCompile(`^(?:[\w-]+(?:\.[\w-]+)+|localhost)(?::\d+)?$|/$|\*|://`)

func validateImages(pod *corev1.Pod, all evaluator) {
	for _, image := range policy.ImagesOf(pod) {
		eval, reference := all.on(image.Target), image.Reference
		reference.Text = strings.TrimSpace(reference.Text)
		if reference.Text == "" {
			eval.missing(reference.Field)
			continue
		}
		result := eval.decide(reference)
		if result.denied || result.deciding == nil {
			continue
		}
		if wanted := result.deciding.pullPolicies; len(wanted) > 0 && !slices.Contains(wanted, image.PullPolicy.Text) {
			eval.outcome.Deny("ForbiddenPullPolicy", image.PullPolicy, fmt.Sprintf(
				"the pull policy %q is not allowed for the image %q (allowed: %s)", image.PullPolicy.Text, reference.Text,
				policy.Enumerate(wanted)))
		}
	}
}
