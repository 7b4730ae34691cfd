package v1beta2

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TenantResource keeps objects in the namespaces of the Tenant that it lives in. It has the rights
// of its author or of a ServiceAccount, and makes nothing cluster-scoped.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=tr
// +kubebuilder:printcolumn:name="Items",type=integer,JSONPath=`.status.size`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type TenantResource struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What to keep, and where.
	// +required
	Spec TenantResourceSpec `json:"spec"`
	// What the manager last did.
	Status ReplicationStatus `json:"status,omitzero"`
}

// TenantResourceList is a list of TenantResources.
// +kubebuilder:object:root=true
type TenantResourceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []TenantResource `json:"items"`
}

// TenantResourceSpec declares a TenantResource.
type TenantResourceSpec struct {
	ReplicationSpec `json:",inline"`
	// The ServiceAccount of this namespace to act as. Whoever writes the spec must be allowed to impersonate it.
	ServiceAccount *LocalReference `json:"serviceAccount,omitempty"`
}

// GlobalTenantResource keeps objects for many Tenants, or for the cluster. Whoever can write one
// is as powerful as a cluster administrator.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=gtr
// +kubebuilder:printcolumn:name="Items",type=integer,JSONPath=`.status.size`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GlobalTenantResource struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What to keep, and for whom.
	// +required
	Spec GlobalTenantResourceSpec `json:"spec"`
	// What the manager last did.
	Status GlobalTenantResourceStatus `json:"status,omitzero"`
}

// GlobalTenantResourceList is a list of GlobalTenantResources.
// +kubebuilder:object:root=true
type GlobalTenantResourceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GlobalTenantResource `json:"items"`
}

// GlobalTenantResourceSpec declares a GlobalTenantResource.
type GlobalTenantResourceSpec struct {
	ReplicationSpec `json:",inline"`
	// The ServiceAccount to act as.
	ServiceAccount *AccountReference `json:"serviceAccount,omitempty"`
	// The Tenants to serve. Empty selects all.
	TenantSelector metav1.LabelSelector `json:"tenantSelector,omitzero"`
	// Whether each entry is evaluated for every namespace of those Tenants, for every Tenant, or just once.
	// +kubebuilder:default=Namespace
	Scope ReplicationScope `json:"scope,omitempty"`
}

// ReplicationScope says how often the entries of a GlobalTenantResource are evaluated.
// +kubebuilder:validation:Enum=Namespace;Tenant;None
type ReplicationScope string

// The scopes.
const (
	ReplicationScopeNamespace ReplicationScope = "Namespace"
	ReplicationScopeTenant    ReplicationScope = "Tenant"
	ReplicationScopeNone      ReplicationScope = "None"
)

// GlobalTenantResourceStatus reports on a GlobalTenantResource.
type GlobalTenantResourceStatus struct {
	ReplicationStatus `json:",inline"`
	// The Tenants that the selector matches and that are not being deleted, sorted.
	SelectedTenants []string `json:"selectedTenants,omitempty"`
}
