// Package replication tests TenantResources and GlobalTenantResources through a real API server.
package replication

import (
	"fmt"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { cluster.Run(m, harness.Options{WithoutProxies: true, LoneManager: true}) }

// Spelled out, because other programs depend on these exact strings.
const (
	createdBy   = "projectcapsule.dev/created-by"
	managedBy   = "projectcapsule.dev/managed-by"
	requestedAt = "reconcile.projectcapsule.dev/requestedAt"
)

type pairs = map[string]string

// team is a harness.Team with two namespaces, whose owner may write TenantResources.
type team struct {
	harness.Team
	home, away string
}

func newTeam(t *testing.T, changes ...func(*v1beta2.Tenant)) team {
	t.Helper()
	first := cluster.NewTeam(t, append(changes, func(tenant *v1beta2.Tenant) {
		tenant.Spec.Owners[0].ClusterRoles = []string{"admin", "capsule-namespace-deleter", "tenure-tenantresources"}
	})...)
	m := team{first, first.Namespace.Name, first.InNewNamespace(t, nil).Namespace.Name}
	m.Owner.AwaitAccess(t, authorizationv1.ResourceAttributes{
		Verb: "list", Group: v1beta2.GroupVersion.Group, Resource: "tenantresources", Namespace: m.home,
	})
	return m
}

// newLocal returns an unsaved TenantResource that never resyncs, so that only events can move it.
func (m team) newLocal(t *testing.T, spec string) *v1beta2.TenantResource {
	t.Helper()
	object := &v1beta2.TenantResource{
		ObjectMeta: harness.NamedIn(m.home, harness.UniqueName("local")), Spec: harness.Parse[v1beta2.TenantResourceSpec](spec),
	}
	if object.Spec.ResyncPeriod == nil {
		object.Spec.ResyncPeriod = &metav1.Duration{}
	}
	return object
}

func (m team) createLocal(t *testing.T, spec string) *v1beta2.TenantResource {
	t.Helper()
	object := m.newLocal(t, spec)
	harness.Must(t, m.Owner.Create(t.Context(), object))
	return object
}

// createGlobal saves a GlobalTenantResource for this team alone.
func (m team) createGlobal(t *testing.T, spec string) *v1beta2.GlobalTenantResource {
	t.Helper()
	object := &v1beta2.GlobalTenantResource{
		ObjectMeta: harness.Named(harness.UniqueName("global")), Spec: harness.Parse[v1beta2.GlobalTenantResourceSpec](spec),
	}
	object.Spec.TenantSelector.MatchLabels, object.Spec.ResyncPeriod = pairs{"kubernetes.io/metadata.name": m.Tenant.Name},
		&metav1.Duration{}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), object))
	return object
}

func rawMap(name, data string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %q}, data: {%s}}`, name, data)
}

func setEntries(t *testing.T, user *harness.User, object client.Object, entries string) {
	t.Helper()
	harness.Must(t, user.Edit(t, object, func() {
		replication.Of(object).Spec.Resources = harness.Parse[[]v1beta2.ReplicationEntry](entries)
	}))
}

func awaitReady(t *testing.T, object client.Object) {
	t.Helper()
	cluster.AwaitReady(t, object, &replication.Of(object).Status.ObservedStatus, metav1.ConditionTrue)
}

func awaitFailure(t *testing.T, object client.Object, parts ...string) {
	t.Helper()
	cluster.AwaitReady(t, object, &replication.Of(object).Status.ObservedStatus, metav1.ConditionFalse, parts...)
}

func configMap(namespace, name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: harness.NamedIn(namespace, name)}
}

func createMap(t *testing.T, user *harness.User, namespace, name string, labels, data pairs) *corev1.ConfigMap {
	t.Helper()
	object := configMap(namespace, name)
	object.Labels, object.Data = labels, data
	harness.Must(t, user.Create(t.Context(), object))
	return object
}

func awaitData(t *testing.T, namespace, name string, want pairs) *corev1.ConfigMap {
	t.Helper()
	object := configMap(namespace, name)
	harness.AwaitValue(t, &cluster, object, func() pairs { return object.Data }, want)
	return object
}

func remove(t *testing.T, object client.Object) {
	t.Helper()
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), object))
	cluster.AwaitGone(t, object)
}
