package policy

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The groups whose Go types Tenure does not import.
const (
	GatewayGroup = "gateway.networking.k8s.io"
	RouteGroup   = "route.openshift.io"
	deviceGroup  = "resource.k8s.io"
)

// GuardedKind is a kind of which checks read more than the metadata.
type GuardedKind struct {
	schema.GroupKind
	Resource string
	// Defaulted says that it is mutated in every tenant namespace.
	Defaulted bool

	empty func() metav1.Object
}

func guarded[T any, Pointer interface {
	*T
	metav1.Object
}](group, kind, resource string, defaulted bool) GuardedKind {
	return GuardedKind{schema.GroupKind{Group: group, Kind: kind}, resource, defaulted, func() metav1.Object { return Pointer(new(T)) }}
}

// GuardedKinds are validated in every version, and but for Pods in every tenant namespace.
var GuardedKinds = []GuardedKind{
	guarded[corev1.Pod]("", "Pod", "pods", false),
	guarded[corev1.Service]("", "Service", "services", true),
	guarded[corev1.PersistentVolumeClaim]("", "PersistentVolumeClaim", "persistentvolumeclaims", true),
	guarded[networkingv1.Ingress](networkingv1.GroupName, "Ingress", "ingresses", true),
	guarded[Routing](GatewayGroup, "Gateway", "gateways", true),
	guarded[Routing](GatewayGroup, "ListenerSet", "listenersets", false),
	guarded[Routing](GatewayGroup, "HTTPRoute", "httproutes", false),
	guarded[Routing](GatewayGroup, "GRPCRoute", "grpcroutes", false),
	guarded[Routing](GatewayGroup, "TLSRoute", "tlsroutes", false),
	guarded[Routing](RouteGroup, "Route", "routes", false),
	guarded[DeviceClaim](deviceGroup, "ResourceClaim", "resourceclaims", false),
	guarded[DeviceClaim](deviceGroup, "ResourceClaimTemplate", "resourceclaimtemplates", false),
}

// Events is the one resource, under both of its names, that no check and no cordon is about.
var Events = []schema.GroupResource{{Resource: "events"}, {Group: "events.k8s.io", Resource: "events"}}

// IsEvent reports whether a kind is that of Events.
func IsEvent(kind schema.GroupKind) bool {
	return kind.Kind == "Event" && slices.Contains(Events, schema.GroupResource{Group: kind.Group, Resource: "events"})
}

// GuardedPodSubresources carry a whole Pod, and can change what checks read.
var GuardedPodSubresources = []string{"ephemeralcontainers", "resize"}

// NewObject returns an empty object to decode a kind into: only its metadata, unless it is guarded or a workload.
func NewObject(kind schema.GroupKind) metav1.Object {
	for _, known := range GuardedKinds {
		if known.GroupKind == kind {
			return known.empty()
		}
	}
	if _, hasTemplate := WorkloadKinds[kind]; hasTemplate {
		return &Workload{}
	}
	return &metav1.PartialObjectMetadata{}
}

// Routing is what checks read of the Gateway API's kinds and of an OpenShift Route.
type Routing struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		GatewayClassName string `json:"gatewayClassName,omitempty"`
		Listeners        []struct {
			Hostname string `json:"hostname,omitempty"`
		} `json:"listeners,omitempty"`
		Hostnames []string `json:"hostnames,omitempty"`
		Host      string   `json:"host,omitempty"`
	} `json:"spec,omitzero"`
}

// DeviceClaim is what checks read of a ResourceClaim or of its template, in any version.
type DeviceClaim struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		deviceSpec `json:",inline"`
		// Spec is a template's.
		Spec deviceSpec `json:"spec,omitzero"`
	} `json:"spec,omitzero"`
}

type deviceSpec struct {
	Devices struct {
		Requests []struct {
			// The first beta names the class in the request itself.
			deviceRequest  `json:",inline"`
			Exactly        deviceRequest   `json:"exactly,omitzero"`
			FirstAvailable []deviceRequest `json:"firstAvailable,omitempty"`
		} `json:"requests,omitempty"`
	} `json:"devices,omitzero"`
}

type deviceRequest struct {
	DeviceClassName string `json:"deviceClassName,omitempty"`
}

// Image is a container's image, or that of a volume.
type Image struct {
	// Target is "pod/initcontainers", "pod/containers", "pod/ephemeralcontainers" or "pod/volumes".
	Target                string
	Reference, PullPolicy Value
}

// ImagesOf returns every image of a Pod, in the order of the targets.
func ImagesOf(pod *corev1.Pod) []Image {
	var images []Image
	add := func(target, list string, i int, reference string, policy corev1.PullPolicy) {
		path := fmt.Sprintf("spec.%s[%d].", list, i)
		images = append(images, Image{target, Value{path + "image", reference}, Value{path + "imagePullPolicy", string(policy)}})
	}
	for i, container := range pod.Spec.InitContainers {
		add("pod/initcontainers", "initContainers", i, container.Image, container.ImagePullPolicy)
	}
	for i, container := range pod.Spec.Containers {
		add("pod/containers", "containers", i, container.Image, container.ImagePullPolicy)
	}
	for i, container := range pod.Spec.EphemeralContainers {
		add("pod/ephemeralcontainers", "ephemeralContainers", i, container.Image, container.ImagePullPolicy)
	}
	for i, volume := range pod.Spec.Volumes {
		if source, path := volume.Image, fmt.Sprintf("spec.volumes[%d].image.", i); source != nil {
			reference, pullPolicy := Value{path + "reference", source.Reference}, Value{path + "pullPolicy", string(source.PullPolicy)}
			images = append(images, Image{VolumeTarget, reference, pullPolicy})
		}
	}
	return images
}

// VolumeTarget is the Target of an image volume.
const VolumeTarget = "pod/volumes"
