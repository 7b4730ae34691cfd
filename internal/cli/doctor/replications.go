package doctor

import (
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// checkReplications names the TenantResources that were stored with no author.
func checkReplications(e *checker) string {
	all, _ := known(e, "list the TenantResources", e.TenantResources)
	var settings v1beta2.ImpersonationConfiguration
	if config := e.Configuration.Value; config != nil {
		settings = ptr.Deref(config.Spec.Impersonation, settings)
	}
	for i := range all {
		if r := replication.Of(&all[i]); r.HasReplicatorRights(settings) {
			e.report(Warning, ReplicatorRights,
				fmt.Sprintf("The %s has no author, and keeps the wide rights of %s until its items change", r, tenancy.Replicator),
				fmt.Sprintf("Review it, and give it a spec.serviceAccount, or as an administrator the annotation %s=%s",
					v1beta2.AuthorAnnotation, replication.ByOwners))
		}
	}
	return "Every TenantResource acts as its author, an owner or a ServiceAccount"
}
