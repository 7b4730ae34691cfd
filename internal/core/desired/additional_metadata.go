package desired

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

const mirroringController = "endpointslicemirroring-controller.k8s.io"

// The resources that get additional metadata, all in version v1.
var (
	Pods           = corev1.Resource("pods")
	Services       = corev1.Resource("services")
	EndpointSlices = discoveryv1.Resource("endpointslices")
)

// AdditionalMetadata is metadata that a Tenant keeps on every object of one resource.
type AdditionalMetadata struct {
	Resource schema.GroupResource
	v1beta2.Metadata
}

// AdditionalMetadataOf returns those that a Tenant asks for, with Services before EndpointSlices.
func AdditionalMetadataOf(spec *v1beta2.TenantSpec) []AdditionalMetadata {
	var wanted []AdditionalMetadata
	add := func(resource schema.GroupResource, metadata *v1beta2.Metadata) {
		if metadata != nil && len(metadata.Labels)+len(metadata.Annotations) > 0 {
			wanted = append(wanted, AdditionalMetadata{resource, *metadata})
		}
	}
	if options := spec.ServiceOptions; options != nil {
		add(Services, options.AdditionalMetadata)
		add(EndpointSlices, options.AdditionalMetadata)
	}
	if options := spec.PodOptions; options != nil {
		add(Pods, options.AdditionalMetadata)
	}
	return wanted
}

// MissingFrom returns the entries that the object lacks or has another value for, or nil if there are none.
func (s AdditionalMetadata) MissingFrom(object *metav1.ObjectMeta) *v1beta2.Metadata {
	if s.Resource == EndpointSlices && object.Labels[discoveryv1.LabelManagedBy] == mirroringController {
		// Kubernetes copies its metadata from an Endpoints object, and would undo a write for ever.
		return nil
	}
	missing := v1beta2.Metadata{Labels: differing(s.Labels, object.Labels), Annotations: differing(s.Annotations, object.Annotations)}
	if len(missing.Labels)+len(missing.Annotations) == 0 {
		return nil
	}
	return &missing
}

func differing(wanted, stored map[string]string) map[string]string {
	entries := maps.Clone(wanted)
	maps.DeleteFunc(entries, func(key, value string) bool { return labels.Set(stored).Has(key) && stored[key] == value })
	return entries
}
