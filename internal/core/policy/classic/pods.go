package classic

import (
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// registryPattern takes an image as it is written. Docker Hub is not implied, so library/nginx is in the registry "library".
var registryPattern = regexp.MustCompile(`^([A-Za-z0-9._-]+(?::[0-9]+)?)/`)

func registries(s source) policy.Checks {
	if s.ContainerRegistries == nil {
		return nil
	}
	allowed := s.AllowList(specPath.Child("containerRegistries"), s.ContainerRegistries)
	return policy.Checks{policy.Validating(func(_ *policy.Request, pod *corev1.Pod, outcome *policy.Outcome) {
		for _, image := range policy.ImagesOf(pod) {
			switch match := registryPattern.FindStringSubmatch(image.Reference.Text); {
			case match == nil:
				outcome.Deny("MissingFQCI", image.Reference,
					fmt.Sprintf("%q names no registry; write <registry>/<image>, where spec.containerRegistries allows %s",
						image.Reference.Text, allowed))
			case !allowed.Allows(match[1]):
				outcome.Deny("ForbiddenContainerRegistry", image.Reference,
					fmt.Sprintf("%q is from the registry %q; spec.containerRegistries allows %s", image.Reference.Text, match[1], allowed))
			}
		}
	})}
}

func pullPolicies(s source) policy.Checks {
	var allowed []string
	for _, pullPolicy := range s.ImagePullPolicies {
		allowed = append(allowed, string(pullPolicy))
	}
	if len(allowed) == 0 {
		return nil
	}
	ofContainers := func(pod *corev1.Pod) (values []policy.Value) {
		for _, image := range policy.ImagesOf(pod) {
			if image.Target != policy.VolumeTarget {
				values = append(values, image.PullPolicy)
			}
		}
		return values
	}
	return policy.Checks{policy.Each("ForbiddenPullPolicy", ofContainers, func(_ *policy.Request, pullPolicy string) string {
		if slices.Contains(allowed, pullPolicy) {
			return ""
		}
		return fmt.Sprintf("%q is not allowed; spec.imagePullPolicies allows %s", pullPolicy, policy.Enumerate(allowed))
	})}
}

// podMetadata is applied at admission too, so that a Pod never starts without a label that a NetworkPolicy relies on.
func podMetadata(s source) policy.Checks {
	return additionalMetadata[*corev1.Pod](ptr.Deref(ptr.Deref(s.PodOptions, v1beta2.PodOptions{}).AdditionalMetadata, v1beta2.Metadata{}))
}
