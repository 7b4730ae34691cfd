package v1beta2

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ProxyGrants is what the proxy shows a subject beyond its own rights. Grants only ever open reads.
type ProxyGrants struct {
	// Cluster-scoped objects that the subject may read through the proxy. An object is visible when any one entry opens it.
	ClusterResources []ClusterResource `json:"clusterResources,omitempty"`
	// Kinds of which the subject sees what the Tenant may use. Prefer clusterResources.
	ProxySettings []ProxyKindGrant `json:"proxySettings,omitempty"`
}

// ClusterResource opens the cluster-scoped objects that match its groups, resources and selector.
type ClusterResource struct {
	// API groups, as "group" or "group/version". "" is the core group, and "*" stands for any run of characters.
	// +required
	APIGroups []string `json:"apiGroups"`
	// Lower-case plural resource names, or "*" for all.
	// +required
	Resources []string `json:"resources"`
	// List opens list, watch and get. Get opens only get by name. Empty means both.
	// +kubebuilder:default={List,Get}
	Operations []ClusterResourceOperation `json:"operations,omitempty"`
	// Labels that an object must carry. An empty selector opens nothing; to open everything, use DoesNotExist on an unused key.
	// +required
	Selector *metav1.LabelSelector `json:"selector"`
	// When it ends. Unset, it lasts until it is removed.
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
}

// ClusterResourceOperation is a way of reading that a ClusterResource opens.
// +kubebuilder:validation:Enum=List;Get
type ClusterResourceOperation string

// The operations of a ClusterResource.
const (
	ClusterResourceList ClusterResourceOperation = "List"
	ClusterResourceGet  ClusterResourceOperation = "Get"
)

// ProxyKindGrant opens the objects of one kind that a Tenant may use.
type ProxyKindGrant struct {
	// The kind to open.
	// +required
	Kind ProxyKind `json:"kind"`
	// List opens get, list and watch. Update and Delete have no effect: writes always run with the caller's own rights.
	// +required
	Operations []ProxyOperation `json:"operations"`
	// When it ends. Unset, it lasts until it is removed.
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
}

// ProxyKind is a kind that a ProxyKindGrant can open.
// +kubebuilder:validation:Enum=Nodes;StorageClasses;IngressClasses;PriorityClasses;RuntimeClasses;PersistentVolumes
type ProxyKind string

// The kinds of a ProxyKindGrant.
const (
	NodesProxy             ProxyKind = "Nodes"
	StorageClassesProxy    ProxyKind = "StorageClasses"
	IngressClassesProxy    ProxyKind = "IngressClasses"
	PriorityClassesProxy   ProxyKind = "PriorityClasses"
	RuntimeClassesProxy    ProxyKind = "RuntimeClasses"
	PersistentVolumesProxy ProxyKind = "PersistentVolumes"
)

// ProxyOperation is an operation of a ProxyKindGrant.
// +kubebuilder:validation:Enum=List;Update;Delete
type ProxyOperation string

// The operations of a ProxyKindGrant.
const (
	ListOperation   ProxyOperation = "List"
	UpdateOperation ProxyOperation = "Update"
	DeleteOperation ProxyOperation = "Delete"
)
