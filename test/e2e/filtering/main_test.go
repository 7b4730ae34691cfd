// Package filtering tests what the proxy shows each caller, from outside and on a real API server.
// Expectations come from the API server or from the tests' own model, never from the proxy's code.
package filtering

import (
	"net/http"
	"slices"
	"sync"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { cluster.Run(m, harness.Options{}) }

const (
	// manyNamespaces is the least number for which the proxy may scan once instead of asking each namespace.
	manyNamespaces = 17
)

type pairs = map[string]string

// caller is one identity, with its clients. The embedded one goes through the first proxy.
type caller struct {
	*harness.User

	direct   *harness.User
	replicas []*harness.User
}

func callerOf(t *testing.T, user *harness.User) caller {
	t.Helper()
	c := caller{direct: user}
	for _, proxy := range cluster.Proxies {
		c.replicas = append(c.replicas, user.Via(t, proxy))
	}
	c.User = c.replicas[0]
	return c
}

func newCaller(t *testing.T, groups ...string) caller {
	t.Helper()
	return callerOf(t, cluster.TenantUser(t, groups...))
}

// awaitView waits until a list holds exactly these keys, in this order, on every replica.
func (c caller) awaitView(t *testing.T, target string, want ...string) {
	t.Helper()
	for _, replica := range c.replicas {
		awaitKeys(t, replica, target, want...)
	}
}

// awaitSettled waits until each replica resumes a watch from the other's list. Just after a change of
// view it cannot know which view that list had. The key is that of a visible object, which is touched.
func (c caller) awaitSettled(t *testing.T, k kind, key string) {
	t.Helper()
	for i, lister := range c.replicas {
		harness.Eventually(t, func() error {
			k.touch(t, key)
			version := mustList(t, lister, k.all()).ResourceVersion
			k.touch(t, key)
			events := watchFrom(t, c.replicas[(i+1)%len(c.replicas)], k, version)
			defer events.stop()
			return harness.Equal(events.next(t).String(), "MODIFIED "+key)
		})
	}
}

// team is a Ready Tenant with one owner, whose namespaces every proxy knows.
type team struct {
	owner      caller
	tenant     *v1beta2.Tenant
	namespaces []string
}

func newTeam(t *testing.T, size int, changes ...func(*v1beta2.Tenant)) team {
	t.Helper()
	owner := newCaller(t)
	created := team{owner: owner, tenant: cluster.CreateTenant(t, owner.Subject, changes...)}
	for range size {
		created.namespaces = append(created.namespaces, owner.direct.CreateNamespace(t, created.tenant.Name).Name)
	}
	cluster.AwaitTenant(t, created.tenant, created.namespaces...)
	for _, replica := range owner.replicas {
		awaitStatus(t, replica, tenants.named(created.tenant.Name), http.StatusOK)
	}
	return created
}

func withGrants(entries ...v1beta2.ClusterResource) func(*v1beta2.Tenant) {
	return func(tenant *v1beta2.Tenant) { tenant.Spec.Owners[0].ClusterResources = entries }
}

func withKinds(kinds ...v1beta2.ProxyKind) func(*v1beta2.Tenant) {
	return func(tenant *v1beta2.Tenant) { tenant.Spec.Owners[0].ProxySettings = listing(kinds...) }
}

// withoutRoles leaves the owner a member with no rights in the namespaces.
func withoutRoles(tenant *v1beta2.Tenant) { tenant.Spec.Owners[0].ClusterRoles = []string{} }

func listing(kinds ...v1beta2.ProxyKind) []v1beta2.ProxyKindGrant {
	var grants []v1beta2.ProxyKindGrant
	for _, kind := range kinds {
		grants = append(grants, v1beta2.ProxyKindGrant{Kind: kind, Operations: []v1beta2.ProxyOperation{v1beta2.ListOperation}})
	}
	return grants
}

// uniqueLabels returns labels that no other test's objects have.
func uniqueLabels() pairs { return pairs{"set": harness.UniqueName("set")} }

// entry opens the objects of a kind that have the labels.
func entry(k kind, labels pairs, operations ...v1beta2.ClusterResourceOperation) v1beta2.ClusterResource {
	return v1beta2.ClusterResource{
		APIGroups: []string{k.group}, Resources: []string{k.resource},
		Operations: operations, Selector: &metav1.LabelSelector{MatchLabels: labels},
	}
}

func grant(t *testing.T, subject v1beta2.Subject, entries ...v1beta2.ClusterResource) *v1beta1.GlobalProxySettings {
	t.Helper()
	settings := &v1beta1.GlobalProxySettings{ObjectMeta: harness.Named(harness.UniqueName("grant"))}
	settings.Spec.Rules = []v1beta1.GlobalRule{{Subjects: []v1beta2.Subject{subject}, ClusterResources: entries}}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), settings))
	return settings
}

// delegate writes a ProxySetting as the Tenant's owner could, had they the role for it.
func delegate(t *testing.T, namespace string, subject v1beta2.Subject, grants v1beta2.ProxyGrants) *v1beta1.ProxySetting {
	t.Helper()
	setting := &v1beta1.ProxySetting{ObjectMeta: harness.NamedIn(namespace, harness.UniqueName("setting"))}
	setting.Spec.Subjects = []v1beta1.ProxySubject{{Subject: subject, ProxyGrants: grants}}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), setting))
	return setting
}

func rule(k kind, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{k.group}, Resources: []string{k.resource}, Verbs: verbs}
}

func reading(k kind) rbacv1.PolicyRule { return rule(k, "get", "list", "watch") }

// bind gives a subject a new Role of the same name as the binding.
func bind(t *testing.T, namespace string, subject v1beta2.Subject, rules ...rbacv1.PolicyRule) *rbacv1.RoleBinding {
	t.Helper()
	metadata := harness.NamedIn(namespace, harness.UniqueName("rights"))
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), &rbacv1.Role{ObjectMeta: metadata, Rules: rules}))
	binding := &rbacv1.RoleBinding{
		ObjectMeta: metadata, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: metadata.Name},
		Subjects: []rbacv1.Subject{harness.RBACSubject(subject)},
	}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), binding))
	return binding
}

// runConcurrently runs a subtest for each case, all at once: on a busy cluster a list mostly waits.
func runConcurrently[T any](t *testing.T, cases map[string]T, test func(t *testing.T, name string, value T)) {
	t.Helper()
	var running sync.WaitGroup
	for name, value := range cases {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, name, value) }) })
	}
	running.Wait()
}

func sorted(keys ...string) []string { return slices.Sorted(slices.Values(keys)) }
