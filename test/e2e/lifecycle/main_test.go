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
	tenantLabel   = "capsule.clastix.io/tenant"
	cordonLabel   = "projectcapsule.dev/cordoned"
	uidAnnotation = "tenure.capsule.clastix.io/tenant-uid"
	retain        = "--retain-namespaces"
)

type pairs = map[string]string

var must = harness.Must

// team is a Ready Tenant with one owner and one Ready namespace.
type team struct {
	owner     *harness.User
	tenant    *v1beta2.Tenant
	namespace *corev1.Namespace
}

func newTeam(t *testing.T, changes ...func(*v1beta2.Tenant)) *team {
	t.Helper()
	owner := cluster.TenantUser(t)
	tenant := cluster.CreateTenant(t, owner.Subject, changes...)
	namespace := owner.CreateNamespace(t, tenant.Name)
	cluster.AwaitTenant(t, tenant, namespace.Name)
	return &team{owner, tenant, namespace}
}

// everyKind makes a Tenant generate one object of each kind, and a ledger.
func everyKind(tenant *v1beta2.Tenant) {
	limit := corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourceServices: resource.MustParse("5")}}
	tenant.Spec.NamespaceOptions = &v1beta2.NamespaceOptions{Quota: new(int32(5))}
	tenant.Spec.ResourceQuotas = &v1beta2.ResourceQuotas{Items: []corev1.ResourceQuotaSpec{limit}}
	tenant.Spec.LimitRanges = &v1beta2.LimitRanges{Items: []corev1.LimitRangeSpec{{Limits: []corev1.LimitRangeItem{{Type: corev1.LimitTypePod}}}}}
	tenant.Spec.NetworkPolicies = &v1beta2.NetworkPolicies{Items: []networkingv1.NetworkPolicySpec{{}}}
	tenant.Spec.Rules = []v1beta2.Rule{{Quota: []v1beta2.RuleQuota{{Name: "shared", ResourceQuotaSpec: limit}}}}
}

// recreate saves the Tenant anew, as a pipeline or a restore would.
func (m *team) recreate(t *testing.T) {
	t.Helper()
	m.tenant = &v1beta2.Tenant{ObjectMeta: harness.Named(m.tenant.Name), Spec: m.tenant.Spec}
	harness.Eventually(t, func() error { return cluster.Administrator.Create(t.Context(), m.tenant) })
}

// write tries the owner's access, and stores nothing.
func (m *team) write(t *testing.T) error {
	t.Helper()
	return m.owner.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: harness.NamedIn(m.namespace.Name, "probe")}, client.DryRunAll)
}

// belongings returns the namespace and all that the Tenant generates for it.
func (m *team) belongings(t *testing.T) []client.Object {
	t.Helper()
	must(t, cluster.Refresh(t, m.namespace))
	objects := []client.Object{m.namespace}
	for _, list := range []client.ObjectList{
		&rbacv1.RoleBindingList{}, &corev1.ResourceQuotaList{}, &corev1.LimitRangeList{}, &networkingv1.NetworkPolicyList{},
		&v1beta2.RuleStatusList{}, &v1beta2.GlobalResourceQuotaList{},
	} {
		must(t, cluster.ClusterAdmin.List(t.Context(), list, client.MatchingLabels{"projectcapsule.dev/tenant": m.tenant.Name}))
		must(t, meta.EachListItem(list, func(item runtime.Object) error {
			objects = append(objects, item.(client.Object))
			return nil
		}))
	}
	return objects
}

func (m *team) ledgers(t *testing.T) (ledgers []client.Object) {
	t.Helper()
	var list corev1.ConfigMapList
	must(t, cluster.ClusterAdmin.List(t.Context(), &list, client.InNamespace(harness.Namespace)))
	for i := range list.Items {
		if ledger := &list.Items[i]; tied(ledger, m.tenant, true) == nil || tied(ledger, m.tenant, false) == nil {
			ledgers = append(ledgers, ledger)
		}
	}
	return ledgers
}

// tied says how an object fails to name the Tenant in exactly one form.
func tied(object client.Object, tenant *v1beta2.Tenant, retained bool) error {
	type tie struct{ References, Annotation types.UID }
	got, want := tie{Annotation: types.UID(object.GetAnnotations()[uidAnnotation])}, tie{References: tenant.UID}
	for _, reference := range object.GetOwnerReferences() {
		got.References += reference.UID
	}
	if retained {
		want = tie{Annotation: tenant.UID}
	}
	if err := harness.Equal(got, want); err != nil {
		return fmt.Errorf("%T %s: %w", object, object.GetName(), err)
	}
	return nil
}

// awaitTied also fails if an object was deleted or made anew.
func awaitTied(t *testing.T, tenant *v1beta2.Tenant, retained bool, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		stored := object.DeepCopyObject().(client.Object)
		harness.Eventually(t, func() error {
			must(t, cluster.Refresh(t, stored))
			must(t, errors.Join(harness.Equal(stored.GetUID(), object.GetUID()), harness.Equal(stored.GetDeletionTimestamp(), nil)))
			return tied(stored, tenant, retained)
		})
	}
}

func (m *team) awaitFrozen(t *testing.T) {
	t.Helper()
	harness.Eventually(t, func() (err error) {
		// The managers answer in turn, and one may not have seen the Tenant go.
		for range 3 * len(cluster.Managers) {
			err = errors.Join(err, harness.Denied(m.write(t), "is retained for the Tenant", m.tenant.Name))
		}
		return err
	})
}

// awaitRejoined waits until the owner can work in the namespace, and finds it through the proxy.
func (m *team) awaitRejoined(t *testing.T) {
	t.Helper()
	cluster.AwaitTenant(t, m.tenant, m.namespace.Name)
	harness.Eventually(t, func() error { return m.write(t) })
	proxied := m.owner.Via(t, cluster.Proxies[0])
	harness.Eventually(t, func() error { return harness.Equal(listed(t, proxied), []string{m.namespace.Name}) })
}

func listed(t *testing.T, user *harness.User) (names []string) {
	t.Helper()
	var list corev1.NamespaceList
	if err := user.List(t.Context(), &list); err != nil {
		return []string{err.Error()}
	}
	for _, namespace := range list.Items {
		names = append(names, namespace.Name)
	}
	return names
}

// together runs steps at once, and returns when all have ended.
func together(t *testing.T, name string, steps map[string]func(*testing.T)) {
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
