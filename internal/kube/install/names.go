package install

// Names shared by the manager, the installer and the doctor.
const (
	// ManagerRole is the manager's ClusterRole, and its binding.
	ManagerRole = "tenure-manager"
	// LeaderLease is Capsule's too, so that in one namespace the two never reconcile at once.
	LeaderLease = "42c733ea.clastix.capsule.io"
	TenantCRD   = "tenants.capsule.clastix.io"
	// WebhookCreator is the value of v1beta2.CreatedByLabel on both webhook configurations.
	WebhookCreator = "controller"
	// WebhookSuffix ends the name of each of Tenure's webhooks.
	WebhookSuffix = ".tenure.capsule.clastix.io"
)
