package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ReleaseAnnotation detaches a claim that is in use from its pool, when it is set to "true".
const ReleaseAnnotation = "projectcapsule.dev/release"

// BoundCondition is True on a claim that the workloads of its namespace need.
const BoundCondition = "Bound"

// The reasons of BoundCondition on an allocated claim.
const (
	InUseReason  = "InUse"
	UnusedReason = "Unused"
)

// ResourcePoolClaim takes a share of a ResourcePool for its namespace, whole or not at all.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Pool",type=string,JSONPath=`.status.pool.name`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Bound",type=string,JSONPath=`.status.conditions[?(@.type=="Bound")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Bound")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ResourcePoolClaim struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What is claimed. It cannot change while the condition Bound is True.
	// +required
	Spec ResourcePoolClaimSpec `json:"spec"`
	// Whether the claim is assigned (Ready), waits (Exhausted) or is in use (Bound).
	Status ResourcePoolClaimStatus `json:"status,omitzero"`
}

// ResourcePoolClaimList is a list of ResourcePoolClaims.
// +kubebuilder:object:root=true
type ResourcePoolClaimList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ResourcePoolClaim `json:"items"`
}

// ResourcePoolClaimSpec declares a ResourcePoolClaim.
type ResourcePoolClaimSpec struct {
	// The pool's name. If it is empty, admission picks a pool that offers the resources to this namespace.
	Pool string `json:"pool"`
	// The amounts, by the resource names of a ResourceQuota.
	// +required
	Claim corev1.ResourceList `json:"claim"`
}

// ResourcePoolClaimStatus reports on a ResourcePoolClaim.
type ResourcePoolClaimStatus struct {
	ObservedStatus `json:",inline"`
	// The pool that the claim is assigned to.
	Pool PoolReference `json:"pool,omitzero"`
	// A digest of the claim and its pool at the time of a release. The claim stays detached until it no longer matches.
	ReleaseDigest string `json:"releaseDigest,omitempty"`
	// Unused; kept so that stored objects load.
	Allocation PoolAllocation `json:"allocation,omitzero"`
	// Unused; see conditions.
	Condition *metav1.Condition `json:"condition,omitempty"`
}

// PoolReference identifies a ResourcePool.
type PoolReference struct {
	// The pool's name.
	// +required
	Name string `json:"name"`
	// The pool's UID.
	// +required
	UID types.UID `json:"uid"`
}
