package migration

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// highestOldCount is the highest limit on a count of objects that Capsule applies.
const highestOldCount = 511

func sharedLimits(_ *snapshot.Snapshot, tenant *v1beta2.Tenant, report reporter) {
	if quotas := tenant.Spec.ResourceQuotas; quotas != nil && len(quotas.Items) > 0 && quotas.Scope != v1beta2.ResourceQuotaScopeNamespace {
		report(spec.Child("resourceQuotas"), "admission holds the Tenant's total to these limits")
	}
	for _, count := range tenancy.CompileTenant(tenant).Counts {
		if count.Limit > highestOldCount {
			report(annotationsPath.Key(v1beta2.ObjectCountAnnotationPrefix+count.Suffix),
				fmt.Sprintf("the limit of %d comes into force", count.Limit))
		}
	}
}

func quotaOutsideTenants(s *snapshot.Snapshot, quota *v1beta2.GlobalResourceQuota, report reporter) {
	outside := slices.DeleteFunc(slices.Clone(quota.Status.Namespaces), func(name string) bool { return s.TenantOf(name) != nil })
	if len(outside) > 0 {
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
		report(spec.Child("limit"), "what would pass "+quota.Limit.String()+" is refused, unless the manager has --custom-quotas-report-only")
	}
}

func waitingClaim(_ *snapshot.Snapshot, claim *v1beta2.ResourcePoolClaim, report reporter) {
	if meta.IsStatusConditionTrue(claim.Status.Conditions, v1beta2.ExhaustedCondition) {
		report(nil, "is waiting: it gets released capacity only once that is unused, and goes with its pool only under deleteBoundResources")
	}
}

// authorless names the TenantResources whose rights nobody was seen to hold.
func authorless(s *snapshot.Snapshot, resource *v1beta2.TenantResource, report reporter) {
	const remedy = "; review it, and give it a spec.serviceAccount"
	settings := ptr.Deref(s.Configuration().Spec.Impersonation, v1beta2.ImpersonationConfiguration{})
	identity, err := replication.Of(resource).Identity(settings, s.OwnersIn(resource.Namespace))
	switch {
	case err != nil:
		report(nil, "cannot run: "+err.Error())
	case identity.Username == tenancy.Replicator:
		report(nil, "has neither an account nor a recorded author, and so has the wide rights of "+tenancy.Replicator+remedy)
	case identity.Account == nil && resource.Status.ActingAs == "":
		// Only Tenure's admission keeps that annotation honest.
		report(annotationsPath.Key(v1beta2.AuthorAnnotation),
			fmt.Sprintf("makes it act as %q, and may not have been written by Tenure", identity.Username)+remedy)
	}
}

func replicatedItems(_ *snapshot.Snapshot, object client.Object, report reporter) {
	subject := replication.Of(object)
	for i, entry := range entriesOf(object) {
		for j, source := range entry.NamespacedItems {
			path := spec.Child("resources").Index(i).Child("namespacedItems").Index(j)
			switch {
			case strings.Contains(source.Name+source.Namespace+ptr.To(ptr.Deref(source.Selector, metav1.LabelSelector{})).String(), "{{"):
				report(path, "its placeholders are replaced for each target")
			case subject.Global == nil && source.Namespace != "" && source.Namespace != subject.Namespace:
				report(path, "is copied into the TenantResource's own namespace too")
			}
		}
	}
	if subject.Status != nil && subject.Status.Size > replication.MaxItems {
		report(nil, fmt.Sprintf("has %d items, and a replication may have %d; split it", subject.Status.Size, replication.MaxItems))
	}
}

func entriesOf(object client.Object) []v1beta2.ReplicationEntry {
	return ptr.Deref(replication.Of(object).Spec, v1beta2.ReplicationSpec{}).Resources
}
