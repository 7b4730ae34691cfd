package v1beta2

import (
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Tenant is one team's share of the cluster: who owns it, and the guardrails on its namespaces.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:storageversion
// +kubebuilder:resource:scope=Cluster,shortName=tnt
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.conditions[?(@.type=="Cordoned")].reason`
// +kubebuilder:printcolumn:name="Namespace quota",type=integer,JSONPath=`.spec.namespaceOptions.quota`
// +kubebuilder:printcolumn:name="Namespace count",type=integer,JSONPath=`.status.size`
// +kubebuilder:printcolumn:name="Node selector",type=string,JSONPath=`.spec.nodeSelector`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Tenant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What the administrator declares.
	Spec TenantSpec `json:"spec,omitzero"`
	// What the manager last observed.
	Status TenantStatus `json:"status,omitzero"`
}

// TenantList is a list of Tenants.
// +kubebuilder:object:root=true
type TenantList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Tenant `json:"items"`
}

// TenantSpec declares a Tenant. Every field is optional.
type TenantSpec struct {
	// The TenantClass that this spec adds to. When unset, it is the default class if there is one.
	ClassName string `json:"className,omitempty"`
	// Namespaces that the manager creates and labels. Dropping an entry deletes none.
	// +listType=map
	// +listMapKey=name
	Namespaces []TenantNamespace `json:"namespaces,omitempty"`
	// Who may create namespaces in the Tenant and holds roles in all of them. To create namespaces, an owner must also be among the configuration's users.
	Owners []OwnerSpec `json:"owners,omitempty"`
	// Further ways of becoming an owner.
	Permissions *Permissions `json:"permissions,omitempty"`
	// RoleBindings kept in every namespace. Their subjects do not become owners.
	AdditionalRoleBindings []AdditionalRoleBinding `json:"additionalRoleBindings,omitempty"`
	// How many namespaces the Tenant may have, and what metadata they carry.
	NamespaceOptions *NamespaceOptions `json:"namespaceOptions,omitempty"`
	// Exceptions to the Tenant's isolation, which holds without any setting.
	Isolation *Isolation `json:"isolation,omitempty"`
	// Labels of the nodes that the Tenant's Pods run on and its owners see. They are merged into each Pod's nodeSelector.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Whether namespace names must start with "<tenant>-". When unset, the configuration decides.
	ForceTenantPrefix *bool `json:"forceTenantPrefix,omitempty"`
	// Freezes the Tenant: its users can still read, but cannot change its namespaces or anything in them.
	// +kubebuilder:default=false
	Cordoned bool `json:"cordoned,omitempty"`
	// Refuses the deletion of the Tenant, whoever asks.
	// +kubebuilder:default=false
	PreventDeletion bool `json:"preventDeletion,omitempty"`
	// What becomes of the namespaces when the Tenant is deleted. When unset they are retained, unless the manager has --retain-namespaces=false.
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// ResourceQuotas kept in every namespace.
	ResourceQuotas *ResourceQuotas `json:"resourceQuotas,omitempty"`
	// LimitRanges kept in every namespace.
	LimitRanges *LimitRanges `json:"limitRanges,omitempty"`
	// NetworkPolicies kept in every namespace.
	NetworkPolicies *NetworkPolicies `json:"networkPolicies,omitempty"`

	// Registries that images may come from. Absent allows all.
	ContainerRegistries *AllowList `json:"containerRegistries,omitempty"`
	// Pull policies that containers may use. Empty allows all.
	ImagePullPolicies []ImagePullPolicy `json:"imagePullPolicies,omitempty"`
	// PriorityClasses that Pods may use. Absent allows all but system-*.
	PriorityClasses *ClassPolicy `json:"priorityClasses,omitempty"`
	// RuntimeClasses that Pods may use. Absent allows all.
	RuntimeClasses *ClassPolicy `json:"runtimeClasses,omitempty"`
	// StorageClasses that claims may use. Absent allows all.
	StorageClasses *ClassPolicy `json:"storageClasses,omitempty"`
	// DeviceClasses that resource claims may use. Absent allows all.
	DeviceClasses *ClassSelection `json:"deviceClasses,omitempty"`
	// Limits on Ingresses.
	IngressOptions *IngressOptions `json:"ingressOptions,omitempty"`
	// Limits on Gateways.
	GatewayOptions *GatewayOptions `json:"gatewayOptions,omitempty"`
	// Limits on Services, and metadata for them.
	ServiceOptions *ServiceOptions `json:"serviceOptions,omitempty"`
	// Metadata for Pods.
	PodOptions *PodOptions `json:"podOptions,omitempty"`

	// Ordered rules for selected namespaces. They apply on top of the fields above.
	Rules []Rule `json:"rules,omitempty"`
	// Free-form values for templates, kept as written.
	Data *apiextensionsv1.JSON `json:"data,omitempty"`
}

// TenantNamespace is a namespace that a Tenant declares.
type TenantNamespace struct {
	// Its name.
	// +required
	Name string `json:"name"`
	// Labels that are kept on it.
	Labels map[string]string `json:"labels,omitempty"`
}

// DeletionPolicy says what becomes of a deleted Tenant's namespaces.
// +kubebuilder:validation:Enum=Retain;Delete
type DeletionPolicy string

// The deletion policies.
const (
	DeletionPolicyRetain DeletionPolicy = "Retain"
	DeletionPolicyDelete DeletionPolicy = "Delete"
)

// OwnerSpec is an owner as a Tenant declares it.
type OwnerSpec struct {
	Owner       `json:",inline"`
	Metadata    `json:",inline"`
	ProxyGrants `json:",inline"`

	// When it ends. Unset, it lasts until it is removed.
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
}

// Permissions names owners other than by listing them.
type Permissions struct {
	// A TenantOwner whose labels match any one of these selectors becomes an owner.
	MatchOwners []metav1.LabelSelector `json:"matchOwners,omitempty"`
	// Lets owners promote ServiceAccounts to owners, if the configuration allows it too. Without a permissions block it is off.
	// +kubebuilder:default=true
	AllowOwnerPromotion *bool `json:"allowOwnerPromotion,omitempty"`
}

// AdditionalRoleBinding describes one RoleBinding to a ClusterRole.
type AdditionalRoleBinding struct {
	// The ClusterRole to bind.
	// +required
	ClusterRoleName string `json:"clusterRoleName"`
	// Who gets the role. A ServiceAccount without a namespace is the one in the binding's own namespace.
	// +required
	// +kubebuilder:validation:MinItems=1
	Subjects []rbacv1.Subject `json:"subjects"`
	// When it ends. Unset, it lasts until it is removed.
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	Metadata `json:",inline"`
}

// Metadata is a set of labels and annotations.
type Metadata struct {
	// Labels to set on the target objects.
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations to set on the target objects.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// NamespaceOptions governs a Tenant's namespaces.
type NamespaceOptions struct {
	// The most namespaces that the Tenant may have, terminating ones included. Lowering it removes none.
	// +kubebuilder:validation:Minimum=1
	Quota *int32 `json:"quota,omitempty"`
	// Metadata kept on every namespace. {{ tenant.name }} and {{ namespace }} expand to those names.
	AdditionalMetadata *Metadata `json:"additionalMetadata,omitempty"`
	// Metadata kept on selected namespaces, with the same placeholders. The first item to set a key wins.
	AdditionalMetadataList []SelectedMetadata `json:"additionalMetadataList,omitempty"`
	// Keys that every namespace must have, whoever writes it.
	RequiredMetadata *RequiredMetadata `json:"requiredMetadata,omitempty"`
	// Label keys that tenant users may not add, change or remove.
	ForbiddenLabels *DenyList `json:"forbiddenLabels,omitempty"`
	// Annotation keys that tenant users may not add, change or remove.
	ForbiddenAnnotations *DenyList `json:"forbiddenAnnotations,omitempty"`
	// Removes every label and annotation that the Tenant does not ask for.
	// +kubebuilder:default=false
	ManagedMetadataOnly bool `json:"managedMetadataOnly,omitempty"`
}

// SelectedMetadata is metadata for the namespaces that match a selector.
type SelectedMetadata struct {
	// The namespaces that get this metadata. Absent or empty selects all.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	Metadata `json:",inline"`
}

// RequiredMetadata maps required keys to patterns for their values.
type RequiredMetadata struct {
	// Label keys, each with an unanchored regular expression for its value. An empty one accepts any value that is not empty.
	Labels map[string]string `json:"labels,omitempty"`
	// Annotation keys, each with an unanchored regular expression for its value. An empty one accepts any value that is not empty.
	Annotations map[string]string `json:"annotations,omitempty"`
}
