package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Group makes a group in NetBird. It declares no members, and never takes over a group that already exists.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Group struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The group to make.
	// +required
	Spec GroupSpec `json:"spec"`
	// What the manager last observed.
	// +kubebuilder:default={"observedGeneration":-1}
	Status GroupStatus `json:"status,omitzero"`
}

// Observed returns the part of the status that every kind has.
func (g *Group) Observed() *ObservedStatus { return &g.Status.ObservedStatus }

// GroupList is a list of Groups.
// +kubebuilder:object:root=true
type GroupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Group `json:"items"`
}

// GroupSpec declares a Group.
type GroupSpec struct {
	// The group's name in NetBird, which must be free. Changing it renames the group.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:XValidation:rule="self != 'All'",message="All is built into NetBird: refer to it by name instead"
	Name string `json:"name"`
}

// GroupStatus is the status of a Group.
type GroupStatus struct {
	ObservedStatus `json:",inline"`

	// The group's id in NetBird.
	GroupID string `json:"groupID,omitempty"`
	// A name that was free when its creation began. After a crash, a group of that name is known to be this one.
	PendingName string `json:"pendingName,omitempty"`
}

// GroupReference names a NetBird group in one of three ways. It never creates one.
//
// +kubebuilder:validation:XValidation:rule="[has(self.id), has(self.name), has(self.localRef)].exists_one(given, given)",message="give exactly one of id, name and localRef"
type GroupReference struct {
	// The group's id in NetBird.
	// +kubebuilder:validation:MinLength=1
	ID string `json:"id,omitempty"`
	// The group's name in NetBird, which no other group may have.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name,omitempty"`
	// A Group in the same namespace.
	// +kubebuilder:validation:XValidation:rule="self.name != ''",message="localRef needs a name"
	LocalRef *corev1.LocalObjectReference `json:"localRef,omitempty"`
}
