package tenancy

import (
	"slices"
	"testing"
	"time"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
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
			for _, request := range cluster.ManagerWrites(t) {
				object := request.ObjectRef
				if request.RequestReceivedTimestamp.Time.Before(began) {
					continue
				}
				// The RuleStatus of an earlier namespace may be late.
				if object.Namespace == added || object.Name == tenant.Name ||
					(slices.Contains(members, object.Namespace) && object.Resource != "rulestatuses") {
					seen = append(seen, request.Verb+" "+object.Resource)
				}
			}
			slices.Sort(seen)
			// The owner has three roles, and the administrator one.
			return harness.Equal(seen, []string{
				"create rolebindings", "create rolebindings", "create rolebindings", "create rolebindings", "create rulestatuses",
				"patch rulestatuses", "patch tenants",
			})
		}
		harness.Eventually(t, writes)
		harness.Consistently(t, writes)
	}
}

// It runs alone, so that the whole cluster is idle.
func TestIdleClusterSeesNoWrites(t *testing.T) {
	const teams = 3
	for range teams {
		cluster.NewTeam(t, harness.WithSpec(`{
			nodeSelector: {a: "1", b: "2"}, namespaceOptions: {quota: 3, additionalMetadata: {labels: {c: "3"}}},
			additionalRoleBindings: [{clusterRoleName: view,
			subjects: [{kind: Group, name: auditors}, {kind: ServiceAccount, name: local}]}]}`))
	}
	var tenants v1beta2.TenantList
	harness.Must(t, cluster.ClusterAdmin.List(t.Context(), &tenants))
	cluster.AwaitIdle(t)
	began := time.Now()

	// A new leader reconciles everything, and must find nothing to do. The restart also resets the counts of reconciles.
	for _, manager := range cluster.Managers {
		harness.WantEqual(t, manager.Stop(), true)
	}
	for _, manager := range cluster.Managers {
		manager.Start(t)
	}
	cluster.AwaitReconciles(t, "capsuleconfiguration", 1)
	cluster.AwaitReconciles(t, "tenant", len(tenants.Items))
	cluster.AwaitReconciles(t, "rulestatus", teams)
	cluster.WantNoWritesSince(t, began)
}
