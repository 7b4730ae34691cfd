package v1beta2

// Isolation holds the exceptions to what keeps a Tenant from the nodes, the platform and other Tenants. Its defaults are not
// stored. Setting it, even to {}, also isolates the namespaces that wait because something in them might break.
type Isolation struct {
	// The Pod Security level that every namespace enforces at least. The default is baseline. A stricter default of the cluster
	// still holds, and a level that the Tenant's metadata or rules set wins over both.
	PodSecurity PodSecurityLevel `json:"podSecurity,omitempty"`
	// Which tenant namespaces may connect to the Tenant's Pods: any (None, the default), the Tenant's, or only the Pod's own.
	// Namespaces of no Tenant always may.
	Network NetworkIsolation `json:"network,omitempty"`
	// What is admitted although it can affect others.
	// +listType=set
	Allow []IsolationException `json:"allow,omitempty"`
}

// PodSecurityLevel is a level of Kubernetes' Pod Security Standards.
// +kubebuilder:validation:Enum=privileged;baseline;restricted
type PodSecurityLevel string

// The levels.
const (
	PodSecurityPrivileged PodSecurityLevel = "privileged"
	PodSecurityBaseline   PodSecurityLevel = "baseline"
	PodSecurityRestricted PodSecurityLevel = "restricted"
)

// NetworkIsolation says which NetworkPolicy a Tenant's namespaces get.
// +kubebuilder:validation:Enum=None;Tenant;Namespace
type NetworkIsolation string

// The degrees of network isolation.
const (
	NetworkIsolationNone      NetworkIsolation = "None"
	NetworkIsolationTenant    NetworkIsolation = "Tenant"
	NetworkIsolationNamespace NetworkIsolation = "Namespace"
)

// IsolationException lifts one default restriction.
// +kubebuilder:validation:Enum=ExternalIPs;SystemPriorityClasses;SharedHostnames;SelectorLabels
type IsolationException string

// The exceptions.
const (
	// AllowExternalIPs admits any spec.externalIPs of a Service.
	AllowExternalIPs IsolationException = "ExternalIPs"
	// AllowSystemPriorityClasses admits Pods with a system-* priority class.
	AllowSystemPriorityClasses IsolationException = "SystemPriorityClasses"
	// AllowSharedHostnames admits a hostname that is in use outside the Tenant.
	AllowSharedHostnames IsolationException = "SharedHostnames"
	// AllowSelectorLabels lets owners change the namespace labels that rules, budgets and pools select by.
	AllowSelectorLabels IsolationException = "SelectorLabels"
)

// The keys that record the isolation of a namespace. Only Tenure changes them.
const (
	// IsolatedLabel marks an isolated namespace. Its value is the Pod Security level that the Tenant last asked of it.
	IsolatedLabel = "tenure-project.github.io/isolated"
	// SystemPriorityLabel, set to SystemPriorityDenied, puts a namespace under the policy against system-* priority classes.
	SystemPriorityLabel  = "tenure-project.github.io/system-priority-classes"
	SystemPriorityDenied = "denied"
	// NotIsolatedAnnotation says why a namespace waits for spec.isolation.
	NotIsolatedAnnotation = "tenure-project.github.io/not-isolated"
	// SharedHostnamesAnnotation lists the hostnames that a namespace was found to share, and may therefore use again.
	SharedHostnamesAnnotation = "tenure-project.github.io/shared-hostnames"
)

// IsolatedCondition is True when all of a Tenant's namespaces are isolated.
const IsolatedCondition = "Isolated"

// WouldBreakReason is that of an IsolatedCondition that is False.
const WouldBreakReason = "WorkloadsMightBreak"
