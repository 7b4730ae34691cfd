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
func TestTheBindingsAndPromotionsOfRulesAreKeptAndReported(t *testing.T) {
	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) { spec.AllowServiceAccountPromotion = true })
	m := newTeam(t, `{rules: [{namespaceSelector: {matchLabels: {stage: test}}, permissions: {
		bindings: [{clusterRoleName: view, subjects: [{kind: Group, name: testers}]}], promotions: [{clusterRoles: [edit]}]}}]}`)
	other := m.inNewNamespace(t)
	rolesIn := func(m team) map[string]bool {
		var bindings rbacv1.RoleBindingList
		harness.Must(t, cluster.ClusterAdmin.List(t.Context(), &bindings, client.InNamespace(m.namespace)))
		roles := map[string]bool{}
		for _, binding := range bindings.Items {
			roles[binding.RoleRef.Name] = true
		}
		return roles
	}
	promotions := func() []v1beta2.PromotionStatus { return m.tenant.Status.Promotions }
	namespace := &corev1.Namespace{ObjectMeta: harness.Named(m.namespace)}
	harness.Must(t, m.user.Edit(t, namespace, func() { namespace.Labels["stage"] = "test" }))
	create(t, m, &corev1.ServiceAccount{ObjectMeta: labelled("robot", pairs{"projectcapsule.dev/promote": "true"})})

	harness.AwaitValue(t, &cluster, m.tenant, promotions, *parse[[]v1beta2.PromotionStatus](
		`[{kind: ServiceAccount, name: "system:serviceaccount:` + m.namespace + `:robot", clusterRoles: [edit], targets: [` + m.namespace + `]}]`))
	owners := map[string]bool{"admin": true, "capsule-namespace-deleter": true}
	harness.WantEqual(t, rolesIn(m), map[string]bool{"admin": true, "capsule-namespace-deleter": true, "view": true, "edit": true})
	harness.WantEqual(t, rolesIn(other), owners)

	harness.Must(t, m.user.Edit(t, namespace, func() { delete(namespace.Labels, "stage") }))
	harness.AwaitValue(t, &cluster, m.tenant, promotions, nil)
	harness.WantEqual(t, rolesIn(m), owners)
}

func TestANamespaceWhoseRulesCannotBeRenderedFailsInTheStatus(t *testing.T) {
	t.Parallel()
	good := newTeam(t, `{}`)
	bad := good.inNewNamespace(t)
	label := func(m team) {
		namespace := &corev1.Namespace{ObjectMeta: harness.Named(m.namespace)}
		harness.Must(t, m.user.Edit(t, namespace, func() { namespace.Labels["registry"] = "quay.io" }))
	}
	label(good)
	tenant := good.tenant
	harness.Must(t, cluster.ClusterAdmin.Edit(t, tenant, func() {
		declare(tenant, `{rules: [{enforce: {action: allow, workloads: {registries: [{exact: ["{{ .namespace.metadata.labels.registry }}/app"]}]}}}]}`)
	}))
	readiness := func() map[string]bool {
		ready := map[string]bool{}
		for _, space := range tenant.Status.Spaces {
			ready[space.Name] = meta.IsStatusConditionTrue(space.Conditions, "Ready")
		}
		return ready
	}
	harness.AwaitValue(t, &cluster, tenant, readiness, map[string]bool{good.namespace: true, bad.namespace: false})
	ready := meta.FindStatusCondition(tenant.Status.Conditions, "Ready")
	harness.WantEqual(t, ready.Status, metav1.ConditionFalse)
	harness.Must(t, harness.Contains(ready.Message, bad.namespace, "registry"))

	label(bad)
	cluster.AwaitTenant(t, tenant, bad.namespace)
}
