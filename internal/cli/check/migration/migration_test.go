package migration_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/check"
	"github.com/tenure-project/tenure/internal/cli/check/migration"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/kube/install"
)

func object(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {%s}\n%s\n", apiVersion, kind, metadata, rest)
}

func own(kind, metadata, spec string) string {
	version := "v1beta2"
	if strings.Contains(kind, "ProxySetting") {
		version = "v1beta1"
	}
	return object("capsule.clastix.io/"+version, kind, metadata, "spec: {"+spec+"}")
}

func config(spec string) string  { return own("CapsuleConfiguration", "name: default", spec) }
func tenant(spec string) string  { return own("Tenant", "name: oil", spec) }
func enforcing(of string) string { return tenant("rules: [{enforce: {" + of + "}}]") }
func local(entry string) string  { return own("TenantResource", inWeb, "resources: [{"+entry+"}]") }
func setting(grant string) string {
	return own("ProxySetting", inWeb, "subjects: [{kind: User, name: a, "+grant+"}]")
}
func account(label string) string {
	return object("v1", "ServiceAccount", inWeb+", labels: {"+label+": 'true'}", "")
}

func web(labels, annotations string) string {
	return object("v1", "Namespace", "name: web, labels: {capsule.clastix.io/tenant: oil, "+labels+"}, annotations: {"+annotations+"}", "")
}

func counting(limit string) string {
	return own("Tenant", "name: oil, annotations: {quota.resources.capsule.clastix.io/secrets._v1: '"+limit+"'}", "")
}

const (
	inWeb     = "name: x, namespace: web"
	byTenant  = "{matchLabels: {projectcapsule.dev/tenant: oil}}"
	byApp     = "{matchLabels: {app: a}}"
	promoting = "allowServiceAccountPromotion: true"
	author    = `, annotations: {tenure.capsule.clastix.io/author: '{"username": "root"}'}`
)

func parse(t *testing.T, text string) []client.Object {
	t.Helper()
	objects, err := install.Parse([]byte(strings.TrimPrefix(text, "---\n")))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// Each case has a cluster that the difference affects, and one that it does not. They differ where "%s" stands.
var cases = []struct {
	row                       check.Rule
	cluster, affected, spared string
	names                     string
}{
	{"webhooks", config("admission: {validating: {webhooks: [%s]}}"), "{name: a}", "", "default: spec.admission.validating.webhooks"},
	{"webhooks", own("CapsuleConfiguration", "name: %s", "admission: {mutating: {webhooks: [{name: a}]}}") + own("CapsuleConfiguration", "name: z", ""), "default", "idle", "spec.admission.mutating"},
	{"object-labels", tenant("networkPolicies: {items: [{ingress: [{from: [{%s: " + byTenant + "}]}]}]}"), "podSelector", "namespaceSelector", "spec.networkPolicies.items[0]"},
	{"object-labels", object("networking.k8s.io/v1", "NetworkPolicy", inWeb, "spec: {egress: [{to: [{podSelector: {matchExpressions: [{key: %s}]}}]}]}"), "capsule.clastix.io/managed-by", "app", "NetworkPolicy web/x"},
	{"object-labels", own("CustomQuota", inWeb, "scopeSelectors: [%s]"), byTenant, byApp, "spec.scopeSelectors[0]"},
	{"object-labels", own("GlobalCustomQuota", "name: x", "sources: [{selectors: [%s]}]"), byTenant, byApp, "spec.sources[0].selectors[0]"},
	{"object-labels", local("namespacedItems: [{selector: %s}]"), byTenant, byApp, "spec.resources[0].namespacedItems[0]"},
	{"validation", tenant("priorityClasses: {allowedRegex: '%s'}"), "(", "^a$", "spec.priorityClasses.allowedRegex"},
	{"owners", tenant("owners: [{kind: User, name: a, labels: {%s}}]"), "a: b", "", "Tenant oil: spec.owners[0]"},
	{"promotion", config(promoting) + tenant("%s") + web("", "") + account("owner.projectcapsule.dev/promote"), "", "permissions: {}", "ServiceAccount web/x"},
	{"promotion", config("%s") + tenant("") + web("", "") + account("projectcapsule.dev/promote"), "", promoting, "ServiceAccount web/x"},
	{"promotion", tenant("rules: [{permissions: {promotions: [{clusterRoles: [%s]}]}}]"), "", "view", "promotions[0]"},
	{"membership", own("Tenant", "name: %s", "") + web("", ""), "gas", "oil", "Namespace web"},
	{"namespace-metadata", tenant("namespaceOptions: {additionalMetadata: {labels: {a: '%s'}}}"), "{{ namespace }}", "b", "additionalMetadata"},
	{"namespace-metadata", tenant("namespaceOptions: {forbiddenAnnotations: {denied: [%s]}}"), "a", "", "forbiddenAnnotations"},
	{"namespace-metadata", tenant("nodeSelector: {pool: new}") + web("", "scheduler.alpha.kubernetes.io/node-selector: pool=%s"), "old", "new", "Namespace web"},
	{"cordon", tenant("cordoned: %s"), "true", "false", "spec.cordoned"},
	{"cordon", tenant("") + web("projectcapsule.dev/cordoned: '%s'", ""), "true", "false", "Namespace web"},
	{"class-lists", tenant("runtimeClasses: {allowed: [a], matchLabels: {%s}}"), "", "a: b", "spec.runtimeClasses"},
	{"class-lists", tenant("deviceClasses: {allowedRegex: '%s'}"), "^a$", "", "spec.deviceClasses"},
	{"policy-reach", tenant("%s: {}"), "containerRegistries", "priorityClasses", "spec.containerRegistries"},
	{"policy-reach", tenant("%s: {}"), "storageClasses", "runtimeClasses", "spec.storageClasses"},
	{"policy-reach", tenant("%s: {}"), "deviceClasses", "gatewayOptions", "spec.deviceClasses"},
	{"policy-reach", tenant("ingressOptions: {%s: {}}"), "allowedClasses", "allowedHostnames", "spec.ingressOptions.allowedClasses"},
	{"rule-reach", enforcing("workloads: {resources: {%s}}"), "limits: {cpu: {policy: Remove}}", "", "workloads.resources"},
	{"rule-reach", enforcing("services: {nodePorts: {ports: [%s]}}"), "{from: 30000, to: 30001}", "", "services.nodePorts"},
	{"rule-reach", enforcing("ingress: {%s}"), "types: [Ingress], hostnames: [{exact: [a.example]}]", "", "enforce.ingress"},
	{"rule-reach", enforcing("metadata: [{apiGroups: [%s]}]"), "apps/v1", "apps", "metadata[0].apiGroups"},
	{"templates", local("generators: [{template: '%s'}]"), `{{ "$A" | expandenv }}`, "{{ .a }} expandenv", "generators[0]"},
	{"templates", enforcing("workloads: {schedulers: [{exact: ['{{%s .a}}']}]}"), "getHostByName", "upper", "spec.rules[0]"},
	{"limits", tenant("resourceQuotas: {scope: %s, items: [{}]}"), "Tenant", "Namespace", "spec.resourceQuotas"},
	{"limits", counting("%s"), "512", "511", "secrets._v1"},
	{"limits", tenant("") + web("", "") + own("GlobalResourceQuota", "name: x", "") + "status: {namespaces: [%s]}", "web, plain", "web", "GlobalResourceQuota x"},
	{"custom-quotas", own("%s", inWeb, ""), "CustomQuota", "ResourcePoolClaim", "CustomQuota web/x"},
	{"custom-quotas", own("%s", "name: x", ""), "GlobalCustomQuota", "GlobalResourceQuota", "GlobalCustomQuota x"},
	{"pools", own("ResourcePoolClaim", inWeb, "") + "status: {conditions: [{type: Exhausted, status: '%s'}]}", "True", "False", "ResourcePoolClaim web/x"},
	{"replication-rights", own("TenantResource", inWeb, "%s"), "", "serviceAccount: {name: a}", "TenantResource web/x: has neither"},
	{"replication-rights", config("impersonation: {%s}") + local(""), "", "tenantDefaultServiceAccount: default", "TenantResource web/x: has neither"},
	{"replication-rights", own("TenantResource", inWeb+author, "") + "status: {actingAs: '%s'}", "", "root", `act as "root"`},
	{"replication-rights", own("TenantResource", inWeb+strings.Replace(author, "root", "%s", 1), "") + "status: {actingAs: root}", "", "root", "cannot run"},
	{"replication-items", local("namespacedItems: [{namespace: %s}]"), "sibling", "web", "own namespace"},
	{"replication-items", local("namespacedItems: [{selector: {matchLabels: {a: '%s'}}}]"), "{{ namespace }}", "b", "placeholders"},
	{"replication-items", own("GlobalTenantResource", "name: x", "") + "status: {size: %s}", "4001", "4000", "4001 items"},
	{"proxy-grants", tenant("owners: [{kind: User, name: a}], nodeSelector: {%s}"), "", "a: b", "spec.owners"},
	{"proxy-grants", tenant("owners: [{kind: User, name: a, proxySettings: [{kind: %s, operations: [List]}]}]"), "StorageClasses", "Nodes", "spec.owners"},
	{"proxy-grants", own("GlobalProxySettings", "name: x", "rules: [%s]"), "{}", "", "GlobalProxySettings x"},
	{"proxy-settings", setting("clusterResources: [%s]"), "{}", "", "ProxySetting web/x: spec.subjects[0]"},
	{"proxy-writes", setting("proxySettings: [{kind: Nodes, operations: [%s]}]"), "Update", "List", "spec.subjects[0].proxySettings[0]"},
	{"proxy-writes", tenant("owners: [{kind: User, name: a, proxySettings: [{kind: Nodes, operations: [%s]}]}]"), "Delete", "List", "spec.owners[0].proxySettings[0]"},
	{"netbird", "%s", object("netbird.io/v1alpha1", "Group", inWeb, ""), tenant(""), "Group web/x"},
}

func TestDetections(t *testing.T) {
	for _, c := range cases {
		t.Run(string(c.row), func(t *testing.T) {
			found := func(value string) (descriptions []string) {
				w := snapshot.FromManifests(parse(t, fmt.Sprintf(c.cluster, value)), snapshot.Options{})
				for _, finding := range migration.Differences(w, nil) {
					if finding.Rule == c.row {
						descriptions = append(descriptions, finding.Description())
					}
				}
				return descriptions
			}
			if got := found(c.affected); len(got) != 1 || !strings.Contains(got[0], c.names) {
				t.Errorf("with %q: got %q, want one that names %q", c.affected, got, c.names)
			}
			if got := found(c.spared); len(got) > 0 {
				t.Errorf("with %q: got %q, want none", c.spared, got)
			}
		})
	}
}

func TestTheManualHasTheSameRows(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/migrating.md")
	if err != nil {
		t.Fatal(err)
	}
	var documented, coded []string
	for _, cells := range regexp.MustCompile("(?m)^\\| `([a-z0-9-]+)` \\|.*\\| (yes|no) \\|$").FindAllStringSubmatch(string(page), -1) {
		documented = append(documented, cells[1]+" "+cells[2])
	}
	tested := map[check.Rule]bool{}
	for _, c := range cases {
		tested[c.row] = true
	}
	for _, row := range migration.Rows {
		detected := len(row.Detectors) > 0
		if coded = append(coded, string(row.ID)+map[bool]string{true: " yes", false: " no"}[detected]); detected != tested[row.ID] {
			t.Errorf("the row %s has detectors or cases, but not both", row.ID)
		}
	}
	if difference := cmp.Diff(coded, documented); difference != "" {
		t.Errorf("(-code +manual):\n%s", difference)
	}
}

func TestRanCapsule(t *testing.T) {
	plain := snapshot.FromManifests(parse(t, config("admission: {serviceName: a}")), snapshot.Options{})
	if migration.RanCapsule(plain) {
		t.Error("a cluster that only Tenure ran counts as Capsule's")
	}
	plain.Resources = served.New([]metav1.APIResource{{Group: "capsule.clastix.io", Kind: "QuantityLedger"}})
	configured := snapshot.FromManifests(parse(t, config("admission: {mutating: {webhooks: [{name: a}]}}")), snapshot.Options{})
	if !migration.RanCapsule(plain) || !migration.RanCapsule(configured) {
		t.Error("a trace of Capsule was missed")
	}
}
