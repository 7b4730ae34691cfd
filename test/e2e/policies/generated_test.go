package policies

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

// The items leave out all that the API server defaults.
const (
	limitRangeItem    = `{limits: [{type: Container, max: {cpu: 2, memory: 1024Mi}, min: {cpu: 100u, ephemeral-storage: 1}}]}`
	networkPolicyItem = `{podSelector: {}, ingress: [{ports: [{port: 80}], from: [{podSelector: {}}]}], egress: [{}]}`
	quotaItem         = `{hard: {pods: 5, requests.cpu: 4000001u},
		scopeSelector: {matchExpressions: [{scopeName: Terminating, operator: Exists}]}}`
)

// limits returns a spec with so many items of each generated kind.
func limits(scope string, count int) string {
	items := func(item string) string {
		return `items: [` + strings.Join(slices.Repeat([]string{item}, count), ", ") + `]`
	}
	return `{limitRanges: {` + items(limitRangeItem) + `}, networkPolicies: {` + items(networkPolicyItem) + `},
		resourceQuotas: {scope: ` + scope + `, ` + items(quotaItem) + `}}`
}

func generatedMeta(m harness.Team, index int) metav1.ObjectMeta {
	return m.Named("capsule-" + m.Tenant.Name + "-" + strconv.Itoa(index))
}

// generatedObjects returns the unread objects of one index, by their type label.
func generatedObjects(m harness.Team, index int) map[string]client.Object {
	return map[string]client.Object{
		"capsule.clastix.io/limit-range":    &corev1.LimitRange{ObjectMeta: generatedMeta(m, index)},
		"capsule.clastix.io/network-policy": &networkingv1.NetworkPolicy{ObjectMeta: generatedMeta(m, index)},
		"capsule.clastix.io/resource-quota": &corev1.ResourceQuota{ObjectMeta: generatedMeta(m, index)},
	}
}

// writesIn returns what the manager has written in a namespace, each as "verb resource".
func writesIn(t *testing.T, namespace string) (writes []string) {
	t.Helper()
	for _, request := range cluster.ManagerWrites(t) {
		if object := request.ObjectRef; object.Namespace == namespace || object.Name == namespace {
			writes = append(writes, request.Verb+" "+object.Resource)
		}
	}
	return writes
}

func TestGeneratedObjectsAreProtectedRepairedAndPruned(t *testing.T) {
	t.Parallel()
	m := newTeam(t, limits("Namespace", 2))
	for label, object := range generatedObjects(m, 1) {
		harness.Must(t, cluster.Refresh(t, object))
		wantLabels := pairs{
			label: "1", "projectcapsule.dev/managed-by": "controller", "projectcapsule.dev/tenant": m.Tenant.Name,
			"capsule.clastix.io/managed-by": m.Tenant.Name,
		}
		harness.WantEqual(t, object.GetLabels(), wantLabels)
		harness.WantEqual(t, object.GetAnnotations(), pairs{harness.UIDAnnotation: string(m.Tenant.UID)})
		harness.WantEqual(t, object.GetOwnerReferences(), nil)

		harness.WantDenied(t, cluster.ClusterAdmin.Delete(t.Context(), object), "managed-by")
		harness.WantDenied(t, cluster.ClusterAdmin.Edit(t, object, func() { object.SetLabels(nil) }), "managed-by")
		harness.Must(t, cluster.Administrator.Edit(t, object, func() { object.SetLabels(pairs{harness.TenantLabel: m.Tenant.Name}) }))
		harness.AwaitValue(t, &cluster, object, object.GetLabels, wantLabels)

		deleted := object.GetUID()
		harness.Must(t, cluster.Administrator.Delete(t.Context(), object))
		harness.AwaitValue(t, &cluster, object, func() bool { return object.GetUID() != deleted }, true)
	}

	policy, limitRange, quota := &networkingv1.NetworkPolicy{ObjectMeta: generatedMeta(m, 0)},
		&corev1.LimitRange{ObjectMeta: generatedMeta(m, 0)}, &corev1.ResourceQuota{ObjectMeta: generatedMeta(m, 0)}
	harness.WantDenied(t, m.Owner.Delete(t.Context(), policy), "managed-by")
	harness.Must(t, cluster.Administrator.Edit(t, policy, func() { policy.Spec = networkingv1.NetworkPolicySpec{} }))
	harness.Must(t, cluster.Administrator.Edit(t, limitRange, func() { limitRange.Spec.Limits[0].Min = nil }))
	harness.Must(t, cluster.Administrator.Edit(t, quota, func() { quota.Spec = corev1.ResourceQuotaSpec{} }))
	// An owner's own object shows what the API server makes of the item.
	own := harness.MustCreate(t, m, harness.Parse[*networkingv1.NetworkPolicy](`spec: `+networkPolicyItem))
	admin := m.As(cluster.ClusterAdmin)
	harness.AwaitValue(t, &cluster, policy, func() networkingv1.NetworkPolicySpec { return policy.Spec }, own.Spec)
	harness.AwaitValue(t, &cluster, limitRange, func() corev1.LimitRangeSpec { return limitRange.Spec },
		harness.WantAdmitted(t, admin, harness.Parse[*corev1.LimitRange](`spec: `+limitRangeItem)).Spec)
	harness.AwaitValue(t, &cluster, quota, func() corev1.ResourceQuotaSpec { return quota.Spec },
		harness.WantAdmitted(t, admin, harness.Parse[*corev1.ResourceQuota](`spec: `+quotaItem)).Spec)

	setSpec(t, m, limits("Namespace", 1))
	for label, pruned := range generatedObjects(m, 1) {
		cluster.AwaitGone(t, pruned)
		harness.Must(t, cluster.Refresh(t, generatedObjects(m, 0)[label]))
	}
	harness.Must(t, m.Owner.Delete(t.Context(), own))

	harness.Must(t, m.Owner.Delete(t.Context(), m.Namespace))
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), policy))
}

func TestGeneratedObjectsAreAdoptedAndFollowTheirNamespace(t *testing.T) {
	t.Parallel()
	plain, m, successor := cluster.NewOutsider(t), cluster.NewEmptyTeam(t, harness.WithSpec(limits("Tenant", 1))),
		cluster.NewEmptyTeam(t, harness.WithSpec(limits("Tenant", 1)))
	m.Namespace = plain.Namespace
	existing := generatedObjects(m, 0)
	for _, object := range existing {
		harness.MustCreate(t, plain, object)
	}
	m.Adopt(t, plain.Namespace)
	for label, object := range generatedObjects(m, 0) {
		harness.Must(t, cluster.Refresh(t, object))
		harness.WantEqual(t, object.GetUID(), existing[label].GetUID())
		harness.WantEqual(t, object.GetLabels()[label], "0")
	}

	successor = successor.Adopt(t, plain.Namespace)
	for label, object := range generatedObjects(successor, 0) {
		harness.Must(t, cluster.Refresh(t, object))
		cluster.AwaitGone(t, existing[label])
	}
	namespace := plain.Namespace
	harness.Must(t, cluster.Administrator.Edit(t, namespace, func() { namespace.Labels, namespace.OwnerReferences = nil, nil }))
	for _, object := range generatedObjects(successor, 0) {
		cluster.AwaitGone(t, object)
	}
}

func TestANewNamespaceGetsEachObjectOnceAndItsLimitsFirst(t *testing.T) {
	t.Parallel()
	m := newTeam(t, limits("Tenant", 1))
	// Each edit is reconciled before EditTenant returns.
	for range 2 {
		cluster.EditTenant(t, m.Tenant, func() { m.Tenant.Spec.PreventDeletion = !m.Tenant.Spec.PreventDeletion })
	}
	// The owner has three roles, and the configuration's administrator one.
	want := []string{
		"create limitranges", "create networkpolicies", "create resourcequotas", "create rolebindings", "create rolebindings",
		"create rolebindings", "create rolebindings",
	}
	harness.Consistently(t, func() error {
		return harness.Equal(slices.DeleteFunc(writesIn(t, m.Namespace.Name), func(write string) bool {
			return strings.HasSuffix(write, " rulestatuses")
		}), want)
	})
}

func TestAFailingLimitHoldsBackOnlyTheFirstRoles(t *testing.T) {
	t.Parallel()
	const broken = `networkPolicies: {items: [{podSelector: {}, egress: [{to: [{ipBlock: {cidr: nonsense}}]}]}, {podSelector: {}}]}, `
	const others = `resourceQuotas: {items: [{hard: {pods: 1}}]}, additionalRoleBindings: [{clusterRoleName: view,
		subjects: [{kind: Group, name: auditors}]}]`
	older := newTeam(t, `{}`)
	harness.Must(t, cluster.ClusterAdmin.Edit(t, older.Tenant, func() { harness.WithSpec(`{` + broken + others + `}`)(older.Tenant) }))
	fresh := older
	fresh.Namespace = older.Owner.CreateNamespace(t, "fresh")
	harness.Eventually(t, func() error {
		harness.Must(t, cluster.Refresh(t, older.Tenant))
		return harness.Contains(meta.FindStatusCondition(older.Tenant.Status.Conditions, "Ready").String(),
			"Status:False", "NetworkPolicy "+generatedMeta(older, 0).Name, "nonsense", fresh.Namespace.Name, "nobody gets a role")
	})

	bindingsOf := func(m harness.Team) int {
		var bindings rbacv1.RoleBindingList
		harness.Must(t, cluster.ClusterAdmin.List(t.Context(), &bindings, client.InNamespace(m.Namespace.Name)))
		return len(bindings.Items)
	}
	for _, m := range []harness.Team{older, fresh} {
		harness.Must(t, cluster.Refresh(t, &networkingv1.NetworkPolicy{ObjectMeta: generatedMeta(m, 1)}))
		harness.Must(t, cluster.Refresh(t, &corev1.ResourceQuota{ObjectMeta: generatedMeta(m, 0)}))
	}
	harness.WantEqual(t, []int{bindingsOf(older), bindingsOf(fresh)}, []int{5, 0})
	setSpec(t, older, `{`+others+`}`)
	harness.WantEqual(t, bindingsOf(fresh), 5)
}
