package tenancy

import (
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// newOutsider may do anything to namespaces, and nothing to Tenants.
func newOutsider(t *testing.T) *harness.User {
	t.Helper()
	user := cluster.User(t, harness.UniqueName("outsider"))
	grantOnNamespaces(t, user, "namespaces/status", "namespaces/finalize")
	return user
}

func TestCreateByClassOfCaller(t *testing.T) {
	t.Parallel()
	owner, tenant := newTenant(t)
	_, other := newTenant(t)
	outsider, administrator := newOutsider(t), cluster.Administrator

	wantPlain(t, outsider.CreateNamespace(t, "plain"))
	harness.WantDenied(t, outsider.Create(t.Context(), harness.NewNamespace(labelOf(tenant))), outsider.Subject.Name)

	wantMember(t, owner.CreateNamespace(t, "inferred"), tenant)
	harness.WantDenied(t, owner.Create(t.Context(), harness.NewNamespace(labelOf(other))), other.Name)

	labelled := harness.NewNamespace(labelOf(tenant))
	harness.Must(t, administrator.Create(t.Context(), labelled))
	wantMember(t, labelled, tenant)
	harness.WantDenied(t, owner.Create(t.Context(), harness.NewNamespace(pairs{harness.TenantLabel: "absent"})), "absent")
}

// The API server generates the name between the two phases of admission.
func TestForcedPrefixAppliesToGeneratedNames(t *testing.T) {
	t.Parallel()
	owner, tenant := newTenant(t, harness.WithSpec(`forceTenantPrefix: true`))
	prefix := tenant.Name + "-"
	harness.WantDenied(t, owner.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "other-"}}), prefix)

	generated := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: prefix}}
	harness.Must(t, owner.Create(t.Context(), generated))
	wantMember(t, generated, tenant)
	harness.WantEqual(t, generated.Labels[nameLabel], generated.Name)
}

func TestANamespaceApplierCreatesByServerSideApply(t *testing.T) {
	robot := cluster.ServiceAccount(t, cluster.ClusterAdmin.CreateNamespace(t, "ci").Name, "flux")
	tenant := cluster.CreateTenant(t, robot.Subject, withQuota(1))
	createTenantOwner(t, robot.Subject, nil)
	harness.Eventually(t, func() error { return robot.Create(t.Context(), harness.NewNamespace(nil), client.DryRunAll) })

	namespace := harness.NewNamespace(nil)
	manifest := "{apiVersion: v1, kind: Namespace, metadata: {name: " + namespace.Name + "}}"
	output, _ := robot.KubectlApply(t, manifest, "--server-side")
	harness.WantContains(t, output, `cannot patch resource "namespaces"`)

	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) {
		spec.NamespaceAppliers = []v1beta2.Subject{robot.Subject}
	})
	robot.AwaitAccess(t, authorizationv1.ResourceAttributes{Verb: "patch", Resource: "namespaces"})
	harness.WantDenied(t, robot.Touch(t, namespaceNamed(metav1.NamespaceSystem)), metav1.NamespaceSystem)
	for _, dryRun := range []string{"server", "server", "none", "none"} {
		if output, err := robot.KubectlApply(t, manifest, "--server-side", "--dry-run="+dryRun); err != nil {
			t.Fatalf("--dry-run=%s: %s", dryRun, output)
		}
	}
	harness.Must(t, cluster.Refresh(t, namespace))
	wantMember(t, namespace, tenant)
	harness.WantDenied(t, robot.Create(t.Context(), harness.NewNamespace(nil), client.DryRunAll), "quota")
}

func TestTenantAndNamespaceAppliedTogether(t *testing.T) {
	t.Parallel()
	owner := cluster.TenantUser(t)
	tenant := harness.NewTenant(owner.Subject)
	namespace := harness.NewNamespace(labelOf(tenant))

	harness.Must(t, cluster.Administrator.Create(t.Context(), namespace))
	harness.WantEqual(t, namespace.Labels[harness.CordonLabel], "retained")
	harness.Must(t, cluster.Administrator.Create(t.Context(), tenant))
	cluster.AwaitTenant(t, tenant, namespace.Name)
	harness.Must(t, cluster.Refresh(t, namespace))
	wantMember(t, namespace, tenant)
	harness.Eventually(t, func() error { return owner.Create(t.Context(), harness.NewConfigMap(namespace.Name)) })
}
