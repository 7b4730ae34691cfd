package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AllowList accepts a value that is listed or matches the pattern.
type AllowList struct {
	// Values that are accepted, compared exactly.
	Allowed []string `json:"allowed,omitempty"`
	// A regular expression (RE2) for further values. It matches anywhere unless anchored with ^ and $.
	AllowedRegex string `json:"allowedRegex,omitempty"`
}

// DenyList forbids a metadata key that is listed or matches the pattern.
type DenyList struct {
	// Keys that are forbidden, compared exactly.
	Denied []string `json:"denied,omitempty"`
	// A regular expression (RE2) for further keys. It matches anywhere unless anchored with ^ and $.
	DeniedRegex string `json:"deniedRegex,omitempty"`
}

// ClassSelection accepts a class by its name or by its labels; either is enough.
type ClassSelection struct {
	AllowList            `json:",inline"`
	metav1.LabelSelector `json:",inline"`
}

// ClassPolicy is a ClassSelection with a default.
type ClassPolicy struct {
	ClassSelection `json:",inline"`
	// The class given to objects that name none. It is always accepted.
	Default string `json:"default,omitempty"`
}

// ImagePullPolicy is a container's pull policy.
// +kubebuilder:validation:Enum=Always;Never;IfNotPresent
type ImagePullPolicy string

// ResourceQuotas lists the ResourceQuotas of a Tenant.
type ResourceQuotas struct {
	// Tenant shares each limit among all namespaces. Namespace gives each namespace the whole limit.
	// +kubebuilder:default=Tenant
	Scope ResourceQuotaScope `json:"scope,omitempty"`
	// One ResourceQuota spec each.
	Items []corev1.ResourceQuotaSpec `json:"items,omitempty"`
}

// ResourceQuotaScope says what a limit is counted over.
// +kubebuilder:validation:Enum=Tenant;Namespace
type ResourceQuotaScope string

// The scopes of a quota.
const (
	ResourceQuotaScopeTenant    ResourceQuotaScope = "Tenant"
	ResourceQuotaScopeNamespace ResourceQuotaScope = "Namespace"
)

// LimitRanges lists the LimitRanges of a Tenant.
type LimitRanges struct {
	// One LimitRange spec each.
	Items []corev1.LimitRangeSpec `json:"items,omitempty"`
}

// NetworkPolicies lists the NetworkPolicies of a Tenant.
type NetworkPolicies struct {
	// One NetworkPolicy spec each.
	Items []networkingv1.NetworkPolicySpec `json:"items,omitempty"`
}

// IngressOptions limits a Tenant's Ingresses.
type IngressOptions struct {
	// IngressClasses that may be used. Absent allows all.
	AllowedClasses *ClassPolicy `json:"allowedClasses,omitempty"`
	// Hosts that rules may name. Absent allows all.
	AllowedHostnames *AllowList `json:"allowedHostnames,omitempty"`
	// Whether a host may start with "*".
	AllowWildcardHostnames bool `json:"allowWildcardHostnames,omitempty"`
	// Within what two Ingresses may not share a host and path.
	// +kubebuilder:default=Disabled
	HostnameCollisionScope HostnameCollisionScope `json:"hostnameCollisionScope,omitempty"`
}

// HostnameCollisionScope says among which Ingresses a host and path must be unique.
// +kubebuilder:validation:Enum=Cluster;Tenant;Namespace;Disabled
type HostnameCollisionScope string

// The scopes of a hostname collision.
const (
	HostnameCollisionScopeCluster   HostnameCollisionScope = "Cluster"
	HostnameCollisionScopeTenant    HostnameCollisionScope = "Tenant"
	HostnameCollisionScopeNamespace HostnameCollisionScope = "Namespace"
	HostnameCollisionScopeDisabled  HostnameCollisionScope = "Disabled"
)

// GatewayOptions limits a Tenant's Gateways.
type GatewayOptions struct {
	// GatewayClasses that may be used. Absent allows all.
	AllowedClasses *ClassPolicy `json:"allowedClasses,omitempty"`
}

// ServiceOptions limits a Tenant's Services.
type ServiceOptions struct {
	// Metadata kept on every Service and EndpointSlice.
	AdditionalMetadata *Metadata `json:"additionalMetadata,omitempty"`
	// Service types that may be used. ClusterIP always may.
	AllowedServices *AllowedServices `json:"allowedServices,omitempty"`
	// Addresses that spec.externalIPs may hold. Absent allows all.
	ExternalIPs *ExternalIPs `json:"externalIPs,omitempty"`
	// Label keys that a Service may not have.
	ForbiddenLabels *DenyList `json:"forbiddenLabels,omitempty"`
	// Annotation keys that a Service may not have.
	ForbiddenAnnotations *DenyList `json:"forbiddenAnnotations,omitempty"`
}

// AllowedServices switches Service types on and off.
type AllowedServices struct {
	// Whether NodePort Services are allowed.
	// +kubebuilder:default=true
	NodePort *bool `json:"nodePort,omitempty"`
	// Whether ExternalName Services are allowed.
	// +kubebuilder:default=true
	ExternalName *bool `json:"externalName,omitempty"`
	// Whether LoadBalancer Services are allowed.
	// +kubebuilder:default=true
	LoadBalancer *bool `json:"loadBalancer,omitempty"`
}

// ExternalIPs lists the external addresses that Services may claim.
type ExternalIPs struct {
	// Addresses or CIDR ranges. An empty list allows none.
	// +required
	Allowed []string `json:"allowed"`
}

// PodOptions holds metadata for a Tenant's Pods.
type PodOptions struct {
	// Metadata kept on every Pod.
	AdditionalMetadata *Metadata `json:"additionalMetadata,omitempty"`
}
