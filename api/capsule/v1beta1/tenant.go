package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Annotations through which a Tenant of this version sets fields of v1beta2.
const (
	// RolesAnnotationPrefix is followed by an owner's index, or by "<kind>.<name>" in lower case with
	// "__AT__" for "@". The value lists the owner's ClusterRoles, separated by commas.
	RolesAnnotationPrefix = "clusterrolenames.capsule.clastix.io/"
	// ForbiddenLabelsAnnotation lists the label keys that namespaces may not have. It counts only with spec.namespaceOptions.
	ForbiddenLabelsAnnotation = "capsule.clastix.io/forbidden-namespace-labels"
	// ForbiddenAnnotationsAnnotation does the same for annotation keys.
	ForbiddenAnnotationsAnnotation = "capsule.clastix.io/forbidden-namespace-annotations"
	// RegexpSuffix turns either of those two into the annotation that holds a pattern.
	RegexpSuffix = "-regexp"
	// DenyWildcardAnnotation, set to "false", allows wildcard hostnames.
	DenyWildcardAnnotation = "capsule.clastix.io/deny-wildcard"
	// CordonAnnotation, set to "true", cordons the Tenant.
	CordonAnnotation = "capsule.clastix.io/cordon"
	// ProtectedAnnotation, with any value, prevents the Tenant's deletion.
	ProtectedAnnotation = "capsule.clastix.io/protected"
)

// Tenant is the older form of a Tenant. It has fewer fields than v1beta2, and spells some as annotations.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=tnt
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Namespace quota",type=integer,JSONPath=`.spec.namespaceOptions.quota`
// +kubebuilder:printcolumn:name="Namespace count",type=integer,JSONPath=`.status.size`
// +kubebuilder:printcolumn:name="Node selector",type=string,JSONPath=`.spec.nodeSelector`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="has(self.preserved) && (oldSelf.hasValue() ? has(oldSelf.value().preserved) : has(self.preserved.unsaved))",optionalOldSelf=true,message="v1beta1 cannot be written until Tenure's manager converts it, since fields would be lost: wait for the manager, or use v1beta2"
// +kubebuilder:validation:XValidation:rule="oldSelf.hasValue() || has(self.spec) && has(self.spec.owners)",optionalOldSelf=true,fieldPath=".spec.owners",reason=FieldValueRequired,message="a new Tenant of v1beta1 needs an owner"
type Tenant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What the administrator declares.
	Spec TenantSpec `json:"spec,omitzero"`
	// What this version cannot express. The manager fills it in, and an update cannot change it.
	Preserved *Preserved `json:"preserved,omitempty"`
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

// TenantSpec declares a Tenant.
type TenantSpec struct {
	// Who may create namespaces in the Tenant and holds roles in all of them. A new Tenant needs one.
	Owners []OwnerSpec `json:"owners,omitempty"`
	// RoleBindings kept in every namespace. Their subjects do not become owners.
	AdditionalRoleBindings []v1beta2.AdditionalRoleBinding `json:"additionalRoleBindings,omitempty"`
	// How many namespaces the Tenant may have, and what metadata they carry.
	NamespaceOptions *NamespaceOptions `json:"namespaceOptions,omitempty"`
	// Labels of the nodes that the Tenant's Pods run on and its owners see.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// ResourceQuotas kept in every namespace.
	ResourceQuotas *v1beta2.ResourceQuotas `json:"resourceQuotas,omitempty"`
	// LimitRanges kept in every namespace.
	LimitRanges *v1beta2.LimitRanges `json:"limitRanges,omitempty"`
	// NetworkPolicies kept in every namespace.
	NetworkPolicies *v1beta2.NetworkPolicies `json:"networkPolicies,omitempty"`

	// Registries that images may come from. Absent allows all.
	ContainerRegistries *v1beta2.AllowList `json:"containerRegistries,omitempty"`
	// Pull policies that containers may use. Empty allows all.
	ImagePullPolicies []v1beta2.ImagePullPolicy `json:"imagePullPolicies,omitempty"`
	// PriorityClasses that Pods may use. Absent allows all.
	PriorityClasses *v1beta2.AllowList `json:"priorityClasses,omitempty"`
	// StorageClasses that claims may use. Absent allows all.
	StorageClasses *v1beta2.AllowList `json:"storageClasses,omitempty"`
	// Limits on Ingresses.
	IngressOptions *IngressOptions `json:"ingressOptions,omitempty"`
	// Limits on Services, and metadata for them.
	ServiceOptions *v1beta2.ServiceOptions `json:"serviceOptions,omitempty"`
}

// OwnerSpec is an owner. Its roles are in an annotation.
type OwnerSpec struct {
	v1beta2.Subject `json:",inline"`
	// Kinds of which the owner sees, through the proxy, what the Tenant may use.
	ProxySettings []v1beta2.ProxyKindGrant `json:"proxySettings,omitempty"`
}

// NamespaceOptions governs a Tenant's namespaces.
type NamespaceOptions struct {
	// The most namespaces that the Tenant may have, terminating ones included.
	// +kubebuilder:validation:Minimum=1
	Quota *int32 `json:"quota,omitempty"`
	// Metadata kept on every namespace.
	AdditionalMetadata *v1beta2.Metadata `json:"additionalMetadata,omitempty"`
}

// IngressOptions limits a Tenant's Ingresses.
type IngressOptions struct {
	// IngressClasses that may be used. Absent allows all.
	AllowedClasses *v1beta2.AllowList `json:"allowedClasses,omitempty"`
	// Hosts that rules may name. Absent allows all.
	AllowedHostnames *v1beta2.AllowList `json:"allowedHostnames,omitempty"`
	// Within what two Ingresses may not share a host and path.
	// +kubebuilder:default=Disabled
	HostnameCollisionScope v1beta2.HostnameCollisionScope `json:"hostnameCollisionScope,omitempty"`
}

// Preserved carries the rest of a v1beta2 Tenant through this version.
type Preserved struct {
	// The v1beta2 spec, less the fields that this version has. Admission holds it to the schema of v1beta2.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Spec v1beta2.TenantSpec `json:"spec,omitzero"`
	// The annotations that conversion wrote, by which an edit of them is recognised.
	Written map[string]string `json:"written,omitempty"`
	// The Tenant's own annotations whose keys have a meaning in this version.
	Displaced map[string]string `json:"displaced,omitempty"`
	// Set while the Tenant is being created, to show that it has passed through conversion.
	Unsaved bool `json:"unsaved,omitempty"`
	// Why the stored Tenant could not be decoded. Only its metadata is shown then, and it must be mended through v1beta2.
	Unreadable string `json:"unreadable,omitempty"`
}

// TenantStatus reports on a Tenant.
type TenantStatus struct {
	// Cordoned or Active.
	// +required
	// +kubebuilder:default=Active
	// +kubebuilder:validation:Enum=Cordoned;Active
	State string `json:"state,omitempty"`
	// The number of namespaces, terminating ones included.
	// +required
	Size int32 `json:"size"`
	// The names of the namespaces, sorted.
	Namespaces []string `json:"namespaces,omitempty"`
	// The status in v1beta2, less the names of the namespaces.
	Preserved *v1beta2.TenantStatus `json:"preserved,omitempty"`
}
