package v1beta2

const (
	// TenantUIDAnnotation holds the UID of the Tenant that an object's label names. It takes the place
	// of an owner reference where the object is to outlive the Tenant.
	TenantUIDAnnotation = "tenure.capsule.clastix.io/tenant-uid"
	// CordonedWhileRetained is the value of CordonedLabel on a namespace whose Tenant is absent.
	CordonedWhileRetained = "retained"
)
