// Package replication tests TenantResources and GlobalTenantResources through a real API server.
package replication

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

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

// team is a Tenant with two namespaces, whose owner may write TenantResources.
type team struct {
	owner      *harness.User
	tenant     *v1beta2.Tenant
	home, away string
}

func newTeam(t *testing.T, changes ...func(*v1beta2.Tenant)) team {
	t.Helper()
	owner := cluster.TenantUser(t)
	tenant := cluster.CreateTenant(t, owner.Subject, append(changes, func(tenant *v1beta2.Tenant) {
		tenant.Spec.Owners[0].ClusterRoles = []string{"admin", "capsule-namespace-deleter", "tenure-tenantresources"}
	})...)
	home, away := owner.CreateNamespace(t, tenant.Name).Name, owner.CreateNamespace(t, tenant.Name).Name
	cluster.AwaitTenant(t, tenant, home, away)
	// The authorizer sees the bindings a moment after the manager.
	harness.Eventually(t, func() error { return owner.List(t.Context(), &v1beta2.TenantResourceList{}, client.InNamespace(home)) })
	harness.Eventually(t, func() error { return owner.List(t.Context(), &corev1.SecretList{}, client.InNamespace(away)) })
	return team{owner, tenant, home, away}
}

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	harness.Must(t, yaml.UnmarshalStrict([]byte(text), &value))
	return value
}

// draft returns an unsaved TenantResource that never resyncs, so that only events can move it.
func (m team) draft(t *testing.T, spec string) *v1beta2.TenantResource {
	t.Helper()
	object := &v1beta2.TenantResource{ObjectMeta: harness.NamedIn(m.home, harness.UniqueName("local")), Spec: parse[v1beta2.TenantResourceSpec](t, spec)}
	if object.Spec.ResyncPeriod == nil {
		object.Spec.ResyncPeriod = &metav1.Duration{}
	}
	return object
}

func (m team) local(t *testing.T, spec string) *v1beta2.TenantResource {
	t.Helper()
	object := m.draft(t, spec)
	harness.Must(t, m.owner.Create(t.Context(), object))
	return object
}

// global saves a GlobalTenantResource for this team alone.
func (m team) global(t *testing.T, spec string) *v1beta2.GlobalTenantResource {
	t.Helper()
	object := &v1beta2.GlobalTenantResource{ObjectMeta: harness.Named(harness.UniqueName("global")), Spec: parse[v1beta2.GlobalTenantResourceSpec](t, spec)}
	object.Spec.TenantSelector.MatchLabels, object.Spec.ResyncPeriod = pairs{"kubernetes.io/metadata.name": m.tenant.Name}, &metav1.Duration{}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), object))
	return object
}

func rawMap(name, data string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %q}, data: {%s}}`, name, data)
}

func setEntries(t *testing.T, user *harness.User, object client.Object, entries string) {
	t.Helper()
	harness.Must(t, user.Edit(t, object, func() { replication.Of(object).Spec.Resources = parse[[]v1beta2.ReplicationEntry](t, entries) }))
}

func awaitCondition(t *testing.T, object client.Object, want metav1.ConditionStatus, parts ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if err := cluster.Refresh(t, object); err != nil {
			return err
		}
		status := replication.Of(object).Status
		if status.ObservedGeneration != object.GetGeneration() || !meta.IsStatusConditionPresentAndEqual(status.Conditions, "Ready", want) {
			return fmt.Errorf("want Ready=%s at generation %d: %+v", want, object.GetGeneration(), status)
		}
		return harness.Contains(meta.FindStatusCondition(status.Conditions, "Ready").Message, parts...)
	})
}

func awaitReady(t *testing.T, object client.Object) {
	t.Helper()
	awaitCondition(t, object, metav1.ConditionTrue)
}

func awaitFailure(t *testing.T, object client.Object, parts ...string) {
	t.Helper()
	awaitCondition(t, object, metav1.ConditionFalse, parts...)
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
	harness.Eventually(t, func() error {
		if err := cluster.Refresh(t, object); err != nil {
			return err
		}
		return harness.Equal(object.Data, want)
	})
	return object
}

func absent(t *testing.T, object client.Object) error {
	t.Helper()
	if err := cluster.Refresh(t, object); !apierrors.IsNotFound(err) {
		return fmt.Errorf("want %s to be absent, got: %v", client.ObjectKeyFromObject(object), err) //nolint:errorlint // It may be nil.
	}
	return nil
}

func awaitAbsent(t *testing.T, object client.Object) {
	t.Helper()
	harness.Eventually(t, func() error { return absent(t, object) })
}

func remove(t *testing.T, object client.Object) {
	t.Helper()
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), object))
	awaitAbsent(t, object)
}
