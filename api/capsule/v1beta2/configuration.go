package v1beta2

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CapsuleConfiguration holds the cluster-wide settings. Only the one that the manager was told to
// use is active, and edits to it apply without a restart.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type CapsuleConfiguration struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The settings.
	// +required
	Spec CapsuleConfigurationSpec `json:"spec"`
	// What the manager last observed.
	Status CapsuleConfigurationStatus `json:"status,omitzero"`
}

// CapsuleConfigurationList is a list of CapsuleConfigurations.
// +kubebuilder:object:root=true
type CapsuleConfigurationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []CapsuleConfiguration `json:"items"`
}

// CapsuleConfigurationSpec holds the settings.
type CapsuleConfigurationSpec struct {
	// Tenant users: they may create namespaces in the Tenants that they own, and are bound by those Tenants' rules.
	Users []Subject `json:"users,omitempty"`
	// User names added to users. Deprecated in favour of users.
	UserNames []string `json:"userNames,omitempty"`
	// Group names added to users. Deprecated in favour of users.
	UserGroups []string `json:"userGroups,omitempty"`
	// A caller in any of these groups is neither a tenant user nor an administrator.
	IgnoreUserWithGroups []string `json:"ignoreUserWithGroups,omitempty"`
	// Subjects that own every Tenant, may move namespaces between them, and may edit generated objects.
	Administrators []Subject `json:"administrators,omitempty"`
	// Tenant users that create namespaces by server-side apply directly at the API server. That takes the right to patch every
	// namespace, which lets them read any Namespace object. Clients of the proxy do not need it.
	NamespaceAppliers []Subject `json:"namespaceAppliers,omitempty"`
	// Lets owners promote ServiceAccounts, in the Tenants that allow it too.
	// +kubebuilder:default=false
	AllowServiceAccountPromotion bool `json:"allowServiceAccountPromotion,omitempty"`
	// Whether namespace names must start with "<tenant>-". A Tenant can override it.
	// +kubebuilder:default=false
	ForceTenantPrefix bool `json:"forceTenantPrefix,omitempty"`
	// A regular expression (RE2, unanchored) for names that no Tenant's new namespace may have.
	ProtectedNamespaceRegex string `json:"protectedNamespaceRegex,omitempty"`
	// Node metadata that tenant users may not change.
	NodeMetadata *NodeMetadata `json:"nodeMetadata,omitempty"`
	// Stricter readings of the rules of every Tenant.
	Rules RulesConfiguration `json:"rules,omitzero"`
	// The ClusterRoles that the manager maintains and hands out.
	// +required
	// +kubebuilder:default={}
	RBAC *RBACConfiguration `json:"rbac,omitempty"`
	// Where events go.
	// +kubebuilder:default={namespace: default}
	Events *EventsConfiguration `json:"events,omitempty"`
	// Accepted and without effect: caches follow watches and need no flushing.
	// +required
	// +kubebuilder:default="24h"
	CacheInvalidation string `json:"cacheInvalidation,omitempty"`
	// Makes the manager issue and renew its own webhook certificate.
	// +required
	// +kubebuilder:default=false
	EnableTLSReconciler bool `json:"enableTLSReconciler"`
	// Names of the manager's own objects.
	// +kubebuilder:default={TLSSecretName: capsule-tls, mutatingWebhookConfigurationName: capsule-mutating-webhook-configuration, validatingWebhookConfigurationName: capsule-validating-webhook-configuration}
	Overrides *Overrides `json:"overrides,omitempty"`
	// The names and the address of the webhook configurations. The manager derives their rules.
	Admission *AdmissionConfiguration `json:"admission,omitempty"`
	// How replication acts on behalf of ServiceAccounts.
	Impersonation *ImpersonationConfiguration `json:"impersonation,omitempty"`
}

// NodeMetadata protects labels and annotations of Nodes.
type NodeMetadata struct {
	// Label keys that tenant users may not add, change or remove.
	ForbiddenLabels *DenyList `json:"forbiddenLabels,omitempty"`
	// Annotation keys that tenant users may not add, change or remove.
	ForbiddenAnnotations *DenyList `json:"forbiddenAnnotations,omitempty"`
}

// RulesConfiguration holds stricter readings of rules.
type RulesConfiguration struct {
	// Lets only administrators set the namespace labels that a rule's namespaceSelector reads, even on a new namespace.
	ReserveSelectorLabels bool `json:"reserveSelectorLabels,omitempty"`
	// Accepted and without effect: an empty label or annotation is always validated.
	JudgeEmptyValues bool `json:"judgeEmptyValues,omitempty"`
}

// RBACConfiguration names ClusterRoles.
type RBACConfiguration struct {
	// The ClusterRole, and its binding, that lets tenant users create namespaces.
	// +kubebuilder:default=capsule-namespace-provisioner
	Provisioner string `json:"provisioner,omitempty"`
	// The ClusterRole that lets its holder delete the namespace in which it is bound.
	// +kubebuilder:default=capsule-namespace-deleter
	Deleter string `json:"deleter,omitempty"`
	// ClusterRoles bound to administrators in every Tenant.
	// +kubebuilder:default={capsule-namespace-deleter}
	AdministrationClusterRoles []string `json:"administrationClusterRoles,omitzero"`
	// ClusterRoles bound to promoted ServiceAccounts in their Tenant.
	// +kubebuilder:default={capsule-namespace-provisioner,capsule-namespace-deleter}
	PromotionClusterRoles []string `json:"promotionClusterRoles,omitzero"`
}

// EventsConfiguration says where events go.
type EventsConfiguration struct {
	// The namespace for events about cluster-scoped objects.
	// +kubebuilder:default=default
	Namespace string `json:"namespace,omitempty"`
}

// Overrides names the manager's own objects.
type Overrides struct {
	// The Secret, in the manager's namespace, that holds the webhook certificate.
	// +required
	// +kubebuilder:default=capsule-tls
	TLSSecretName string `json:"TLSSecretName,omitempty"`
	// Deprecated and without effect: use admission.mutating.name.
	// +required
	// +kubebuilder:default=capsule-mutating-webhook-configuration
	MutatingWebhookConfigurationName string `json:"mutatingWebhookConfigurationName,omitempty"`
	// Deprecated and without effect: use admission.validating.name.
	// +required
	// +kubebuilder:default=capsule-validating-webhook-configuration
	ValidatingWebhookConfigurationName string `json:"validatingWebhookConfigurationName,omitempty"`
}

// ImpersonationConfiguration says how replication reaches the API server.
type ImpersonationConfiguration struct {
	// The API server's address. Empty means the manager's own.
	Endpoint string `json:"endpoint,omitempty"`
	// The Secret that holds that server's CA.
	CASecretName string `json:"caSecretName,omitempty"`
	// The namespace of that Secret.
	CASecretNamespace string `json:"caSecretNamespace,omitempty"`
	// The key of the CA in that Secret.
	// +kubebuilder:default=ca.crt
	CASecretKey string `json:"caSecretKey,omitempty"`
	// Skips the check of that server's certificate.
	// +kubebuilder:default=false
	SkipTLSVerify bool `json:"skipTlsVerify,omitempty"`
	// The ServiceAccount for cluster-wide replications that name none. Set it together with its namespace.
	GlobalDefaultServiceAccount string `json:"globalDefaultServiceAccount,omitempty"`
	// The namespace of that ServiceAccount.
	GlobalDefaultServiceAccountNamespace string `json:"globalDefaultServiceAccountNamespace,omitempty"`
	// The ServiceAccount for a tenant's replications that name none.
	TenantDefaultServiceAccount string `json:"tenantDefaultServiceAccount,omitempty"`
}

// CapsuleConfigurationStatus reports on the active configuration.
type CapsuleConfigurationStatus struct {
	ObservedStatus `json:",inline"`
	// Every tenant user: those listed here and every aggregating TenantOwner, sorted.
	Users []Subject `json:"users,omitempty"`
	// The names of all Tenants, sorted.
	Tenants []string `json:"tenants,omitempty"`
	// The Pod Security level that the API server enforces in a namespace without a label. Tenure never sets a lower one by itself.
	DefaultPodSecurity PodSecurityLevel `json:"defaultPodSecurity,omitempty"`
	// The flags of the leading manager that change answers. The commands read them.
	Manager *ManagerSettings `json:"manager,omitempty"`
	// The same for the running proxies, with one item if they agree. That of the one that started last comes first.
	Proxies []ProxyFlags `json:"proxies,omitempty"`
}

// ManagerSettings are flags of the manager.
type ManagerSettings struct {
	// The namespace of the manager's ServiceAccount.
	Namespace string `json:"namespace"`
	// Its name.
	ServiceAccount string `json:"serviceAccount"`
	// A Tenant's namespaces outlive it.
	RetainNamespaces bool `json:"retainNamespaces,omitempty"`
	// Every object that is written in a Tenant's namespace gets the Tenant's name as a label.
	LabelObjects bool `json:"labelObjects,omitempty"`
	// Custom quotas deny nothing.
	CustomQuotasReportOnly bool `json:"customQuotasReportOnly,omitempty"`
	// The namespaces in which NetBird objects are honoured. No tenant user may create one of them.
	NetBirdNamespaces []string `json:"netBirdNamespaces,omitempty"`
}

// GrantMode names the only spelling of a grant that counts, ProxySettings or ClusterResources, or is empty for both.
type GrantMode string

// ProxyFlags are flags of the proxy.
type ProxyFlags struct {
	Mode GrantMode `json:"mode,omitempty"`
	// A ProxySetting may open more than its Tenant has.
	Unconfined bool `json:"unconfined,omitempty"`
	// Namespaces are shown to the subjects of their RoleBindings.
	Reflection bool `json:"reflection,omitempty"`
	// The users whose requests are all forwarded.
	IgnoredUsers []string `json:"ignoredUsers,omitempty"`
	// The groups whose requests are all forwarded.
	IgnoredGroups []string `json:"ignoredGroups,omitempty"`
}
