package tenancy

import "slices"

// The manager never writes a replicated object as itself, since its own upkeep passes the webhooks
// unjudged. It impersonates a user, and adds a group that says what the write is for.
const (
	// Replicator is the user for replications that have neither a ServiceAccount nor an author.
	Replicator = "system:tenure:replicator"
	// TenantReplications is the group of the requests that are made for a TenantResource.
	TenantReplications = "system:tenure:tenant-replications"
	// GlobalReplications is that of the ones that are made for a GlobalTenantResource.
	GlobalReplications = "system:tenure:global-replications"
)

// ReplicatesForTenant reports whether the caller acts for a TenantResource. It is then a tenant
// user, whoever else it is.
func (c Caller) ReplicatesForTenant() bool { return slices.Contains(c.Groups, TenantReplications) }

func (c Caller) replicates() bool {
	return c.ReplicatesForTenant() || slices.Contains(c.Groups, GlobalReplications)
}
