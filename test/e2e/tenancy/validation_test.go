package tenancy

import (
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// dryRun sends a manifest through kubectl, whose output holds the denial or the warnings.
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

func TestInvalidSpecsAreRejectedWithTheirFieldsNamed(t *testing.T) {
	t.Parallel()
	// The webhook denies these.
	wantFieldsNamed(t, "Tenant", `{owners: [{kind: ServiceAccount, name: robot}], storageClasses: {allowedRegex: "("}}`,
		"spec.owners[0].name", "spec.storageClasses.allowedRegex")
	wantFieldsNamed(t, "TenantOwner", `{kind: ServiceAccount, name: "system:serviceaccount:robot"}`, "spec.name")
	wantFieldsNamed(t, "CapsuleConfiguration", `{protectedNamespaceRegex: "(unclosed"}`, "spec.protectedNamespaceRegex")

	// The CRDs' schemas reject these.
	wantFieldsNamed(t, "Tenant", `{namespaceOptions: {quota: 0}}`, "spec.namespaceOptions.quota")
	wantFieldsNamed(t, "Tenant", `{owners: [{kind: Robot, name: r}]}`, "spec.owners[0].kind")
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

// The API server fills in defaults before admission, and those must draw no warning.
func TestOnlyDeprecatedFieldsDrawAWarning(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		kind, spec string
		warnings   int
	}{
		{"Tenant", `{owners: [{kind: User, name: a}], namespaceOptions: {quota: 1}, nodeSelector: {a: b}, cordoned: true}`, 0},
		{"Tenant", `{containerRegistries: {allowed: [a]}, ingressOptions: {}}`, 0},
		{"CapsuleConfiguration", `{}`, 0},
		{"CapsuleConfiguration", `{userNames: [a]}`, 1},
	} {
		output, err := dryRun(t, c.kind, c.spec)
		if err != nil || strings.Count(output, "Warning:") != c.warnings || strings.Count(output, "deprecated") != c.warnings {
			t.Errorf("%s: want %d warnings, got %v:\n%s", c.spec, c.warnings, err, output)
		}
	}
}
