package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// GlobalProxySettings opens cluster-scoped objects, through the proxy, to subjects of any Tenant or none.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,path=globalproxysettings,singular=globalproxysettings
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GlobalProxySettings struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Who gets what.
	Spec GlobalProxySettingsSpec `json:"spec,omitzero"`
	// What the proxy last observed. The GrantsEffective condition names entries that open less than they appear to.
	Status v1beta2.ObservedStatus `json:"status,omitzero"`
}

// GlobalProxySettingsList is a list of GlobalProxySettings.
// +kubebuilder:object:root=true
type GlobalProxySettingsList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GlobalProxySettings `json:"items"`
}

// GlobalProxySettingsSpec declares GlobalProxySettings.
type GlobalProxySettingsSpec struct {
	// Each rule gives all of its entries to all of its subjects.
	// +required
	// +kubebuilder:validation:MinItems=1
	Rules []GlobalRule `json:"rules"`
}

// GlobalRule gives entries to subjects.
type GlobalRule struct {
	// Who may read.
	// +required
	Subjects []v1beta2.Subject `json:"subjects"`
	// What they may read. An object is visible when any one entry opens it.
	ClusterResources []v1beta2.ClusterResource `json:"clusterResources,omitempty"`
	// When it ends. Unset, it lasts until it is removed.
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
}
