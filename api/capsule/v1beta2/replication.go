package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// The metadata of replications and of their objects.
const (
	// ByReplications is the value of ManagedByLabel on replicated objects, and of CreatedByLabel on those that were not adopted.
	ByReplications = "replications"
	// AuthorAnnotation records, as JSON, whose rights a TenantResource has. Admission writes it.
	AuthorAnnotation = "tenure.capsule.clastix.io/author"
	// RequestedAtAnnotation asks for a pass at once, and is then removed.
	RequestedAtAnnotation = "reconcile.projectcapsule.dev/requestedAt"
)

// ReplicationSpec is what TenantResources and GlobalTenantResources share.
type ReplicationSpec struct {
	// The objects to keep, in groups that each have their own namespaces and metadata.
	// +required
	Resources []ReplicationEntry `json:"resources"`
	// How often the objects are checked for drift; at most once a second. Zero means never.
	// +kubebuilder:default="60s"
	// +kubebuilder:validation:XValidation:rule="duration(self) == duration(self)",message="must be a duration such as 60s"
	ResyncPeriod *metav1.Duration `json:"resyncPeriod,omitempty"`
	// Deletes the objects that are no longer wanted, for whatever reason. If false, they are left behind.
	// +kubebuilder:default=true
	PruningOnDelete *bool `json:"pruningOnDelete,omitempty"`
	// Pauses applying and pruning. The objects stay protected.
	// +kubebuilder:default=false
	Cordoned bool `json:"cordoned,omitempty"`
	// Replications of the same kind and namespace that must be Ready before this one does anything.
	DependsOn []LocalReference `json:"dependsOn,omitempty"`
	// How to treat what others have written.
	// +kubebuilder:default={}
	Settings ReplicationSettings `json:"settings,omitzero"`
}

// ReplicationSettings says how to treat what others have written.
type ReplicationSettings struct {
	// Allows writing to an object that exists already. Such an object is never deleted.
	// +kubebuilder:default=false
	Adopt bool `json:"adopt,omitempty"`
	// Overwrites fields that another manager has set to a different value.
	// +kubebuilder:default=false
	Force bool `json:"force,omitempty"`
}

// LocalReference names an object beside the one that refers to it.
type LocalReference struct {
	// The object's name.
	// +required
	Name string `json:"name"`
}

// AccountReference names a ServiceAccount.
type AccountReference struct {
	// The account's name.
	// +required
	Name string `json:"name"`
	// The account's namespace.
	// +required
	Namespace string `json:"namespace"`
}

// ReplicationEntry is a group of objects with the same targets.
type ReplicationEntry struct {
	// The namespaces of the Tenant that get the objects. Absent or empty selects all.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// Existing objects to copy.
	NamespacedItems []SourceReference `json:"namespacedItems,omitempty"`
	// Manifests, in which the placeholders tenant.name and namespace, in double braces, are replaced.
	RawItems []runtime.RawExtension `json:"rawItems,omitempty"`
	// Templates that print manifests.
	Generators []Generator `json:"generators,omitempty"`
	// Objects that the generators can read.
	Context *GeneratorContext `json:"context,omitempty"`
	// Labels and annotations for every object of this entry. They win over the object's own.
	AdditionalMetadata *Metadata `json:"additionalMetadata,omitempty"`
}

// SourceReference finds existing objects of one kind.
type SourceReference struct {
	// The group and version of the kind.
	APIVersion string `json:"apiVersion,omitempty"`
	// The kind.
	// +required
	Kind string `json:"kind"`
	// One object's name. Without it, all that the selector matches are taken.
	Name string `json:"name,omitempty"`
	// Where to look. A TenantResource can look only within its Tenant.
	Namespace string `json:"namespace,omitempty"`
	// The labels to look for. Its keys are left off the copies.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// If false, it is an error that the named object is missing.
	// +kubebuilder:default=true
	Optional *bool `json:"optional,omitempty"`
}

// Generator prints manifests.
type Generator struct {
	// A Go template whose output is a stream of YAML documents or JSON objects.
	Template string `json:"template,omitempty"`
	// What reading an absent key does, as in the option missingkey of Go templates.
	// +kubebuilder:default=zero
	// +kubebuilder:validation:Enum=invalid;zero;error
	MissingKey string `json:"missingKey,omitempty"`
}

// GeneratorContext is what generators can read, beyond the Tenant and the namespace.
type GeneratorContext struct {
	// Each is loaded as a list, for every target anew.
	Resources []ContextReference `json:"resources,omitempty"`
}

// ContextReference loads objects for generators.
type ContextReference struct {
	SourceReference `json:",inline"`
	// The key under which templates find the list. The default is the reference's position, from 0.
	Index string `json:"index,omitempty"`
}

// ReplicationStatus reports on a replication.
type ReplicationStatus struct {
	ObservedStatus `json:",inline"`
	// The ServiceAccount that is impersonated, or else the manager's own.
	ServiceAccount *AccountReference `json:"serviceAccount,omitempty"`
	// The user whose rights the reads and writes have.
	ActingAs string `json:"actingAs,omitempty"`
	// The inventory from which objects are pruned and protected. An item is listed before it is first written.
	ProcessedItems []ProcessedItem `json:"processedItems,omitempty"`
	// The number of items, failed ones included.
	// +kubebuilder:default=0
	// +required
	Size int32 `json:"size"`
}

// ProcessedItem reports on one wanted object.
type ProcessedItem struct {
	ItemID `json:",inline"`
	// How the last attempt went.
	Status ItemStatus `json:"status,omitzero"`
}

// ItemID identifies an item of a replication.
type ItemID struct {
	// The object's API group.
	Group string `json:"group,omitempty"`
	// The version in which it is written.
	Version string `json:"version,omitempty"`
	// Its kind.
	Kind string `json:"kind,omitempty"`
	// Its name.
	Name string `json:"name,omitempty"`
	// Its namespace or, if it is cluster-scoped, the namespace for which it was made.
	Namespace string `json:"namespace,omitempty"`
	// The Tenant for which it was made.
	Tenant string `json:"tenant,omitempty"`
	// The place in the spec that yields it.
	Origin string `json:"origin,omitempty"`
}

// ItemStatus says how an item stands.
type ItemStatus struct {
	// Always Ready.
	// +required
	Type string `json:"type"`
	// True if the item is applied, False if applying or pruning it failed, and Unknown before the first attempt.
	// +required
	// +kubebuilder:validation:Enum=True;False;Unknown
	Status metav1.ConditionStatus `json:"status"`
	// The cause of a failure.
	Message string `json:"message,omitempty"`
	// When the item last changed the object.
	LastApply metav1.Time `json:"lastApply,omitzero"`
	// Whether a replication made the object, as opposed to adopting it.
	Created bool `json:"created,omitempty"`
	// Whether the object lives outside namespaces.
	ClusterScoped bool `json:"clusterScoped,omitempty"`
}
