package tenancy

import (
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// dryRun sends a manifest through kubectl, whose output holds the refusal or the warnings.
func dryRun(t *testing.T, kind, spec string) (string, error) {
	t.Helper()
	return cluster.ClusterAdmin.KubectlApply(t,
		"{apiVersion: capsule.clastix.io/v1beta2, kind: "+kind+", metadata: {name: candidate}, spec: "+spec+"}", "--dry-run=server",
		"--server-side")
}

func wantFieldsNamed(t *testing.T, kind, spec string, fields ...string) {
	t.Helper()
	output, err := dryRun(t, kind, spec)
	if err == nil {
		t.Errorf("admitted: %s", spec)
	} else if err := harness.Contains(output, fields...); err != nil {
		t.Error(err)
	}
}

func TestBrokenTenantIsDeniedWithEveryFieldNamed(t *testing.T) {
	t.Parallel()
	wantFieldsNamed(t, "Tenant", `{
		owners: [{kind: ServiceAccount, name: robot}],
		permissions: {matchOwners: [{matchExpressions: [{key: a, operator: Near}]}]},
		additionalRoleBindings: [
			{clusterRoleName: view, subjects: [{kind: User, name: fine}]},
			{clusterRoleName: view, subjects: [{kind: ServiceAccount, name: "Not_A_Name"}]},
			{clusterRoleName: view, subjects: [{kind: Robot, name: r}]},
			{clusterRoleName: "a/b", subjects: [{kind: User, name: fine}]}],
		containerRegistries: {allowedRegex: "("},
		storageClasses: {allowedRegex: "("},
		priorityClasses: {allowedRegex: "("},
		runtimeClasses: {matchExpressions: [{key: a, operator: In}]},
		ingressOptions: {allowedClasses: {allowedRegex: "("}, allowedHostnames: {allowedRegex: "("}},
		namespaceOptions: {
			forbiddenLabels: {deniedRegex: "("},
			forbiddenAnnotations: {deniedRegex: "("},
			requiredMetadata: {labels: {env: "("}},
			additionalMetadata: {labels: {unknown: "{{ tenant.uid }}", unbalanced: "{{ namespace", spaced: "a b"}},
			additionalMetadataList: [{annotations: {"bad key": v}}]}}`,
		"spec.owners[0].name", "spec.permissions.matchOwners[0]",
		"spec.additionalRoleBindings[1].subjects[0].name", "spec.additionalRoleBindings[2].subjects[0].kind",
		"spec.additionalRoleBindings[3].clusterRoleName",
		"spec.containerRegistries.allowedRegex", "spec.storageClasses.allowedRegex", "spec.priorityClasses.allowedRegex",
		"spec.runtimeClasses",
		"spec.ingressOptions.allowedClasses.allowedRegex", "spec.ingressOptions.allowedHostnames.allowedRegex",
		"forbiddenLabels.deniedRegex", "forbiddenAnnotations.deniedRegex", "requiredMetadata.labels[env]",
		"labels[unknown]", "labels[unbalanced]", "labels[spaced]", "additionalMetadataList[0].annotations")

	wantFieldsNamed(t, "Tenant", `{namespaceOptions: {quota: 0}}`, "spec.namespaceOptions.quota")
	wantFieldsNamed(t, "Tenant", `{owners: [{kind: Robot, name: r}]}`, "spec.owners[0].kind")
	wantFieldsNamed(t, "TenantOwner", `{kind: ServiceAccount, name: "system:serviceaccount:robot"}`, "spec.name")
}

func TestUpdatesAreValidatedToo(t *testing.T) {
	t.Parallel()
	_, tenant := newTenant(t)
	harness.WantDenied(t, cluster.ClusterAdmin.Edit(t, tenant, func() {
		tenant.Spec.ContainerRegistries = &v1beta2.AllowList{AllowedRegex: "("}
	}),
		"spec.containerRegistries.allowedRegex")
}

func TestTenantCarriesItsNameAsALabel(t *testing.T) {
	t.Parallel()
	_, tenant := newTenant(t, func(tenant *v1beta2.Tenant) { tenant.Name += ".example" })
	harness.WantEqual(t, tenant.Labels[nameLabel], tenant.Name)
	harness.Must(t, cluster.ClusterAdmin.SetLabel(t, tenant, nameLabel, "another"))
	harness.WantEqual(t, tenant.Labels[nameLabel], tenant.Name)

	long := &v1beta2.Tenant{ObjectMeta: harness.Named(strings.Repeat("a", 64))}
	if err := cluster.ClusterAdmin.Create(t.Context(), long, client.DryRunAll); err == nil || !strings.Contains(err.Error(), "63") {
		t.Errorf("got %v, want the limit named", err)
	}
}

func TestBrokenConfigurationIsDeniedWithEveryFieldNamed(t *testing.T) {
	t.Parallel()
	wantFieldsNamed(t, "CapsuleConfiguration", `{
		protectedNamespaceRegex: "(unclosed",
		nodeMetadata: {forbiddenLabels: {deniedRegex: "("}},
		users: [{kind: ServiceAccount, name: robot}],
		administrators: [{kind: ServiceAccount, name: robot}],
		impersonation: {globalDefaultServiceAccount: robot},
		admission: {validating: {name: hooks, client: {}}}}`,
		"spec.protectedNamespaceRegex", "(unclosed", "spec.nodeMetadata.forbiddenLabels.deniedRegex", "spec.users[0].name",
		"spec.administrators[0].name", "globalDefaultServiceAccountNamespace", "spec.admission.validating.client")
}

func TestWarnings(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		kind, spec string
		want       map[string]string
	}{
		{kind: "Tenant", spec: `{owners: [{kind: User, name: a}], namespaceOptions: {quota: 1}, nodeSelector: {a: b}, cordoned: true}`},
		{kind: "CapsuleConfiguration", spec: `{}`},
		{
			kind: "Tenant",
			spec: `{containerRegistries: {allowed: [a]}, imagePullPolicies: [Always], priorityClasses: {allowed: [a]},
				runtimeClasses: {allowed: [a]},
				storageClasses: {allowed: [a]}, deviceClasses: {allowed: [a]}, ingressOptions: {}, gatewayOptions: {}, serviceOptions: {},
				podOptions: {},
				resourceQuotas: {items: [{}]}, limitRanges: {items: [{limits: []}]}, networkPolicies: {items: [{podSelector: {}}]},
				rules: [{}]}`,
			want: pairs{
				"containerRegistries": "deprecated", "serviceOptions": "deprecated", "podOptions": "deprecated",
				"limitRanges":     "deprecated",
				"networkPolicies": "deprecated", "resourceQuotas": "deprecated",
			},
		},
		{
			kind: "Tenant",
			spec: `{namespaceOptions: {additionalMetadata: {}, additionalMetadataList: [{}], requiredMetadata: {}, forbiddenLabels: {},
				forbiddenAnnotations: {}}}`,
			want: pairs{
				"additionalMetadata": "deprecated", "additionalMetadataList": "deprecated", "requiredMetadata": "deprecated",
				"forbiddenLabels": "deprecated", "forbiddenAnnotations": "deprecated",
			},
		},
		{
			kind: "CapsuleConfiguration",
			spec: `{userNames: [a], userGroups: [b], nodeMetadata: {forbiddenLabels: {denied: [a]}}}`,
			want: pairs{"userNames": "deprecated", "userGroups": "deprecated"},
		},
	} {
		output, err := dryRun(t, c.kind, c.spec)
		if err != nil {
			t.Fatal(output)
		}
		harness.WantEqual(t, strings.Count(output, "Warning:"), len(c.want))
		for field, phrase := range c.want {
			_, rest, _ := strings.Cut(output, "."+field)
			if line, _, _ := strings.Cut(rest, "\n"); !strings.Contains(line, phrase) {
				t.Errorf("no warning that %s is %s in:\n%s", field, phrase, output)
			}
		}
	}
}
