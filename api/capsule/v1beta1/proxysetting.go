package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// ProxySetting shares a Tenant's view through the proxy with further subjects. It counts only in a
// namespace of a Tenant, opens nothing that the Tenant was not given, and never changes RBAC.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ProxySetting struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Who gets what.
	Spec ProxySettingSpec `json:"spec,omitzero"`
	// What the proxy last observed. The GrantsEffective condition names entries that open less than they appear to.
	Status v1beta2.ObservedStatus `json:"status,omitzero"`
}

// ProxySettingList is a list of ProxySettings.
// +kubebuilder:object:root=true
type ProxySettingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ProxySetting `json:"items"`
}

// ProxySettingSpec declares a ProxySetting.
type ProxySettingSpec struct {
	// Each subject sees the Tenant and its namespaces, and whatever its entries delegate.
	// +required
	// +kubebuilder:validation:MinItems=1
	Subjects []ProxySubject `json:"subjects"`
}

// ProxySubject is a subject with what is delegated to it.
type ProxySubject struct {
	v1beta2.Subject     `json:",inline"`
	v1beta2.ProxyGrants `json:",inline"`

	// When it ends. Unset, it lasts until it is removed.
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
}
