// Package policies tests a Tenant's classic policies and generated objects, through a real API server.
package policies

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) {
	cluster.Run(m, harness.Options{WithoutProxies: true, APIServerArgs: []string{"--feature-gates=ImageVolume=true"}})
}

// Spelled out, because other programs depend on these exact strings.
const (
	tenantLabel = "capsule.clastix.io/tenant"
	limitPrefix = "quota.resources.capsule.clastix.io/"
	usedPrefix  = "used.resources.capsule.clastix.io/"
	// holdFinalizer belongs to no controller, so it holds its object until a test removes it.
	holdFinalizer = "example.com/hold"
)

type pairs = map[string]string

// parse reads a literal of the test itself.
func parse[T any](text string) *T {
	parsed := new(T)
	if err := yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "\t", " ")), parsed); err != nil {
		panic(fmt.Errorf("%w in %s", err, text))
	}
	return parsed
}

// team is a user at work in one Ready namespace of a Ready Tenant.
type team struct {
	user      *harness.User
	tenant    *v1beta2.Tenant
	namespace string
}

func newTeam(t *testing.T, spec string, changes ...func(*v1beta2.Tenant)) team {
	t.Helper()
	return newTenant(t, spec, changes...).inNewNamespace(t)
}

// newTenant returns a team that has no namespace yet.
func newTenant(t *testing.T, spec string, changes ...func(*v1beta2.Tenant)) team {
	t.Helper()
	owner := cluster.TenantUser(t)
	changes = append(changes, func(tenant *v1beta2.Tenant) { declare(tenant, spec) })
	return team{user: owner, tenant: cluster.CreateTenant(t, owner.Subject, changes...)}
}

func declare(tenant *v1beta2.Tenant, spec string) {
	owners := tenant.Spec.Owners
	tenant.Spec = *parse[v1beta2.TenantSpec](spec)
	tenant.Spec.Owners = append(owners, tenant.Spec.Owners...)
}

// redeclare replaces all of the spec but its owners, and waits until that is in force.
func (m team) redeclare(t *testing.T, spec string) {
	t.Helper()
	cluster.EditTenant(t, m.tenant, func() { declare(m.tenant, spec) })
}

func (m team) inNewNamespace(t *testing.T) team {
	t.Helper()
	m.namespace = m.user.CreateNamespace(t, m.tenant.Name).Name
	cluster.AwaitTenant(t, m.tenant, m.namespace)
	m.awaitAccount(t)
	return m
}

// adopt moves a namespace into the Tenant.
func (m team) adopt(t *testing.T, name string) team {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: harness.Named(name)}
	harness.Must(t, cluster.Administrator.Edit(t, namespace, func() { namespace.Labels[tenantLabel], namespace.OwnerReferences = m.tenant.Name, nil }))
	cluster.AwaitTenant(t, m.tenant, name)
	m.namespace = name
	return m
}

// awaitAccount waits for the default ServiceAccount, without which the API server refuses Pods.
func (m team) awaitAccount(t *testing.T) {
	t.Helper()
	awaitPresent(t, &corev1.ServiceAccount{ObjectMeta: m.named("default")})
}

// outsider returns the cluster admin in a namespace of no Tenant.
func outsider(t *testing.T) team {
	t.Helper()
	m := team{user: cluster.ClusterAdmin, namespace: cluster.ClusterAdmin.CreateNamespace(t, "plain").Name}
	m.awaitAccount(t)
	return m
}

func (m team) as(user *harness.User) team {
	m.user = user
	return m
}

func (m team) named(name string) metav1.ObjectMeta { return harness.NamedIn(m.namespace, name) }

// send creates the object in the team's namespace, under a unique name unless it has one.
func (m team) send(t *testing.T, object client.Object, options ...client.CreateOption) error {
	t.Helper()
	if object.SetNamespace(m.namespace); object.GetName() == "" {
		object.SetName(harness.UniqueName("object"))
	}
	return m.user.Create(t.Context(), object, options...)
}

func create[T client.Object](t *testing.T, m team, object T) T {
	t.Helper()
	harness.Must(t, m.send(t, object))
	return object
}

// admits returns the object as it would be stored.
func admits[T client.Object](t *testing.T, m team, object T) T {
	t.Helper()
	if err := m.send(t, object, client.DryRunAll); err != nil {
		t.Errorf("want it admitted: %v", err)
	}
	return object
}

// refuses wants a refusal that names the Tenant and the parts, and an event with the reason.
func refuses(t *testing.T, m team, object client.Object, reason string, parts ...string) {
	t.Helper()
	if err := harness.Denied(m.send(t, object), append(parts, m.tenant.Name)...); err != nil {
		t.Error(err)
		return
	}
	awaitEvent(t, object, "Warning ValidationDenied "+reason)
}

// install creates cluster-scoped objects.
func install(t *testing.T, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), object))
	}
}

func labelled(name string, labels pairs) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: labels}
}
