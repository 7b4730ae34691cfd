package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SetupKey makes a reusable NetBird setup key, and keeps it in the Secret setup-key-NAME under setup-key.
// A key that is about to expire, is revoked or loses its Secret is replaced.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type SetupKey struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The key to make.
	// +required
	Spec SetupKeySpec `json:"spec"`
	// What the manager last observed.
	// +kubebuilder:default={"observedGeneration":-1}
	Status SetupKeyStatus `json:"status,omitzero"`
}

// Observed returns the part of the status that every kind has.
func (k *SetupKey) Observed() *ObservedStatus { return &k.Status.ObservedStatus }

// SetupKeyList is a list of SetupKeys.
// +kubebuilder:object:root=true
type SetupKeyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SetupKey `json:"items"`
}

// GroupReferences returns every group that the key refers to.
func (k *SetupKey) GroupReferences() []GroupReference { return k.Spec.AutoGroups }

// SetupKeySpec declares a SetupKey.
//
// +kubebuilder:validation:XValidation:rule="has(self.duration) == has(oldSelf.duration)",message="duration is immutable"
type SetupKeySpec struct {
	// The start of the key's name in NetBird. A change shows when the key is next replaced.
	// +required
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// Whether NetBird removes the key's peers soon after they go offline.
	// +required
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="ephemeral is immutable"
	Ephemeral bool `json:"ephemeral"`
	// Whether the key's peers may claim further DNS names, a cluster proxy's included.
	// +kubebuilder:default=false
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="allowExtraDnsLabels is immutable"
	AllowExtraDNSLabels bool `json:"allowExtraDnsLabels"`
	// How long each key lasts, in hours and minutes, such as 1h30m. Without it, or at zero, the key never expires.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?[mh]){1,2}$')",message="duration must be in hours and minutes, such as 1h30m"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="duration is immutable"
	Duration string `json:"duration,omitempty"`
	// The groups that a peer joins when it enrols. Peers that are already enrolled stay as they are.
	// +kubebuilder:validation:MaxItems=256
	AutoGroups []GroupReference `json:"autoGroups,omitempty"`
}

// SetupKeyStatus is the status of a SetupKey.
type SetupKeyStatus struct {
	ObservedStatus `json:",inline"`

	// The present key's id in NetBird.
	SetupKeyID string `json:"setupKeyID,omitempty"`
	// The ids of the groups that the key has in NetBird, sorted.
	AutoGroupIDs []string `json:"autoGroupIDs,omitempty"`
	// When the present key expires, if ever.
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
}
