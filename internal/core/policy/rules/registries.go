package rules

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

var registries = &ruleField{
	noun: "image", reason: "ForbiddenContainerRegistry", kinds: policy.KindsOf[*corev1.Pod](),
	entries: registryEntries, covers: coversTarget, validate: onPods(validateImages),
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
	}
	return entries
}

func validateImages(pod *corev1.Pod, all evaluator) {
	for _, image := range policy.ImagesOf(pod) {
		p, reference := all.on(image.Target), image.Reference
		reference.Text = strings.TrimSpace(reference.Text)
		if reference.Text == "" {
			p.missing(reference.Field)
			continue
		}
		result := p.decide(reference)
		if result.denied || result.deciding == nil {
			continue
		}
		if wanted := result.deciding.pullPolicies; len(wanted) > 0 && !slices.Contains(wanted, image.PullPolicy.Text) {
			p.outcome.Deny("ForbiddenPullPolicy", image.PullPolicy, fmt.Sprintf(
				"the pull policy %q is not allowed for the image %q (allowed: %s)", image.PullPolicy.Text, reference.Text,
				policy.Enumerate(wanted)))
		}
	}
}
