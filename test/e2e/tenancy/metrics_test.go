package tenancy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/test/harness"
)

func awaitNoSeriesAbout(t *testing.T, name string) {
	t.Helper()
	harness.Eventually(t, func() error {
		for line := range strings.Lines(cluster.ManagerMetrics(t)) {
			if strings.HasPrefix(line, "capsule_") && strings.Contains(line, `"`+name+`"`) {
				return fmt.Errorf("still reported: %s", line)
			}
		}
		return nil
	})
}

func TestMetricsFollowTheirObjects(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t, withQuota(4))
	owner := createTenantOwner(t, harness.Group(harness.UniqueName("group")), nil)
	tenant, namespace := `tenant="`+team.Tenant.Name+`"}`, `target_namespace="`+team.Namespace.Name+`",`
	cluster.AwaitSeries(t,
		`capsule_tenant_namespace_count{`+tenant+` 1`,
		`capsule_tenant_namespace_relationship{`+namespace+tenant+` 1`,
		`capsule_tenant_condition{condition="Ready",`+tenant+` 1`,
		`capsule_tenant_condition{condition="Cordoned",`+tenant+` 0`,
		`capsule_tenant_namespace_condition{condition="Ready",`+namespace+tenant+` 1`,
		`capsule_tenant_namespace_condition{condition="Cordoned",`+namespace+tenant+` 0`,
		`capsule_tenant_resource_usage{resource="namespaces",resourcequotaindex="",`+tenant+` 1`,
		`capsule_tenant_resource_limit{resource="namespaces",resourcequotaindex="",`+tenant+` 4`,
		`capsule_config_condition{condition="Ready",name="default"} 1`,
		`capsule_tenantowner_condition{condition="Ready",name="`+owner.Name+`"} 1`,
	)

	harness.Must(t, send(t, "update", cluster.Administrator, team.Namespace, detach))
	awaitNoSeriesAbout(t, team.Namespace.Name)
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), team.Tenant))
	awaitNoSeriesAbout(t, team.Tenant.Name)
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), owner))
	awaitNoSeriesAbout(t, owner.Name)
}
