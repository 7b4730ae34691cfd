//nolint:thelper // The steps are subtests, whose own lines should be reported.
package lifecycle_test

import (
	"strings"
	"testing"

	registration "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

const oldUID = "00000000-0000-4000-8000-000000000001"

// backups are the forms in which a tool may bring a namespace back.
var backups = map[string]func(*corev1.Namespace){
	"the label alone":   func(*corev1.Namespace) {},
	"an old annotation": func(n *corev1.Namespace) { n.Annotations = pairs{harness.UIDAnnotation: oldUID} },
	"an old reference":  func(n *corev1.Namespace) { n.OwnerReferences = referenceTo(n.Labels[harness.TenantLabel], oldUID) },
}

// backedUp returns a team of which nothing is stored.
func backedUp(t *testing.T, form string) *team {
	t.Helper()
	owner := cluster.TenantUser(t)
	tenant := harness.NewTenant(owner.Subject)
	tenant.Spec.LimitRanges = &v1beta2.LimitRanges{
		Items: []corev1.LimitRangeSpec{{Limits: []corev1.LimitRangeItem{{Type: corev1.LimitTypePod}}}},
	}
	namespace := &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{Name: tenant.Name + "-web", Labels: pairs{harness.TenantLabel: tenant.Name}},
		Spec:       corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}},
	}
	backups[form](namespace)
	return &team{cluster.TeamOf(owner, tenant, namespace)}
}

// restoreNamespace brings back the namespace and a generated object, which names its Tenant in the same form.
func (m *team) restoreNamespace(t *testing.T) []client.Object {
	t.Helper()
	limits := &corev1.LimitRange{Spec: m.Tenant.Spec.LimitRanges.Items[0], ObjectMeta: *m.Namespace.ObjectMeta.DeepCopy()}
	limits.Namespace, limits.Name = m.Namespace.Name, "capsule-"+m.Tenant.Name+"-0"
	limits.Labels = pairs{
		"projectcapsule.dev/managed-by": "controller", "projectcapsule.dev/tenant": m.Tenant.Name, "capsule.clastix.io/limit-range": "0",
	}
	harness.Must(t, cluster.Administrator.Create(t.Context(), m.Namespace))
	harness.Must(t, cluster.Administrator.Create(t.Context(), limits))
	return []client.Object{m.Namespace, limits}
}

func restoresWhileUp(retained bool) map[string]func(*testing.T) {
	steps := map[string]func(*testing.T){}
	for form := range backups {
		steps[form+", before the Tenant"] = func(t *testing.T) {
			m := backedUp(t, form)
			harness.Must(t, harness.Denied(newPipeline(t, "other").Create(t.Context(), m.Namespace.DeepCopy()), "may not update all Tenants"))
			restored := m.restoreNamespace(t)
			harness.Must(t, harness.Equal(m.Namespace.Labels[harness.CordonLabel], "retained"))
			m.recreate(t)
			m.awaitRejoined(t)
			if form == "an old reference" && !retained {
				// Once the namespace has a reference again, the garbage collector may come before the adoption.
				restored = restored[:1]
			}
			awaitMembership(t, m.Tenant, retained, restored...)
		}
		steps[form+", after the Tenant"] = func(t *testing.T) {
			m := backedUp(t, form)
			m.recreate(t)
			harness.Must(t, cluster.Administrator.Create(t.Context(), m.Namespace))
			harness.Must(t, belongsTo(m.Namespace, m.Tenant, retained))
			m.awaitRejoined(t)
		}
	}
	return steps
}

func removeWebhooks(t *testing.T) {
	t.Helper()
	harness.Must(t, cluster.ClusterAdmin.DeleteAllOf(t.Context(), &registration.ValidatingWebhookConfiguration{}))
	harness.Must(t, cluster.ClusterAdmin.DeleteAllOf(t.Context(), &registration.MutatingWebhookConfiguration{}))
}

// restoreWhileDown removes the webhooks, as in a new cluster, and returns the checks for when Tenure is back.
func restoreWhileDown(t *testing.T, retained bool) map[string]func(*testing.T) {
	t.Helper()
	removeWebhooks(t)
	bare, withObjects, ahead := backedUp(t, "the label alone"), backedUp(t, "the label alone"), backedUp(t, "an old annotation")
	bare.recreate(t)
	harness.Eventually(t, func() error { return cluster.Administrator.Create(t.Context(), bare.Namespace) })
	inWithObjects, inAhead := withObjects.restoreNamespace(t), ahead.restoreNamespace(t)
	withObjects.recreate(t)

	// Nothing guards the namespaces now, and this owner may patch them all, as a namespace applier may.
	cluster.GrantClusterWide(t, bare.Owner.Subject, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"patch"}})
	bare.Owner.AwaitAccess(t, authorizationv1.ResourceAttributes{Verb: "patch", Resource: "namespaces"})
	foreign := []*corev1.Namespace{
		{ObjectMeta: harness.Named(metav1.NamespaceSystem)}, cluster.ClusterAdmin.CreateNamespace(t, "monitoring"),
	}
	for _, namespace := range foreign {
		harness.Must(t, cluster.Refresh(t, namespace))
		before := client.MergeFrom(namespace.DeepCopy())
		namespace.Labels[harness.TenantLabel] = bare.Tenant.Name
		if namespace.Name == metav1.NamespaceSystem {
			namespace.Annotations = pairs{harness.UIDAnnotation: string(bare.Tenant.UID)}
		}
		harness.Must(t, bare.Owner.Patch(t.Context(), namespace, before, client.FieldOwner("kubectl-label")))
	}

	return map[string]func(*testing.T){
		"a bare namespace rejoins, and no foreign one": func(t *testing.T) {
			for _, namespace := range foreign {
				harness.Eventually(t, func() error { return wasLeftOutside(t, namespace.Name, bare.Tenant.Name) })
			}
			bare.awaitRejoined(t)
			awaitMembership(t, bare.Tenant, retained, bare.Namespace)
			harness.Must(t, harness.Equal(bare.Tenant.Status.Namespaces, []string{bare.Namespace.Name}))
			for _, namespace := range foreign {
				harness.Must(t, cluster.Administrator.Edit(t, namespace, func() { delete(namespace.Labels, harness.TenantLabel) }))
			}
		},
		"generated objects are adopted": func(t *testing.T) {
			withObjects.awaitRejoined(t)
			awaitMembership(t, withObjects.Tenant, retained, inWithObjects...)
		},
		"the Tenant comes last": func(t *testing.T) {
			ahead.recreate(t)
			ahead.awaitRejoined(t)
			awaitMembership(t, ahead.Tenant, retained, inAhead...)
		},
	}
}

func wasLeftOutside(t *testing.T, namespace, tenant string) (err error) {
	t.Helper()
	for line := range strings.Lines(cluster.Managers[0].Log(t)) {
		err = harness.Contains(line, "Leaving a namespace outside", namespace, tenant)
		if err == nil {
			break
		}
	}
	return err
}

// awaitWebhooks waits for both phases: the one assigns a namespace, and the other denies an outsider's.
func awaitWebhooks(t *testing.T, tenant *v1beta2.Tenant) {
	t.Helper()
	outsider := newPipeline(t, "other")
	harness.Eventually(t, func() error {
		probe := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "probe", Labels: pairs{harness.TenantLabel: tenant.Name}}}
		if err := harness.Denied(outsider.Create(t.Context(), probe.DeepCopy(), client.DryRunAll)); err != nil {
			return err
		}
		return cluster.Administrator.Create(t.Context(), probe, client.DryRunAll)
	})
}
