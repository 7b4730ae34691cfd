package classic

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// additionalMetadata returns a check that puts metadata on the objects of one type.
func additionalMetadata[T metav1.Object](metadata v1beta2.Metadata) policy.Checks {
	if len(metadata.Labels)+len(metadata.Annotations) == 0 {
		return nil
	}
	return policy.Checks{policy.Mutating(func(_ *policy.Request, object T) {
		object.SetLabels(labels.Merge(object.GetLabels(), metadata.Labels))
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), metadata.Annotations))
	})}
}

// podMetadata is applied at admission too, so that a Pod never starts without a label that a NetworkPolicy relies on.
func podMetadata(s source) policy.Checks {
	return additionalMetadata[*corev1.Pod](ptr.Deref(ptr.Deref(s.PodOptions, v1beta2.PodOptions{}).AdditionalMetadata, v1beta2.Metadata{}))
}

func serviceMetadata(s source) policy.Checks {
	if s.ServiceOptions == nil {
		return nil
	}
	added := ptr.Deref(s.ServiceOptions.AdditionalMetadata, v1beta2.Metadata{})

	forbid := func(reason, field, option string, list *v1beta2.DenyList, own policy.OwnKeys, added map[string]string,
		get func(*corev1.Service) map[string]string,
	) policy.Check {
		path := specPath.Child("serviceOptions", option)
		forbidden := s.DenyList(path, list)
		return policy.Validating(func(r *policy.Request, service *corev1.Service, outcome *policy.Outcome) {
			values := own.Without(r, get(service))
			for _, key := range slices.Sorted(maps.Keys(values)) {
				if wanted, isAdded := added[key]; forbidden.Forbids(key) && (!isAdded || wanted != values[key]) {
					outcome.Deny(reason, policy.Value{Field: "metadata." + field + "[" + key + "]", Text: key + "=" + values[key]},
						fmt.Sprintf("may not be set to %q; %s allows any key but %s", values[key], path, forbidden))
				}
			}
		})
	}
	return append(additionalMetadata[*corev1.Service](added),
		forbid("ForbiddenAnnotation", "annotations", "forbiddenAnnotations", s.ServiceOptions.ForbiddenAnnotations,
			policy.OwnAnnotations, added.Annotations, (*corev1.Service).GetAnnotations),
		forbid("ForbiddenLabel", "labels", "forbiddenLabels", s.ServiceOptions.ForbiddenLabels,
			policy.OwnLabels, added.Labels, (*corev1.Service).GetLabels),
	)
}
