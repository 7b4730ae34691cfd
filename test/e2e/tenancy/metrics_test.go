package tenancy

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/test/harness"
)

// allMetrics joins the replicas' answers, since only the leader need report.
func allMetrics(t *testing.T) string {
	t.Helper()
	var text strings.Builder
	for _, manager := range cluster.Managers {
		for line := range strings.Lines(manager.Metrics(t)) {
			if strings.HasPrefix(line, "capsule_") {
				text.WriteString(line)
			}
		}
	}
	return text.String()
}

// webhookCalls counts those of admission. The API server asks for conversions in the background, whenever a Tenant changes.
func webhookCalls(t *testing.T) (calls int) {
	t.Helper()
	for _, manager := range cluster.Managers {
		for line := range strings.Lines(manager.Metrics(t)) {
			if strings.HasPrefix(line, "controller_runtime_webhook_requests_total{") && !strings.Contains(line, `webhook="/convert"`) {
				count, err := strconv.Atoi(strings.Fields(line)[1])
				admitted(t, err)
				calls += count
			}
		}
	}
	return calls
}

func awaitSeries(t *testing.T, series ...string) {
	t.Helper()
	harness.Eventually(t, func() error { return harness.Contains(allMetrics(t), series...) })
}

func awaitNoSeriesAbout(t *testing.T, name string) {
	t.Helper()
	harness.Eventually(t, func() error {
		for line := range strings.Lines(allMetrics(t)) {
			if strings.Contains(line, `"`+name+`"`) {
				return fmt.Errorf("still reported: %s", line)
			}
		}
		return nil
	})
}

func TestMetricsFollowTheirObjects(t *testing.T) {
	t.Parallel()
	team := newTeam(t, withQuota(4))
	owner := createTenantOwner(t, harness.Group(harness.UniqueName("group")), nil)
	tenant, namespace := `tenant="`+team.tenant.Name+`"}`, `target_namespace="`+team.namespace.Name+`",`
	awaitSeries(t,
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

	admitted(t, send(t, "update", cluster.Administrator, team.namespace, detach))
	awaitNoSeriesAbout(t, team.namespace.Name)
	admitted(t, cluster.ClusterAdmin.Delete(t.Context(), team.tenant))
	awaitNoSeriesAbout(t, team.tenant.Name)
	admitted(t, cluster.ClusterAdmin.Delete(t.Context(), owner))
	awaitNoSeriesAbout(t, owner.Name)
}
