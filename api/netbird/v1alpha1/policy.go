package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Policy makes a NetBird policy of one rule, which says who may connect to whom. Edits made in NetBird are undone.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Policy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The policy to make.
	// +required
	Spec PolicySpec `json:"spec"`
	// What the manager last observed.
	// +kubebuilder:default={"observedGeneration":-1}
	Status PolicyStatus `json:"status,omitzero"`
}

// Observed returns the part of the status that every kind has.
func (p *Policy) Observed() *ObservedStatus { return &p.Status.ObservedStatus }

// PolicyList is a list of Policies.
// +kubebuilder:object:root=true
type PolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Policy `json:"items"`
}

// GroupReferences returns every group that the policy refers to.
func (p *Policy) GroupReferences() []GroupReference {
	return slices.Concat(p.Spec.SourceGroups, p.Spec.DestinationGroups)
}

// PolicySpec declares a Policy.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.ports) && size(self.ports) > 0 && has(self.portRanges) && size(self.portRanges) > 0)",message="give ports or portRanges, not both"
// +kubebuilder:validation:XValidation:rule="self.protocol in ['tcp', 'udp'] || !(has(self.ports) && size(self.ports) > 0 || has(self.portRanges) && size(self.portRanges) > 0)",message="ports and portRanges need the protocol tcp or udp"
type PolicySpec struct {
	// The name of the policy and of its rule in NetBird.
	// +required
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// Shown in NetBird, followed by a marker that ties the policy to this object.
	Description string `json:"description,omitempty"`
	// Whether the policy is in force. Switching it off works even while a group cannot be found.
	// +kubebuilder:default=true
	Enabled *bool `json:"enabled,omitempty"`
	// What happens to matching traffic. A drop wins over any accept.
	// +kubebuilder:validation:Enum=accept;drop
	// +kubebuilder:default=accept
	Action string `json:"action,omitempty"`
	// The groups whose peers open connections.
	// +required
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	SourceGroups []GroupReference `json:"sourceGroups"`
	// The groups whose peers receive them.
	// +required
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	DestinationGroups []GroupReference `json:"destinationGroups"`
	// The protocol that the policy covers.
	// +kubebuilder:validation:Enum=all;tcp;udp;icmp
	// +kubebuilder:default=all
	Protocol string `json:"protocol,omitempty"`
	// Single ports. With neither ports nor portRanges, the policy covers every port.
	// +kubebuilder:validation:items:Minimum=1
	// +kubebuilder:validation:items:Maximum=65535
	Ports []int32 `json:"ports,omitempty"`
	// Ranges of ports, in place of ports.
	// +kubebuilder:validation:MaxItems=256
	PortRanges []PortRange `json:"portRanges,omitempty"`
	// Whether the destinations may open connections to the sources too.
	// +kubebuilder:default=false
	Bidirectional bool `json:"bidirectional,omitempty"`
}

// PortRange includes both ends.
//
// +kubebuilder:validation:XValidation:rule="self.start <= self.end",message="start must not be above end"
type PortRange struct {
	// The first port.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Start int32 `json:"start"`
	// The last port.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	End int32 `json:"end"`
}

// PolicyStatus is the status of a Policy.
type PolicyStatus struct {
	ObservedStatus `json:",inline"`

	// The policy's id in NetBird.
	PolicyID string `json:"policyID,omitempty"`
}
