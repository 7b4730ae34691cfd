package tenancy

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestCreateByClassOfCaller(t *testing.T) {
	t.Parallel()
	owner, tenant := newTenant(t)
	_, other := newTenant(t)
	outsider, administrator := cluster.ClusterAdmin, cluster.Administrator
	staleReference := referenceTo(tenant)
	staleReference.UID = "00000000-0000-0000-0000-000000000000"
	controlling := referenceTo(tenant)
	controlling.Controller = new(true)

	for name, c := range map[string]struct {
		caller    *harness.User
		namespace *corev1.Namespace
		joins     *v1beta2.Tenant
		denial    string
	}{
		"outsider, plain": {caller: outsider, namespace: harness.NewNamespace(nil)},
		"outsider, label": {
			caller: outsider, namespace: harness.NewNamespace(labelOf(tenant)), denial: "cluster-admin",
		},
		"outsider, reference": {
			caller: outsider, namespace: harness.NewNamespace(nil, referenceTo(tenant)), denial: "cluster-admin",
		},
		"outsider, both": {
			caller: outsider, namespace: harness.NewNamespace(labelOf(tenant), referenceTo(tenant)), denial: "cluster-admin",
		},
		"administrator, plain":             {caller: administrator, namespace: harness.NewNamespace(nil)},
		"administrator, a Tenant's prefix": {caller: administrator, namespace: namespaceNamed(tenant.Name + "-plain")},
		"administrator, label":             {caller: administrator, namespace: harness.NewNamespace(labelOf(tenant)), joins: tenant},
		"administrator, wrong UID": {
			caller: administrator, namespace: harness.NewNamespace(labelOf(tenant), staleReference), joins: tenant,
		},
		"administrator, controlling": {
			caller: administrator, namespace: harness.NewNamespace(labelOf(tenant), controlling), joins: tenant,
		},
		"administrator, missing Tenant": {
			caller: administrator, namespace: harness.NewNamespace(pairs{harness.TenantLabel: "absent"}), denial: "absent",
		},
		"administrator, reference alone": {
			caller: administrator, namespace: harness.NewNamespace(nil, referenceTo(tenant)), denial: harness.TenantLabel,
		},
		"administrator, two Tenants": {
			caller: administrator, namespace: harness.NewNamespace(labelOf(tenant), referenceTo(other)), denial: other.Name,
		},
		"owner, no label":  {caller: owner, namespace: harness.NewNamespace(nil), joins: tenant},
		"owner, own label": {caller: owner, namespace: harness.NewNamespace(labelOf(tenant)), joins: tenant},
		"owner, wrong UID": {
			caller: owner, namespace: harness.NewNamespace(labelOf(tenant), staleReference), joins: tenant,
		},
		"owner, another's label": {caller: owner, namespace: harness.NewNamespace(labelOf(other)), denial: other.Name},
		"owner, missing Tenant": {
			caller: owner, namespace: harness.NewNamespace(pairs{harness.TenantLabel: "absent"}), denial: "absent",
		},
		"owner, reference to another": {
			caller: owner, namespace: harness.NewNamespace(nil, referenceTo(other)), denial: other.Name,
		},
		"tenant user who owns nothing": {
			caller: cluster.TenantUser(t), namespace: harness.NewNamespace(nil), denial: "owns no Tenant",
		},
		"tenant user named almost like owner": {
			caller: cluster.User(t, owner.Subject.Name+"x", harness.UsersGroup), namespace: harness.NewNamespace(nil),
			denial: "owns no Tenant",
		},
	} {
		t.Run(name, func(t *testing.T) {
			err := c.caller.Create(t.Context(), c.namespace)
			if c.denial != "" {
				harness.WantDenied(t, err, c.denial)
				return
			}
			harness.Must(t, err)
			if c.joins == nil {
				wantPlain(t, c.namespace)
			} else {
				wantMember(t, c.namespace, c.joins)
			}
		})
	}
}

func TestLongestPrefixChoosesAmongOwnedTenants(t *testing.T) {
	t.Parallel()
	owner, short := newTenant(t)
	long := cluster.CreateTenant(t, owner.Subject, func(tenant *v1beta2.Tenant) { tenant.Name = short.Name + "-eu" })

	for name, want := range map[string]*v1beta2.Tenant{
		short.Name + "-web": short, short.Name + "-europe": short, long.Name + "-web": long,
	} {
		namespace := namespaceNamed(name)
		harness.Must(t, owner.Create(t.Context(), namespace))
		wantMember(t, namespace, want)
	}
	harness.WantDenied(t, owner.Create(t.Context(), harness.NewNamespace(nil)), "ambiguous", short.Name, long.Name)

	labelled := namespaceNamed(long.Name + "-labelled")
	labelled.Labels = labelOf(short)
	harness.Must(t, owner.Create(t.Context(), labelled))
	wantMember(t, labelled, short)
}

func TestTenantOwnedBySeveralRoutesCountsOnce(t *testing.T) {
	t.Parallel()
	group := harness.UniqueName("group")
	owner := cluster.TenantUser(t, group, group)
	tenant := harness.NewTenant(owner.Subject, harness.Group(group))
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), tenant))
	cluster.AwaitTenant(t, tenant)

	wantMember(t, owner.CreateNamespace(t, "twice"), tenant)
	wantMember(t, cluster.TenantUser(t, group).CreateNamespace(t, "by-group"), tenant)
}

func TestForcedPrefixBindsCreatesOnly(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	older := team.Owner.CreateNamespace(t, "older")
	cluster.EditTenant(t, team.Tenant, func() { team.Tenant.Spec.ForceTenantPrefix = new(true) })
	prefix := team.Tenant.Name + "-"

	harness.WantDenied(t, team.Owner.Create(t.Context(), harness.NewNamespace(nil)), prefix)
	harness.WantDenied(t, team.Owner.Create(t.Context(), namespaceNamed(team.Tenant.Name+"x")), prefix)
	harness.WantDenied(t, cluster.Administrator.Create(t.Context(), harness.NewNamespace(labelOf(team.Tenant))), prefix)
	harness.WantDenied(t, team.Owner.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "other-"}}), prefix)

	generated := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: prefix}}
	harness.Must(t, team.Owner.Create(t.Context(), generated))
	wantMember(t, generated, team.Tenant)
	harness.WantEqual(t, generated.Labels[nameLabel], generated.Name)
	harness.Must(t, team.Owner.Create(t.Context(), namespaceNamed(prefix+"web")))
	harness.Must(t, team.Owner.Touch(t, older))
}

func TestTenantOverridesConfiguredPrefix(t *testing.T) {
	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) { spec.ForceTenantPrefix = true })
	owner, tenant := newTenant(t)
	harness.WantDenied(t, owner.Create(t.Context(), harness.NewNamespace(nil)), tenant.Name+"-")
	cluster.EditTenant(t, tenant, func() { tenant.Spec.ForceTenantPrefix = new(false) })
	harness.Must(t, owner.Create(t.Context(), harness.NewNamespace(nil)))
}

func TestProtectedNamesStayOutOfTenants(t *testing.T) {
	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) { spec.ProtectedNamespaceRegex = "^infra-" })
	owner, tenant := newTenant(t)
	protected := namespaceNamed(harness.UniqueName("infra"))
	protected.Labels = labelOf(tenant)

	harness.WantDenied(t, owner.Create(t.Context(), protected), "^infra-", protected.Name)
	harness.WantDenied(t, cluster.Administrator.Create(t.Context(), protected), "^infra-")
	wantPlain(t, cluster.Administrator.CreateNamespace(t, "infra"))
	wantMember(t, owner.CreateNamespace(t, "not-infra"), tenant)
}

func TestServiceAccountOwnerCreatesByServerSideApply(t *testing.T) {
	t.Parallel()
	robot := cluster.ServiceAccount(t, cluster.ClusterAdmin.CreateNamespace(t, "ci").Name, "flux")
	tenant := cluster.CreateTenant(t, robot.Subject, withQuota(1))
	createTenantOwner(t, robot.Subject, nil)
	harness.Eventually(t, func() error { return robot.Create(t.Context(), harness.NewNamespace(nil), client.DryRunAll) })

	namespace := harness.NewNamespace(nil)
	manifest := "{apiVersion: v1, kind: Namespace, metadata: {name: " + namespace.Name + "}}"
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

	harness.WantDenied(t, cluster.Administrator.Create(t.Context(), namespace), tenant.Name)
	harness.Must(t, cluster.Administrator.Create(t.Context(), tenant))
	harness.Must(t, cluster.Administrator.Create(t.Context(), namespace))
	wantMember(t, namespace, tenant)
	cluster.AwaitTenant(t, tenant, namespace.Name)
	harness.Must(t, owner.Create(t.Context(), harness.NewConfigMap(namespace.Name)))
}
