package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// TenantClass is what many Tenants have in common. Nothing of it is written into them.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Default",type=boolean,JSONPath=`.spec.default`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type TenantClass struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What its Tenants get.
	Spec TenantClassSpec `json:"spec,omitzero"`
	// What the manager last observed.
	Status v1beta2.ObservedStatus `json:"status,omitzero"`
}

// TenantClassList is a list of TenantClasses.
// +kubebuilder:object:root=true
type TenantClassList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []TenantClass `json:"items"`
}

// TenantClassSpec declares a TenantClass.
type TenantClassSpec struct {
	// Makes this the class of every Tenant that names none. Only one class may set it.
	Default bool `json:"default,omitempty"`
	// Any part of a Tenant's spec. {{ tenant.name }} and {{ tenant.data.KEY }} may stand in any value, a number or a quantity too, so it is validated once they are filled in.
	// +kubebuilder:pruning:PreserveUnknownFields
	Template *runtime.RawExtension `json:"template,omitempty"`
}
