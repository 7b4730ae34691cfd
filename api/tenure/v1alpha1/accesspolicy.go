package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// AccessPolicy says who may ask for temporary access to tenant namespaces, and who approves it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Roles",type=string,JSONPath=`.spec.clusterRoles`
// +kubebuilder:printcolumn:name="Max duration",type=string,JSONPath=`.spec.maxDuration`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type AccessPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What may be asked for.
	// +required
	Spec AccessPolicySpec `json:"spec"`
}

// AccessPolicyList is a list of AccessPolicies.
// +kubebuilder:object:root=true
type AccessPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []AccessPolicy `json:"items"`
}

// AccessPolicySpec declares an AccessPolicy.
type AccessPolicySpec struct {
	// The Tenants that it covers. {} covers all.
	// +required
	TenantSelector *metav1.LabelSelector `json:"tenantSelector"`
	// Narrows it to some of their namespaces.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// The roles that a request gets in its namespace.
	// +required
	// +kubebuilder:validation:MinItems=1
	ClusterRoles []string `json:"clusterRoles"`
	// Who may ask. A name may contain {{ tenant.name }}.
	// +required
	// +kubebuilder:validation:MinItems=1
	Requesters []v1beta2.Subject `json:"requesters"`
	// Who may approve, deny and revoke. A name may contain {{ tenant.name }}.
	Approvers []v1beta2.Subject `json:"approvers,omitempty"`
	// Lets a request begin at once, for emergencies.
	WaiveApproval bool `json:"waiveApproval,omitempty"`
	// The longest that may be asked for, such as 4h.
	// +required
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]+)?[smh]){1,3}$`
	MaxDuration metav1.Duration `json:"maxDuration"`
	// How long a request waits for an answer. The default is 24h.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]+)?[smh]){1,3}$`
	LapseAfter *metav1.Duration `json:"lapseAfter,omitempty"`
	// How long a finished request is kept. The default is 720h, which is 30 days.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]+)?[smh]){1,3}$`
	Retention *metav1.Duration `json:"retention,omitempty"`
}
