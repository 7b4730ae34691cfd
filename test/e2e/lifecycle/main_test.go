// Package lifecycle_test follows namespaces through the loss and the return of their Tenant.
package lifecycle_test

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { cluster.Run(m, harness.Options{LoneManager: true}) }

// Spelled out, because backups hold these exact strings.
const (
	retainedSince = "tenure-project.github.io/retained-since"
	inherit       = "tenure-project.github.io/inherit"
)

type pairs = map[string]string

// team adds this package's steps to a harness.Team.
type team struct{ harness.Team }

func newTeam(t *testing.T, changes ...func(*v1beta2.Tenant)) *team {
	t.Helper()
	return &team{cluster.NewTeam(t, changes...)}
}

// everyKind makes a Tenant generate one object of each kind, and a ledger.
func everyKind(tenant *v1beta2.Tenant) {
	limit := corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourceServices: resource.MustParse("5")}}
	tenant.Spec.NamespaceOptions = &v1beta2.NamespaceOptions{Quota: new(int32(5))}
	tenant.Spec.ResourceQuotas = &v1beta2.ResourceQuotas{Items: []corev1.ResourceQuotaSpec{limit}}
	tenant.Spec.LimitRanges = &v1beta2.LimitRanges{
		Items: []corev1.LimitRangeSpec{{Limits: []corev1.LimitRangeItem{{Type: corev1.LimitTypePod}}}},
	}
	tenant.Spec.NetworkPolicies = &v1beta2.NetworkPolicies{Items: []networkingv1.NetworkPolicySpec{{}}}
	tenant.Spec.Rules = []v1beta2.Rule{{Quota: []v1beta2.RuleQuota{{Name: "shared", ResourceQuotaSpec: limit}}}}
}

// recreate saves the Tenant anew, as a pipeline or a restore would.
func (m *team) recreate(t *testing.T) {
	t.Helper()
	m.Tenant = &v1beta2.Tenant{ObjectMeta: harness.Named(m.Tenant.Name), Spec: m.Tenant.Spec}
	harness.Eventually(t, func() error { return cluster.Administrator.Create(t.Context(), m.Tenant) })
}

// write tries the owner's access, and stores nothing.
func (m *team) write(t *testing.T) error {
	t.Helper()
	return m.Owner.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: harness.NamedIn(m.Namespace.Name, "probe")}, client.DryRunAll)
}

// ownedObjects returns the namespace and all that the Tenant generates for it.
func (m *team) ownedObjects(t *testing.T) []client.Object {
	t.Helper()
	harness.Must(t, cluster.Refresh(t, m.Namespace))
	objects := []client.Object{m.Namespace}
	for _, list := range []client.ObjectList{
		&rbacv1.RoleBindingList{}, &corev1.ResourceQuotaList{}, &corev1.LimitRangeList{}, &networkingv1.NetworkPolicyList{},
		&v1beta2.RuleStatusList{}, &v1beta2.GlobalResourceQuotaList{},
	} {
		harness.Must(t, cluster.ClusterAdmin.List(t.Context(), list, client.MatchingLabels{"projectcapsule.dev/tenant": m.Tenant.Name}))
		harness.Must(t, meta.EachListItem(list, func(item runtime.Object) error {
			objects = append(objects, item.(client.Object))
			return nil
		}))
	}
	return objects
}

func (m *team) ledgers(t *testing.T) (ledgers []client.Object) {
	t.Helper()
	var list corev1.ConfigMapList
	harness.Must(t, cluster.ClusterAdmin.List(t.Context(), &list, client.InNamespace(harness.Namespace)))
	for i := range list.Items {
		if ledger := &list.Items[i]; belongsTo(ledger, m.Tenant, true) == nil || belongsTo(ledger, m.Tenant, false) == nil {
			ledgers = append(ledgers, ledger)
		}
	}
	return ledgers
}

// belongsTo returns an error unless the object names the Tenant in exactly one way: by annotation if retained, else by owner reference.
func belongsTo(object client.Object, tenant *v1beta2.Tenant, retained bool) error {
	type membership struct{ References, Annotation types.UID }
	got, want := membership{Annotation: types.UID(object.GetAnnotations()[harness.UIDAnnotation])}, membership{References: tenant.UID}
	for _, reference := range object.GetOwnerReferences() {
		got.References += reference.UID
	}
	if retained {
		want = membership{Annotation: tenant.UID}
	}
	if err := harness.Equal(got, want); err != nil {
		return fmt.Errorf("%T %s: %w", object, object.GetName(), err)
	}
	return nil
}

// awaitMembership also fails if an object was deleted or made anew.
func awaitMembership(t *testing.T, tenant *v1beta2.Tenant, retained bool, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		stored := object.DeepCopyObject().(client.Object)
		harness.Eventually(t, func() error {
			harness.Must(t, cluster.Refresh(t, stored))
			harness.Must(t, errors.Join(harness.Equal(stored.GetUID(), object.GetUID()), harness.Equal(stored.GetDeletionTimestamp(), nil)))
			return belongsTo(stored, tenant, retained)
		})
	}
}

func (m *team) awaitFrozen(t *testing.T) {
	t.Helper()
	cluster.AwaitOnEachManager(t, func() error { return harness.Denied(m.write(t), "is retained for the Tenant", m.Tenant.Name) })
}

// awaitRejoined waits until the owner can work in the namespace, and finds it through the proxy.
func (m *team) awaitRejoined(t *testing.T) {
	t.Helper()
	cluster.AwaitTenant(t, m.Tenant, m.Namespace.Name)
	harness.Eventually(t, func() error { return m.write(t) })
	proxied := m.Owner.Via(t, cluster.Proxies[0])
	harness.Eventually(t, func() error { return proxied.Sees(t, m.Namespace.Name) })
}

// runParallel runs steps at once, and returns when all have ended.
func runParallel(t *testing.T, name string, steps map[string]func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		for name, step := range steps {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				step(t)
			})
		}
	})
}

func referenceTo(tenant string, uid types.UID) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "capsule.clastix.io/v1beta2", Kind: "Tenant", Name: tenant, UID: uid}}
}
