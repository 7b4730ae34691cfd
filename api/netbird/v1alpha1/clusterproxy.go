package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClusterProxy runs the tenant-aware API proxy on a NetBird network, where callers are known by their peer.
// It makes no group and no policy: a Policy says who may connect, and the Reachable condition whether one does.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reachable",type=string,JSONPath=`.status.conditions[?(@.type=="Reachable")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name becomes a label value, so it may have at most 63 characters"
type ClusterProxy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The proxy to run.
	// +required
	Spec ClusterProxySpec `json:"spec"`
	// What the manager last observed.
	// +kubebuilder:default={"observedGeneration":-1}
	Status ClusterProxyStatus `json:"status,omitzero"`
}

// Observed returns the part of the status that every kind has.
func (p *ClusterProxy) Observed() *ObservedStatus { return &p.Status.ObservedStatus }

// ClusterProxyList is a list of ClusterProxies.
// +kubebuilder:object:root=true
type ClusterProxyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterProxy `json:"items"`
}

// GroupReferences returns every group that the proxy refers to.
func (p *ClusterProxy) GroupReferences() []GroupReference {
	return slices.Concat(p.Spec.Groups, p.Spec.Identity.Groups, p.Spec.Identity.SetupKeyGroups)
}

// ClusterProxySpec declares a ClusterProxy.
type ClusterProxySpec struct {
	// The name under which NetBird clients list the cluster. No other ClusterProxy may have it.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')",message="clusterName must be one lower-case DNS label"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterName is immutable"
	ClusterName string `json:"clusterName"`
	// Where the proxy finds this cluster's API server. It is sent the ServiceAccount's token.
	// +kubebuilder:default="https://kubernetes.default.svc.cluster.local/"
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.startsWith('https://') && isURL(self) && url(self).getHostname() != ''",message="apiServer must be an https URL"
	APIServer string `json:"apiServer,omitempty"`
	// The ServiceAccount that the proxy runs as. It needs the ClusterRole tenure-proxy.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	ServiceAccountName string `json:"serviceAccountName"`
	// The groups that the proxy's peers join, besides All. A change restarts the pods.
	// +kubebuilder:validation:MaxItems=256
	Groups []GroupReference `json:"groups,omitempty"`
	// The number of pods, each a peer of its own.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=0
	Replicas *int32 `json:"replicas,omitempty"`
	// Runs the NetBird client fully privileged, for nodes on which NET_ADMIN and NET_RAW do not suffice.
	Privileged bool `json:"privileged,omitempty"`
	// How a peer becomes a Kubernetes user with groups.
	Identity Identity `json:"identity,omitzero"`
}

// Identity says how a peer becomes a Kubernetes user with groups.
type Identity struct {
	// Put before each user and group name: "netbird:" unless given. It may be empty.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[!-~]*$`
	// +kubebuilder:validation:XValidation:rule="!self.startsWith('system:')",message="no NetBird name may become a system: name"
	Prefix *string `json:"prefix,omitempty"`
	// What names a user: their NetBird id unless given, or their e-mail address.
	// +kubebuilder:validation:Enum=id;email
	Username string `json:"username,omitempty"`
	// Passes on the group All, which every caller is in.
	IncludeAllGroup bool `json:"includeAllGroup,omitempty"`
	// If given, only these of a caller's groups are passed on.
	// +kubebuilder:validation:MaxItems=256
	Groups []GroupReference `json:"groups,omitempty"`
	// A peer that was enrolled by a setup key is refused unless it is in one of these groups.
	// +kubebuilder:validation:MaxItems=256
	SetupKeyGroups []GroupReference `json:"setupKeyGroups,omitempty"`
	// The web origins, such as https://console.example.com, whose pages may call the proxy. All others are refused.
	// +kubebuilder:validation:items:Pattern=`^[a-z][-+.a-z0-9]*://[^/,"\s]+$`
	AllowedOrigins []string `json:"allowedOrigins,omitempty"`
	// How often each replica rereads the peers, from 5s to 1m: 40s unless given.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('5s') && duration(self) <= duration('1m')",message="refresh must be from 5s to 1m"
	Refresh string `json:"refresh,omitempty"`
}

// ClusterProxyStatus is the status of a ClusterProxy.
type ClusterProxyStatus struct {
	ObservedStatus `json:",inline"`

	// The name that the proxy holds within the account's DNS domain.
	DNSLabel string `json:"dnsLabel,omitempty"`
}
