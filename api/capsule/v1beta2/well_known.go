package v1beta2

// Labels that Tenure reads or writes.
const (
	// TenantLabel names the Tenant of a namespace or a PersistentVolume.
	TenantLabel = "capsule.clastix.io/tenant"
	// TenantObjectLabel names the Tenant of a generated object, or the one a TenantOwner joins.
	TenantObjectLabel = "projectcapsule.dev/tenant"
	// ManagedByTenantLabel is the older spelling of TenantObjectLabel.
	ManagedByTenantLabel = "capsule.clastix.io/managed-by"
	// ManagedByLabel, set to ManagedByController, reserves an object to administrators.
	ManagedByLabel = "projectcapsule.dev/managed-by"
	// ManagedByController is the value of ManagedByLabel on generated objects.
	ManagedByController = "controller"
	// CreatedByLabel marks the cluster-wide objects that the manager maintains.
	CreatedByLabel = "projectcapsule.dev/created-by"
	// RoleBindingLabel holds the hash of a generated RoleBinding.
	RoleBindingLabel = "capsule.clastix.io/role-binding"
	// ResourceQuotaLabel holds the index of a generated ResourceQuota among the Tenant's items.
	ResourceQuotaLabel = "capsule.clastix.io/resource-quota"
	// LimitRangeLabel does the same for a LimitRange.
	LimitRangeLabel = "capsule.clastix.io/limit-range"
	// NetworkPolicyLabel does the same for a NetworkPolicy.
	NetworkPolicyLabel = "capsule.clastix.io/network-policy"
	// CordonedLabel, set to "true" on a namespace, freezes it for tenant users.
	CordonedLabel = "projectcapsule.dev/cordoned"
	// CustomResourcesLabel marks the namespaces of a Tenant that limits object counts.
	CustomResourcesLabel = "projectcapsule.dev/custom-resources"
	// OwnerPromotionLabel, set to "true" on a ServiceAccount, makes it an owner of its Tenant.
	OwnerPromotionLabel = "owner.projectcapsule.dev/promote"
	// RulePromotionLabel offers a ServiceAccount to the promotions of a Tenant's rules.
	RulePromotionLabel = "projectcapsule.dev/promote"
	// JudgedLabel on a namespace sends more of its writes to the validating webhook. It is ReachPods or ReachAll.
	JudgedLabel = "tenure.capsule.clastix.io/judged"
	// MutatedLabel does the same for the mutating webhook.
	MutatedLabel = "tenure.capsule.clastix.io/mutated"
)

// The values of JudgedLabel and MutatedLabel.
const (
	ReachPods = "pods"
	ReachAll  = "all"
)

// Annotations that Tenure reads or writes.
const (
	// NodeSelectorAnnotation is what the API server's PodNodeSelector plugin reads on a namespace.
	NodeSelectorAnnotation = "scheduler.alpha.kubernetes.io/node-selector"
	// ObjectCountAnnotationPrefix starts the Tenant annotations that limit object counts.
	ObjectCountAnnotationPrefix = "quota.resources.capsule.clastix.io/"
	// UsedCountAnnotationPrefix starts those in which the manager publishes the counts.
	UsedCountAnnotationPrefix = "used.resources.capsule.clastix.io/"
)

// Finalizer holds a Tenant while it has namespaces.
const Finalizer = "controller.projectcapsule.dev/finalize"

// Condition types.
const (
	ReadyCondition       = "Ready"
	CordonedCondition    = "Cordoned"
	TerminatingCondition = "Terminating"
	// GrantsEffectiveCondition is False when a proxy grant opens less than it appears to.
	GrantsEffectiveCondition = "GrantsEffective"
)

// Condition reasons.
const (
	SucceededReason               = "Succeeded"
	FailedReason                  = "Failed"
	ReconcilingReason             = "Reconciling"
	ActiveReason                  = "Active"
	CordonedReason                = "Cordoned"
	TerminatingReason             = "Terminating"
	PendingUnmanagedContentReason = "PendingUnmanagedContent"
	IneffectiveEntriesReason      = "IneffectiveEntries"
)

const (
	// TenantUIDAnnotation holds the UID of the Tenant that an object's label names. It takes the place
	// of an owner reference where the object is to outlive the Tenant.
	TenantUIDAnnotation = "tenure.capsule.clastix.io/tenant-uid"
	// CordonedWhileRetained is the value of CordonedLabel on a namespace whose Tenant is absent.
	CordonedWhileRetained = "retained"
	// RetainedSinceAnnotation holds the time at which the manager found the Tenant of such a namespace absent.
	RetainedSinceAnnotation = "tenure-project.github.io/retained-since"
	// OwnersAnnotation records, on a namespace, a volume or a TenantOwner, its Tenant and that Tenant's own spec.owners.
	OwnersAnnotation = "tenure-project.github.io/owners"
	// InheritAnnotation with "true" on a Tenant gives it what an earlier Tenant of its name had, whoever owned that.
	InheritAnnotation = "tenure-project.github.io/inherit"
	// InheritedCondition is False while namespaces of an earlier Tenant of that name are withheld, and is otherwise absent.
	InheritedCondition = "Inherited"
	// NoOwnerInCommonReason is its reason.
	NoOwnerInCommonReason = "NoOwnerInCommon"
	// ManagedKeysAnnotation lists the labels and annotations that a Tenant has put on an object, so that they can be taken off again.
	ManagedKeysAnnotation = "tenure-project.github.io/managed-keys"
	// DeclaredLabelsAnnotation lists the labels that a namespace has from its entry in spec.namespaces.
	DeclaredLabelsAnnotation = "tenure-project.github.io/declared-labels"
	// OwnersAreUsersCondition names the owners of a Tenant who may be unable to create namespaces, and is otherwise absent.
	OwnersAreUsersCondition = "OwnersAreUsers"
	// NotDeclaredReason is its reason.
	NotDeclaredReason = "NotDeclared"
	// AcceptAnnotationPrefix and a rule of tenure check make a key that accepts that rule's findings on an object. The value is the reason.
	AcceptAnnotationPrefix = "accept.tenure-project.github.io/"
	// PruneDataAnnotation with "true" on a replication lets it delete the kinds of object whose deletion destroys data.
	PruneDataAnnotation = "tenure-project.github.io/prune-data"
)
