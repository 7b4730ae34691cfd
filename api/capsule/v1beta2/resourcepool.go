package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// PoolLabel names the ResourcePool of a generated ResourceQuota.
const PoolLabel = "projectcapsule.dev/pool"

// ExhaustedCondition is True on a claim that waits, and on a pool that is too small for some claim.
const ExhaustedCondition = "Exhausted"

// The reasons of ExhaustedCondition.
const (
	PoolExhaustedReason  = "PoolExhausted"
	QueueExhaustedReason = "QueueExhausted"
	NoExhaustionsReason  = "NoExhaustions"
)

// ResourcePool is a capacity that namespaces take shares of through ResourcePoolClaims. Each member
// namespace gets a ResourceQuota for the sum of its shares.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=quotapool
// +kubebuilder:printcolumn:name="Claims",type=integer,JSONPath=`.status.claimCount`
// +kubebuilder:printcolumn:name="Namespaces",type=integer,JSONPath=`.status.namespaceCount`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ResourcePool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The capacity, and who may claim it.
	// +required
	Spec ResourcePoolSpec `json:"spec"`
	// Who holds what.
	Status ResourcePoolStatus `json:"status,omitzero"`
}

// ResourcePoolList is a list of ResourcePools.
// +kubebuilder:object:root=true
type ResourcePoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ResourcePool `json:"items"`
}

// ResourcePoolSpec declares a ResourcePool.
type ResourcePoolSpec struct {
	// A namespace is a member if any of these matches its labels. An empty selector matches nothing.
	Selectors []metav1.LabelSelector `json:"selectors,omitempty"`
	// The field hard is the capacity. The scopes are copied to each member's ResourceQuota.
	// +required
	Quota corev1.ResourceQuotaSpec `json:"quota"`
	// What every member gets on top of its claims. It is not taken from the capacity.
	Defaults corev1.ResourceList `json:"defaults,omitempty"`
	// How the pool behaves.
	// +kubebuilder:default={}
	Config ResourcePoolConfig `json:"config,omitzero"`
}

// ResourcePoolConfig holds the switches of a ResourcePool.
type ResourcePoolConfig struct {
	// Adds a default of 0 for each resource of the capacity that has none. Without a default, a member
	// that claims none of a resource may use any amount of it.
	// +kubebuilder:default=false
	DefaultsZero bool `json:"defaultsZero,omitempty"`
	// Stops younger claims from taking a resource that an older claim is waiting for.
	// +kubebuilder:default=false
	OrderedQueue bool `json:"orderedQueue,omitempty"`
	// Deletes the assigned claims together with the pool.
	// +kubebuilder:default=false
	DeleteBoundResources bool `json:"deleteBoundResources,omitempty"`
}

// ResourcePoolStatus is the record of a pool's allocations.
type ResourcePoolStatus struct {
	ObservedStatus `json:",inline"`
	// The members, sorted. A terminating namespace is none.
	Namespaces []string `json:"namespaces,omitempty"`
	// The number of members.
	// +kubebuilder:default=0
	NamespaceCount int32 `json:"namespaceCount"`
	// The allocated claims, by namespace.
	Claims map[string][]PoolShare `json:"claims,omitempty"`
	// The number of allocated claims.
	// +kubebuilder:default=0
	ClaimCount int32 `json:"claimCount"`
	// The capacity, and how much of it is allocated.
	Allocation PoolAllocation `json:"allocation,omitzero"`
	// By namespace, what claims have given back but workloads may still hold. No other namespace gets it meanwhile.
	Withheld map[string]corev1.ResourceList `json:"withheld,omitempty"`
	// The resources that waiting claims are short of.
	Exhaustions map[corev1.ResourceName]PoolExhaustion `json:"exhaustions,omitempty"`
}

// PoolShare is what a pool has allocated to one claim.
type PoolShare struct {
	// The claim's name.
	// +required
	Name string `json:"name"`
	// The claim's namespace.
	// +required
	Namespace string `json:"namespace"`
	// The claim's UID.
	// +required
	UID types.UID `json:"uid"`
	// The allocated amounts.
	Claims corev1.ResourceList `json:"claims,omitempty"`
}

// PoolAllocation sums up a pool.
type PoolAllocation struct {
	// The capacity.
	Hard corev1.ResourceList `json:"hard,omitempty"`
	// The sum of the allocated claims.
	Used corev1.ResourceList `json:"used,omitempty"`
	// The capacity less that sum.
	Available corev1.ResourceList `json:"available,omitempty"`
}

// PoolExhaustion describes the shortage of one resource.
type PoolExhaustion struct {
	// What is neither allocated nor withheld.
	Available resource.Quantity `json:"available"`
	// The sum that the claims which are short of the resource ask for.
	Requesting resource.Quantity `json:"requesting"`
}
