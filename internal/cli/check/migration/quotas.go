package migration

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// highestOldCount is the highest limit on a count of objects that Capsule applies.
const highestOldCount = 511

func sharedLimits(_ *snapshot.Snapshot, tenant *v1beta2.Tenant, report reporter) {
	if quotas := ptr.Deref(tenant.Spec.ResourceQuotas, v1beta2.ResourceQuotas{}); len(quotas.Items) > 0 && quotas.Scope != v1beta2.ResourceQuotaScopeNamespace {
		report(spec.Child("resourceQuotas"), "admission holds the Tenant's total to these limits")
	}
	for _, count := range tenancy.CompileTenant(tenant).Counts {
		if count.Limit > highestOldCount {
			report(annotationsPath.Key(v1beta2.ObjectCountAnnotationPrefix+count.Suffix), fmt.Sprintf("the limit of %d comes into force", count.Limit))
		}
	}
}

func quotaOutsideTenants(w *snapshot.Snapshot, quota *v1beta2.GlobalResourceQuota, report reporter) {
	if outside := slices.DeleteFunc(slices.Clone(quota.Status.Namespaces), func(name string) bool { return w.TenantOf(name) != nil }); len(outside) > 0 {
		report(spec.Child("namespaceSelectors"), "admission applies it outside Tenants too, in "+policy.Enumerate(outside))
	}
}

func customQuotaSpec(object client.Object) *v1beta2.CustomQuotaSpec {
	switch quota := object.(type) {
	case *v1beta2.CustomQuota:
		return &quota.Spec
	case *v1beta2.GlobalCustomQuota:
		return &quota.Spec.CustomQuotaSpec
	}
	return nil
}

func customQuota(_ *snapshot.Snapshot, object client.Object, report reporter) {
	if quota := customQuotaSpec(object); quota != nil {
		report(spec.Child("limit"), fmt.Sprintf("what would pass %s is refused, unless the manager has --custom-quotas-report-only", &quota.Limit))
	}
}

func waitingClaim(_ *snapshot.Snapshot, claim *v1beta2.ResourcePoolClaim, report reporter) {
	if meta.IsStatusConditionTrue(claim.Status.Conditions, v1beta2.ExhaustedCondition) {
		report(nil, "is waiting: it gets released capacity only once that is unused, and goes with its pool only under deleteBoundResources")
	}
}
