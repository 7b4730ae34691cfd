package replication

import (
	"errors"
	"fmt"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func rawClaim(class string) string {
	return `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
		spec: {storageClassName: ` + class + `, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
}

func rawItems(items string) string { return `[{rawItems: [` + items + `]}]` }

// wantKept wants the objects to be the same ones as when they were last read, and not deleted.
func wantKept(t *testing.T, objects ...client.Object) {
	t.Helper()
	harness.Consistently(t, func() (err error) {
		for _, object := range objects {
			uid := object.GetUID()
			err = errors.Join(err, cluster.Refresh(t, object), harness.Equal(object.GetUID(), uid), harness.Equal(object.GetDeletionTimestamp(), nil))
		}
		return err
	})
}

func TestAnAbsentTenantKeepsWhatWasReplicated(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	const denyAll = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny-all}, spec: {podSelector: {}}}`
	global := m.createGlobal(t, `resources: `+rawItems(rawClaim("none")+", "+denyAll))
	awaitReady(t, global)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: harness.NamedIn(m.away, "data")}
	policy := &networkingv1.NetworkPolicy{ObjectMeta: harness.NamedIn(m.away, "deny-all")}
	harness.Must(t, errors.Join(cluster.Refresh(t, claim), cluster.Refresh(t, policy), cluster.ClusterAdmin.Delete(t.Context(), m.Tenant)))
	harness.AwaitValue(t, &cluster, global, func() []string { return global.Status.SelectedTenants }, nil)
	wantKept(t, claim, policy)

	m.Tenant = &v1beta2.Tenant{ObjectMeta: harness.Named(m.Tenant.Name), Spec: m.Tenant.Spec}
	cluster.Create(t, m.Tenant)
	cluster.AwaitTenant(t, m.Tenant, m.home, m.away)
	wantKept(t, claim, policy)

	// A Tenant that is there, and no longer selected, is pruned.
	harness.Must(t, cluster.ClusterAdmin.Edit(t, global, func() { global.Spec.TenantSelector.MatchLabels["absent"] = "true" }))
	cluster.AwaitGone(t, policy)
	wantKept(t, claim)
}

func TestClaimsAndNamespacesArePrunedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	for _, asked := range []bool{false, true} {
		t.Run(fmt.Sprint(asked), func(t *testing.T) {
			t.Parallel()
			m := newTeam(t)
			namespace := &corev1.Namespace{ObjectMeta: harness.Named(m.Tenant.Name + "-made")}
			claim := &corev1.PersistentVolumeClaim{ObjectMeta: harness.NamedIn(m.away, "data")}
			globals := []*v1beta2.GlobalTenantResource{
				m.createGlobal(t, `resources: `+rawItems(rawClaim("none"))),
				m.createGlobal(t, `{scope: Tenant, resources: `+rawItems(`{apiVersion: v1, kind: Namespace, metadata: {name: `+namespace.Name+`}}`)+`}`),
			}
			for i, made := range []client.Object{claim, namespace} {
				awaitReady(t, globals[i])
				harness.Must(t, cluster.Refresh(t, made))
				harness.Must(t, cluster.ClusterAdmin.Edit(t, globals[i], func() {
					globals[i].Annotations = pairs{"tenure-project.github.io/prune-data": fmt.Sprint(asked)}
				}))
				remove(t, globals[i])
			}
			if asked {
				cluster.AwaitGone(t, claim, namespace)
			} else {
				wantKept(t, claim, namespace)
			}
		})
	}
}

func TestKubernetesFillsAReplicatedToken(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	awaitReady(t, m.createLocal(t, `resources: `+rawItems(`{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token,
		metadata: {name: token, annotations: {kubernetes.io/service-account.name: default}}}`)))
	token := &corev1.Secret{ObjectMeta: harness.NamedIn(m.away, "token")}
	harness.AwaitValue(t, &cluster, token, func() string { return string(token.Data["namespace"]) }, m.away)
	harness.WantDenied(t, m.Owner.Touch(t, token), "is kept by the TenantResource")
}

func TestACopyCarriesNothingOfItsSources(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	source := harness.MustCreate(t, m.Team, harness.Parse[*corev1.Service](`{metadata: {name: web, finalizers: [`+harness.HoldFinalizer+`],
		labels: {share: a, own: a, app.kubernetes.io/instance: web}, annotations: {argocd.argoproj.io/tracking-id: web}},
		spec: {type: NodePort, ports: [{port: 80}]}}`))
	local := m.createLocal(t, `resources: [{namespacedItems: [{apiVersion: v1, kind: Service, namespace: `+m.home+`, selector: {matchLabels: {share: a}}}]}]`)
	awaitReady(t, local)
	copied := &corev1.Service{ObjectMeta: harness.NamedIn(m.away, "web")}
	cluster.AwaitLabel(t, copied, "own", "a")
	harness.WantLacks(t, fmt.Sprint(copied.Finalizers, copied.Labels, copied.Annotations), "hold", "instance", "argocd")
	if copied.Spec.ClusterIP == source.Spec.ClusterIP || copied.Spec.Ports[0].NodePort == source.Spec.Ports[0].NodePort {
		t.Errorf("the copy has its source's address: %v", copied.Spec)
	}
	harness.Must(t, m.Owner.RemoveLabel(t, source, "share"))
	cluster.AwaitGone(t, copied)
}

func TestWhatCannotChangeIsRecreatedOrReported(t *testing.T) {
	t.Parallel()
	m, guest := newTeam(t), cluster.TenantUser(t)
	items := func(role, value string) string {
		return rawItems(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: guests},
			roleRef: {kind: ClusterRole, name: ` + role + `}, subjects: [{kind: User, name: ` + guest.Subject.Name + `}]},
			{apiVersion: v1, kind: ConfigMap, metadata: {name: fixed}, immutable: true, data: {v: ` + value + `}}, ` + rawClaim(value))
	}
	global := m.createGlobal(t, `resources: `+items("edit", "first"))
	awaitReady(t, global)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: harness.NamedIn(m.away, "data")}
	harness.Must(t, cluster.Refresh(t, claim))
	harness.WantDenied(t, cluster.ClusterAdmin.Delete(t.Context(), claim), "is kept by")
	// By this, whoever may edit the binding would keep it in force.
	binding := &rbacv1.RoleBinding{ObjectMeta: harness.NamedIn(m.away, "guests")}
	harness.Must(t, m.Owner.Edit(t, binding, func() { binding.Finalizers = []string{harness.HoldFinalizer} }))

	setEntries(t, cluster.ClusterAdmin, global, items("view", "second"))
	awaitData(t, m.away, "fixed", pairs{"v": "second"})
	harness.Eventually(t, func() error {
		may := func(resource string) bool {
			return guest.May(t, authorizationv1.ResourceAttributes{Verb: "get", Resource: resource, Namespace: m.away})
		}
		return harness.Equal([]bool{may("pods"), may("secrets")}, []bool{true, false})
	})
	awaitFailure(t, global, "an administrator must delete this copy")
	wantKept(t, claim)

	harness.WantDenied(t, m.Owner.Delete(t.Context(), claim), "is kept by")
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), claim))
	harness.AwaitValue(t, &cluster, claim, func() string { return *claim.Spec.StorageClassName }, "second")
}
