package policies

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// promises holds, for each Tenant of the manual, a sample of what it is said to do.
var promises = map[string]func(*testing.T, team){
	"pods": func(t *testing.T, m team) {
		t.Helper()
		admits(t, m, podOf("eu.corp.io/app"))
		refuses(t, m, podOf("nginx"), "MissingFQCI")
		refuses(t, m, parse[resourcev1.ResourceClaim](`spec: {devices: {requests: [{name: a, exactly: {deviceClassName: other}}]}}`), "ForbiddenDeviceClass")
	},
	"storage": func(t *testing.T, m team) {
		t.Helper()
		harness.WantEqual(t, admits(t, m, claim(`{}`)).Spec.StorageClassName, new("standard"))
	},
	"edge": func(t *testing.T, m team) {
		t.Helper()
		harness.WantEqual(t, classesOf(admits(t, m, ingress("shop.oil.example.com/", "*.oil.example.com/"))), "nginx/")
		refuses(t, m, ingress("gas.example.com/"), "IngressHostnameNotValid")
	},
	"services": func(t *testing.T, m team) {
		t.Helper()
		admits(t, m, service(`{type: LoadBalancer, externalIPs: [192.0.2.1]}`))
		refuses(t, m, service(`type: NodePort`), "ForbiddenNodePort")
	},
	"stamped": func(t *testing.T, m team) {
		t.Helper()
		harness.WantEqual(t, admits(t, m, pod(`{}`)).Labels, pairs{"zone": "inner"})
	},
	"counted": func(t *testing.T, m team) {
		t.Helper()
		create(t, m, &corev1.Secret{})
		m.awaitCounts(t, pairs{secrets: "1", "cronjobs.batch_v1": "0"})
	},
	"limited": func(t *testing.T, m team) {
		t.Helper()
		for _, object := range m.generated(0) {
			harness.Must(t, cluster.Refresh(t, object))
		}
	},
}

func TestTheExamplesOfTheManualWork(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../../docs/policies.md")
	harness.Must(t, err)
	var tenants []string
	for _, block := range yamlBlock.FindAllStringSubmatch(string(manual), -1) {
		if strings.Contains(block[1], "kind: CapsuleConfiguration") {
			// The active configuration is shared with other tests.
			configuration := parse[v1beta2.CapsuleConfiguration](block[1])
			configuration.Name = harness.UniqueName("example")
			harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), configuration, client.DryRunAll))
			continue
		}
		tenant := parse[v1beta2.Tenant](block[1])
		namespace := &corev1.Namespace{ObjectMeta: labelled(harness.UniqueName(tenant.Name), pairs{tenantLabel: tenant.Name})}
		install(t, tenant)
		harness.Must(t, cluster.Administrator.Create(t.Context(), namespace))
		cluster.AwaitTenant(t, tenant, namespace.Name)
		m := team{user: cluster.ClusterAdmin, tenant: tenant, namespace: namespace.Name}
		m.awaitAccount(t)
		if tenants = append(tenants, tenant.Name); promises[tenant.Name] != nil {
			promises[tenant.Name](t, m)
		}
	}
	harness.WantEqual(t, slices.Sorted(slices.Values(tenants)), slices.Sorted(maps.Keys(promises)))
}
