package v1beta2

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TenantOwner declares an owner apart from any Tenant. It joins the Tenants whose
// permissions.matchOwners select its labels, and the one named by its label projectcapsule.dev/tenant.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=to
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.spec.expiresAt`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type TenantOwner struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The owner.
	// +required
	Spec TenantOwnerSpec `json:"spec"`
	// What the manager last observed.
	Status TenantOwnerStatus `json:"status,omitzero"`
}

// TenantOwnerList is a list of TenantOwners.
// +kubebuilder:object:root=true
type TenantOwnerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []TenantOwner `json:"items"`
}

// TenantOwnerSpec declares a TenantOwner.
type TenantOwnerSpec struct {
	Owner `json:",inline"`
	// Makes the subject a tenant user, as if the configuration listed it, whether or not it joins a Tenant.
	// +kubebuilder:default=true
	Aggregate *bool `json:"aggregate,omitempty"`
	// When it ends. Unset, it lasts until it is removed.
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
}

// TenantOwnerStatus reports on a TenantOwner.
type TenantOwnerStatus struct {
	ObservedStatus `json:",inline"`
	// The Tenants that the subject owns, by any route, sorted.
	Tenants []string `json:"tenants,omitempty"`
}

// ObservedStatus is the part of a status that most kinds share.
type ObservedStatus struct {
	// The generation that was last processed.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Ready is True once that generation is in force.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
