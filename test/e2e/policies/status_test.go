package policies

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// It runs alone, since it changes the configuration.
func TestTheBindingsAndPromotionsOfRulesAreCreatedAndReported(t *testing.T) {
	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) { spec.AllowServiceAccountPromotion = true })
	m := newTeam(t, `{rules: [{namespaceSelector: {matchLabels: {stage: test}}, permissions: {
		bindings: [{clusterRoleName: view, subjects: [{kind: Group, name: testers}]}], promotions: [{clusterRoles: [edit]}]}}]}`)
	other := m.InNewNamespace(t, nil)
	rolesIn := func(m harness.Team) map[string]bool {
		var bindings rbacv1.RoleBindingList
		harness.Must(t, cluster.ClusterAdmin.List(t.Context(), &bindings, client.InNamespace(m.Namespace.Name)))
		roles := map[string]bool{}
		for _, binding := range bindings.Items {
			roles[binding.RoleRef.Name] = true
		}
		return roles
	}
	promotions := func() []v1beta2.PromotionStatus { return m.Tenant.Status.Promotions }
	namespace := m.Namespace
	harness.Must(t, cluster.Administrator.SetLabel(t, namespace, "stage", "test"))
	harness.MustCreate(t, m, &corev1.ServiceAccount{ObjectMeta: harness.Labelled("robot", pairs{"projectcapsule.dev/promote": "true"})})

	harness.AwaitValue(t, &cluster, m.Tenant, promotions, harness.Parse[[]v1beta2.PromotionStatus](
		`[{kind: ServiceAccount, name: "system:serviceaccount:`+m.Namespace.Name+`:robot", clusterRoles: [edit],
			targets: [`+m.Namespace.Name+`]}]`))
	owners := map[string]bool{"admin": true, "capsule-namespace-deleter": true, "tenure-namespace-editor": true}
	harness.WantEqual(t, rolesIn(m), map[string]bool{"admin": true, "capsule-namespace-deleter": true, "tenure-namespace-editor": true, "view": true, "edit": true})
	harness.WantEqual(t, rolesIn(other), owners)

	harness.Must(t, cluster.Administrator.RemoveLabel(t, namespace, "stage"))
	harness.AwaitValue(t, &cluster, m.Tenant, promotions, nil)
	harness.WantEqual(t, rolesIn(m), owners)
}

func TestANamespaceWhoseRulesCannotBeRenderedFailsInTheStatus(t *testing.T) {
	t.Parallel()
	good := newTeam(t, `{}`)
	bad := good.InNewNamespace(t, nil)
	label := func(m harness.Team) {
		namespace := m.Namespace
		harness.Must(t, m.Owner.Edit(t, namespace, func() { namespace.Labels["registry"] = "quay.io" }))
	}
	label(good)
	tenant := good.Tenant
	harness.Must(t, cluster.ClusterAdmin.Edit(t, tenant, func() {
		harness.WithSpec(`{rules: [{enforce: {action: allow,
			workloads: {registries: [{exact: ["{{ .namespace.metadata.labels.registry }}/app"]}]}}}]}`)(tenant)
	}))
	readiness := func() map[string]bool {
		ready := map[string]bool{}
		for _, namespace := range tenant.Status.Spaces {
			ready[namespace.Name] = meta.IsStatusConditionTrue(namespace.Conditions, "Ready")
		}
		return ready
	}
	harness.AwaitValue(t, &cluster, tenant, readiness, map[string]bool{good.Namespace.Name: true, bad.Namespace.Name: false})
	ready := meta.FindStatusCondition(tenant.Status.Conditions, "Ready")
	harness.WantEqual(t, ready.Status, metav1.ConditionFalse)
	harness.Must(t, harness.Contains(ready.Message, bad.Namespace.Name, "registry"))

	label(bad)
	cluster.AwaitTenant(t, tenant, bad.Namespace.Name)
}
