package policies

import (
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// exampleChecks holds, for each Tenant of the manual, a sample of what it is said to do.
var exampleChecks = map[string]func(*testing.T, harness.Team){
	"pods": func(t *testing.T, m harness.Team) {
		t.Helper()
		harness.WantAdmitted(t, m, podOf("eu.corp.io/app"))
		m.WantDenied(t, podOf("nginx"), "MissingFQCI")
		m.WantDenied(t, harness.Parse[*resourcev1.ResourceClaim](`spec: {devices: {requests: [{name: a,
			exactly: {deviceClassName: other}}]}}`), "ForbiddenDeviceClass")
	},
	"storage": func(t *testing.T, m harness.Team) {
		t.Helper()
		harness.WantEqual(t, harness.WantAdmitted(t, m, claim(`{}`)).Spec.StorageClassName, new("standard"))
	},
	"edge": func(t *testing.T, m harness.Team) {
		t.Helper()
		harness.WantEqual(t, classesOf(harness.WantAdmitted(t, m, ingress("shop.oil.example.com/", "*.oil.example.com/"))), "nginx/")
		m.WantDenied(t, ingress("gas.example.com/"), "IngressHostnameNotValid")
	},
	"services": func(t *testing.T, m harness.Team) {
		t.Helper()
		harness.WantAdmitted(t, m, service(`{type: LoadBalancer, externalIPs: [192.0.2.1]}`))
		m.WantDenied(t, service(`type: NodePort`), "ForbiddenNodePort")
	},
	"stamped": func(t *testing.T, m harness.Team) {
		t.Helper()
		harness.WantEqual(t, harness.WantAdmitted(t, m, pod(`{}`)).Labels, pairs{"zone": "inner"})
	},
	"counted": func(t *testing.T, m harness.Team) {
		t.Helper()
		harness.MustCreate(t, m, &corev1.Secret{})
		awaitCounts(t, m, pairs{secrets: "1", "cronjobs.batch_v1": "0"})
	},
	"limited": func(t *testing.T, m harness.Team) {
		t.Helper()
		for _, object := range generatedObjects(m, 0) {
			harness.Must(t, cluster.Refresh(t, object))
		}
	},
}

func TestTheExamplesOfTheManualWork(t *testing.T) {
	t.Parallel()
	var tenants []string
	for _, block := range harness.CodeBlocks(harness.DocsPage(t, "policies.md"), "yaml") {
		if strings.Contains(block, "kind: CapsuleConfiguration") {
			// The active configuration is shared with other tests.
			configuration := harness.Parse[*v1beta2.CapsuleConfiguration](block)
			configuration.Name = harness.UniqueName("example")
			harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), configuration, client.DryRunAll))
			continue
		}
		tenant := harness.Parse[*v1beta2.Tenant](block)
		namespace := &corev1.Namespace{
			ObjectMeta: harness.Labelled(harness.UniqueName(tenant.Name), pairs{harness.TenantLabel: tenant.Name}),
		}
		cluster.Create(t, tenant)
		harness.Must(t, cluster.Administrator.Create(t.Context(), namespace))
		cluster.AwaitTenant(t, tenant, namespace.Name)
		m := cluster.TeamOf(cluster.ClusterAdmin, tenant, namespace)
		cluster.EnsureDefaultAccount(t, namespace.Name)
		tenants = append(tenants, tenant.Name)
		if check := exampleChecks[tenant.Name]; check != nil {
			check(t, m)
		}
	}
	harness.WantEqual(t, slices.Sorted(slices.Values(tenants)), slices.Sorted(maps.Keys(exampleChecks)))
}
