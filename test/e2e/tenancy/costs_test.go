package tenancy

import (
	"slices"
	"testing"
	"time"

	"github.com/tenure-project/tenure/test/harness"
)

// Not parallel: a class that another test makes changes the status of every Tenant.
func TestANamespaceCostsTheSameWritesInASmallTenantAndALargeOne(t *testing.T) {
	for _, size := range []int{1, 12} {
		owner := cluster.TenantUser(t)
		tenant := cluster.CreateTenant(t, owner.Subject)
		var members []string
		for range size {
			members = append(members, owner.CreateNamespace(t, tenant.Name).Name)
		}
		cluster.AwaitTenant(t, tenant, members...)

		began := time.Now()
		added := owner.CreateNamespace(t, tenant.Name).Name
		writes := func() error {
			var seen []string
			for _, request := range cluster.AuditLog(t) {
				object := request.ObjectRef
				if object == nil || request.RequestReceivedTimestamp.Time.Before(began) ||
					slices.Contains([]string{"get", "list", "watch"}, request.Verb) || request.User.Username != harness.ManagerUsername {
					continue
				}
				// The RuleStatus of an earlier namespace may be late.
				if object.Namespace == added || object.Name == tenant.Name || (slices.Contains(members, object.Namespace) && object.Resource != "rulestatuses") {
					seen = append(seen, request.Verb+" "+object.Resource)
				}
			}
			slices.Sort(seen)
			// The owner has two roles, and the administrator one.
			return harness.Equal(seen, []string{"create rolebindings", "create rolebindings", "create rolebindings", "create rulestatuses", "patch rulestatuses", "patch tenants"})
		}
		harness.Eventually(t, writes)
		harness.Consistently(t, writes)
	}
}
