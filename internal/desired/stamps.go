package desired

import (
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// The controllers of Kubernetes that write EndpointSlices, as the slices' label names them.
const (
	sliceController     = "endpointslice-controller.k8s.io"
	mirroringController = "endpointslicemirroring-controller.k8s.io"
)

var endpointSlices = discoveryv1.Resource("endpointslices")

// Stamp is metadata that a Tenant keeps on every object of one resource.
type Stamp struct {
	Resource schema.GroupResource
	v1beta2.Metadata
}

// Stamps returns those that a Tenant asks for.
func Stamps(spec *v1beta2.TenantSpec) []Stamp {
	var stamps []Stamp
	add := func(resource schema.GroupResource, metadata *v1beta2.Metadata) {
		if metadata != nil && len(metadata.Labels)+len(metadata.Annotations) > 0 {
			stamps = append(stamps, Stamp{resource, *metadata})
		}
	}
	if options := spec.ServiceOptions; options != nil {
		add(corev1.Resource("services"), options.AdditionalMetadata)
		add(endpointSlices, options.AdditionalMetadata)
	}
	if options := spec.PodOptions; options != nil {
		add(corev1.Resource("pods"), options.AdditionalMetadata)
	}
	return stamps
}

// MissingFrom returns the entries that the object lacks or has another value for, or nil if there are none.
func (s Stamp) MissingFrom(object *metav1.ObjectMeta) *v1beta2.Metadata {
	missing := v1beta2.Metadata{Labels: differing(s.Labels, object.Labels), Annotations: differing(s.Annotations, object.Annotations)}
	if s.Resource == endpointSlices {
		// Kubernetes copies these from the Service or the Endpoints, and would undo a write for ever.
		switch object.Labels[discoveryv1.LabelManagedBy] {
		case sliceController:
			missing.Labels = nil
		case mirroringController:
			return nil
		}
	}
	if object.DeletionTimestamp != nil || len(missing.Labels)+len(missing.Annotations) == 0 {
		return nil
	}
	return &missing
}

func differing(wanted, stored map[string]string) map[string]string {
	var entries map[string]string
	for key, value := range wanted {
		if present, set := stored[key]; !set || present != value {
			if entries == nil {
				entries = map[string]string{}
			}
			entries[key] = value
		}
	}
	return entries
}
