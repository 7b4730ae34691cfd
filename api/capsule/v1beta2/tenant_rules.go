package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Rule applies checks, permissions and quotas to some of a Tenant's namespaces.
type Rule struct {
	// The namespaces that the rule applies to. Absent or empty selects all of the Tenant's.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// Whose requests the enforce block binds. Empty means everyone's.
	Audience []Audience `json:"audience,omitempty"`
	// What is checked, and set, at admission.
	Enforce *Enforcement `json:"enforce,omitempty"`
	// RoleBindings kept in the selected namespaces.
	Permissions *RulePermissions `json:"permissions,omitempty"`
	// Budgets that the selected namespaces share.
	Quota []RuleQuota `json:"quota,omitempty"`
}

// Audience names the requesters that a rule binds.
type Audience struct {
	// The kind of subject, or Custom for a class of callers.
	// +required
	// +kubebuilder:validation:Enum=User;Group;ServiceAccount;Custom
	Kind string `json:"kind"`
	// The subject's name. For Custom: CapsuleUser, Administrator, TenantOwner or Controller.
	// +required
	Name string `json:"name"`
}

// Enforcement is the admission part of a rule.
type Enforcement struct {
	// What a match means. The last allow or deny rule to match a value decides; audit only records an event.
	// +kubebuilder:default=deny
	Action RuleAction `json:"action,omitempty"`
	// Checks on Pods.
	Workloads *WorkloadRules `json:"workloads,omitempty"`
	// Checks on Services.
	Services *ServiceRules `json:"services,omitempty"`
	// Checks on the hostnames of routing objects.
	Ingress *IngressRules `json:"ingress,omitempty"`
	// Checks on, and values for, labels and annotations.
	Metadata []MetadataRule `json:"metadata,omitempty"`
}

// RuleAction is what a rule does with a value that it matches.
// +kubebuilder:validation:Enum=allow;deny;audit
type RuleAction string

// The actions of a rule.
const (
	RuleActionAllow RuleAction = "allow"
	RuleActionDeny  RuleAction = "deny"
	RuleActionAudit RuleAction = "audit"
)

// Matcher matches a string by list or by pattern.
type Matcher struct {
	// Values that match, compared exactly.
	Exact []string `json:"exact,omitempty"`
	// A regular expression (RE2). It matches anywhere unless anchored with ^ and $.
	Exp string `json:"exp,omitempty"`
	// Inverts the result.
	// +kubebuilder:default=false
	Negate bool `json:"negate,omitempty"`
}

// WorkloadRules checks Pods.
type WorkloadRules struct {
	// The parts of a Pod that registries and resources apply to. Empty means all.
	Targets []WorkloadTarget `json:"targets,omitempty"`
	// Matchers for whole image references, as written.
	Registries []RegistryMatcher `json:"registries,omitempty"`
	// Quality-of-service classes that match.
	QoSClasses []corev1.PodQOSClass `json:"qosClasses,omitempty"`
	// Matchers for the scheduler's name.
	Schedulers []Matcher `json:"schedulers,omitempty"`
	// How requests and limits are set and checked.
	Resources *ResourceRules `json:"resources,omitempty"`
}

// WorkloadTarget is a part of a Pod.
// +kubebuilder:validation:Enum=pod;pod/initcontainers;pod/ephemeralcontainers;pod/containers;pod/volumes
type WorkloadTarget string

// RegistryMatcher matches an image reference.
type RegistryMatcher struct {
	Matcher `json:",inline"`
	// Pull policies that an allowed image must use. Empty allows all.
	Policy []corev1.PullPolicy `json:"policy,omitempty"`
}

// ResourceRules governs requests and limits.
type ResourceRules struct {
	// The policy for each resource's request.
	Requests map[corev1.ResourceName]RequestPolicy `json:"requests,omitempty"`
	// The policy for each resource's limit.
	Limits map[corev1.ResourceName]LimitPolicy `json:"limits,omitempty"`
}

// RequestPolicy governs one resource request.
type RequestPolicy struct {
	// Preserve leaves the request alone, Default sets it when absent, Remove deletes it.
	// +required
	// +kubebuilder:validation:Enum=Preserve;Default;Remove
	Policy string `json:"policy"`
	// The quantity for Default.
	Value *resource.Quantity `json:"value,omitempty"`
}

// LimitPolicy governs one resource limit.
type LimitPolicy struct {
	// Preserve, Default and Remove work as for requests. MatchRequest copies the request; Ratio caps the limit at a multiple of it.
	// +required
	// +kubebuilder:validation:Enum=Preserve;Default;Remove;MatchRequest;Ratio
	Policy string `json:"policy"`
	// The quantity for Default, or the factor for Ratio.
	Value *resource.Quantity `json:"value,omitempty"`
}

// ServiceRules checks Services.
type ServiceRules struct {
	// Service types that match.
	// +kubebuilder:validation:items:Enum=ClusterIP;NodePort;LoadBalancer;ExternalName
	Types []corev1.ServiceType `json:"types,omitempty"`
	// Checks on ExternalName Services.
	ExternalNames *ExternalNameRules `json:"externalNames,omitempty"`
	// Checks on the external IPs of Services of any type.
	ExternalIPs *ExternalIPRules `json:"externalIPs,omitempty"`
	// Checks on LoadBalancer Services.
	LoadBalancers *LoadBalancerRules `json:"loadBalancers,omitempty"`
	// Checks on node ports.
	NodePorts *NodePortRules `json:"nodePorts,omitempty"`
}

// ExternalNameRules checks the target of ExternalName Services.
type ExternalNameRules struct {
	// Matchers for spec.externalName.
	Hostnames []Matcher `json:"hostnames,omitempty"`
}

// ExternalIPRules checks spec.externalIPs.
type ExternalIPRules struct {
	// Networks that each address is matched against. A deny rule with none refuses every address.
	CIDRs []string `json:"cidrs,omitempty"`
}

// LoadBalancerRules checks the addresses of LoadBalancer Services.
type LoadBalancerRules struct {
	// Networks that the load balancer's address and source ranges are matched against.
	CIDRs []string `json:"cidrs,omitempty"`
}

// NodePortRules checks node ports.
type NodePortRules struct {
	// Port ranges that match.
	Ports []PortRange `json:"ports,omitempty"`
}

// PortRange is an inclusive range of ports.
type PortRange struct {
	// The first port.
	// +required
	From int32 `json:"from"`
	// The last port.
	// +required
	To int32 `json:"to"`
}

// IngressRules checks hostnames.
type IngressRules struct {
	// The kinds whose hostnames are checked.
	// +kubebuilder:validation:items:Enum=Ingress;Route;ListenerSet;HTTPRoute;Gateway;TLSRoute;GRPCRoute
	Types []string `json:"types,omitempty"`
	// Matchers for each hostname.
	Hostnames []Matcher `json:"hostnames,omitempty"`
}

// MetadataRule governs the labels and annotations of some kinds.
type MetadataRule struct {
	// API groups, as "group" or "group/version", with "*" as a wildcard. Empty means the core group.
	APIGroups []string `json:"apiGroups,omitempty"`
	// Kinds, with "*" as a wildcard. Namespace is covered only when named.
	// +required
	Kinds []string `json:"kinds"`
	// The rule for each label key or key pattern.
	Labels map[string]MetadataValueRule `json:"labels,omitempty"`
	// The rule for each annotation key or key pattern.
	Annotations map[string]MetadataValueRule `json:"annotations,omitempty"`
}

// MetadataValueRule governs one metadata key.
type MetadataValueRule struct {
	// In an allow rule, whether the key must be present.
	// +kubebuilder:default=false
	Required bool `json:"required,omitempty"`
	// Matchers for the value.
	Values []Matcher `json:"values,omitempty"`
	// A value written when the key is absent.
	Default *string `json:"default,omitempty"`
	// A value that is always written.
	Managed *string `json:"managed,omitempty"`
}

// RulePermissions binds roles in the namespaces of a rule.
type RulePermissions struct {
	// RoleBindings to keep.
	Bindings []AdditionalRoleBinding `json:"bindings,omitempty"`
	// Roles for ServiceAccounts labelled projectcapsule.dev/promote=true.
	Promotions []RulePromotion `json:"promotions,omitempty"`
}

// RulePromotion gives promoted ServiceAccounts roles in all namespaces of a rule.
type RulePromotion struct {
	// The ClusterRoles to bind.
	ClusterRoles []string `json:"clusterRoles,omitempty"`
	// Narrows the promoted ServiceAccounts by label. Absent selects all.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// RuleQuota is a budget that the namespaces of a rule share.
type RuleQuota struct {
	// A name that is unique within the Tenant.
	// +required
	Name string `json:"name"`

	corev1.ResourceQuotaSpec `json:",inline"`
}
