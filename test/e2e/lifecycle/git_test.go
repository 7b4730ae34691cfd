package lifecycle_test

import (
	"errors"
	"fmt"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// newPipeline returns an account that may write namespaces, and the named Tenants or else all. It is not in the configuration.
func newPipeline(t *testing.T, tenantNames ...string) *harness.User {
	t.Helper()
	pipeline := cluster.User(t, harness.UniqueName("pipeline"))
	cluster.GrantClusterWide(t, pipeline.Subject,
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"*"}},
		rbacv1.PolicyRule{
			APIGroups: []string{"capsule.clastix.io"}, Resources: []string{"tenants"}, Verbs: []string{"*"}, ResourceNames: tenantNames,
		})
	pipeline.AwaitAccess(t, authorizationv1.ResourceAttributes{Verb: "patch", Resource: "namespaces"})
	return pipeline
}

func namespaceManifest(name, tenant string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: Namespace\nmetadata: {name: %s, labels: {%s: %s}}\n", name, v1beta2.TenantLabel, tenant)
}

func tenantManifest(name string, owner *harness.User, more string) string {
	return fmt.Sprintf("---\napiVersion: capsule.clastix.io/v1beta2\nkind: Tenant\nmetadata: {name: %s}\n"+
		"spec: {owners: [{kind: User, name: %s}], %s}\n", name, owner.Subject.Name, more)
}

func applyQuietly(t *testing.T, user *harness.User, manifests string, flags ...string) {
	t.Helper()
	output, err := user.KubectlApply(t, manifests, flags...)
	harness.Must(t, errors.Join(harness.Lacks(output, "Warning", "Error"), err))
}

// settle waits until the owner works in the namespace as part of the Tenant.
func settle(t *testing.T, owner *harness.User, tenant, namespace string) *team {
	t.Helper()
	m := &team{cluster.TeamOf(owner, &v1beta2.Tenant{ObjectMeta: harness.Named(tenant)}, &corev1.Namespace{ObjectMeta: harness.Named(namespace)})}
	m.awaitRejoined(t)
	harness.Must(t, cluster.Refresh(t, m.Namespace))
	return m
}

// furnish returns a check that the namespace and an object in it are still the same ones.
func (m *team) furnish(t *testing.T) (wantKept func()) {
	t.Helper()
	objects := []client.Object{m.Namespace.DeepCopy(), harness.MustCreate(t, m.Team, harness.NewConfigMap(m.Namespace.Name))}
	before := uidsOf(objects)
	return func() {
		t.Helper()
		for _, object := range objects {
			harness.Must(t, cluster.Refresh(t, object))
			harness.WantEqual(t, object.GetDeletionTimestamp(), nil)
		}
		harness.WantEqual(t, uidsOf(objects), before)
	}
}

func TestARenameAndAMoveFromGitLoseNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ flag, spec string }{
		"client-side":                        {"--server-side=false", ""},
		"server-side":                        {"--server-side", ""},
		"from a Tenant that would delete it": {"--server-side", "deletionPolicy: Delete"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pipeline, owner, namespace := newPipeline(t), cluster.TenantUser(t), harness.UniqueName("web")
			first, second := harness.UniqueName("first"), harness.UniqueName("second")
			// The order is Kustomize's.
			applyQuietly(t, pipeline, namespaceManifest(namespace, first)+tenantManifest(first, owner, c.spec), c.flag)
			old := settle(t, owner, first, namespace)
			wantKept := old.furnish(t)

			applyQuietly(t, pipeline, namespaceManifest(namespace, second)+tenantManifest(second, owner, c.spec), c.flag)
			harness.Must(t, pipeline.Delete(t.Context(), old.Tenant))
			cluster.AwaitGone(t, old.Tenant)
			renamed := settle(t, owner, second, namespace)
			wantKept()

			other := cluster.NewEmptyTeam(t)
			applyQuietly(t, pipeline, namespaceManifest(namespace, other.Tenant.Name), c.flag)
			settle(t, other.Owner, other.Tenant.Name, namespace)
			harness.Eventually(t, func() error { return harness.Failed(renamed.write(t), "cannot create") })
			wantKept()
		})
	}
}

func TestDeclaredNamespaces(t *testing.T) {
	t.Parallel()
	pipeline, owner, namespace := newPipeline(t), cluster.TenantUser(t), harness.UniqueName("web")
	entry := fmt.Sprintf("namespaces: [{name: %s, labels: {env: prod}}]", namespace)
	first, second, stranger := harness.UniqueName("first"), harness.UniqueName("second"), harness.UniqueName("stranger")
	applyQuietly(t, pipeline, tenantManifest(first, owner, entry))
	m := settle(t, owner, first, namespace)
	harness.WantEqual(t, m.Namespace.Labels["env"], "prod")
	wantKept := m.furnish(t)

	// Dropping the entry deletes nothing.
	applyQuietly(t, pipeline, tenantManifest(first, owner, ""))
	harness.WantEqual(t, settle(t, owner, first, namespace).Namespace.Labels["env"], "prod")
	wantKept()

	// An entry takes neither a plain namespace nor another Tenant's, retained or not.
	plain := cluster.ClusterAdmin.CreateNamespace(t, "plain")
	applyQuietly(t, pipeline, tenantManifest(stranger, cluster.TenantUser(t), fmt.Sprintf("namespaces: [{name: %s}, {name: %s}]", namespace, plain.Name)))
	taker := &v1beta2.Tenant{ObjectMeta: harness.Named(stranger)}
	awaitNotReady(t, taker, namespace, plain.Name, "exists and is not this Tenant's")
	harness.Must(t, pipeline.Delete(t.Context(), m.Tenant))
	m.awaitFrozen(t)
	harness.Must(t, cluster.ClusterAdmin.Edit(t, taker, func() { taker.Spec.PreventDeletion = true }))
	harness.AwaitValue(t, &cluster, taker, func() int64 { return taker.Status.ObservedGeneration }, taker.Generation)
	harness.WantEqual(t, taker.Status.Size, 0)

	// A Tenant with an owner in common takes the retained one.
	applyQuietly(t, pipeline, tenantManifest(second, owner, entry))
	settle(t, owner, second, namespace)
	wantKept()
}

func TestARenameOfATenantThatDeclaresItsNamespaces(t *testing.T) {
	t.Parallel()
	pipeline, owner, namespace := newPipeline(t), cluster.TenantUser(t), harness.UniqueName("web")
	entry, first, second := fmt.Sprintf("namespaces: [{name: %s}]", namespace), harness.UniqueName("first"), harness.UniqueName("second")
	applyQuietly(t, pipeline, tenantManifest(first, owner, entry))
	old := settle(t, owner, first, namespace)
	wantKept := old.furnish(t)

	// A pipeline prunes last.
	applyQuietly(t, pipeline, tenantManifest(second, owner, entry))
	awaitNotReady(t, &v1beta2.Tenant{ObjectMeta: harness.Named(second)}, namespace)
	harness.Must(t, pipeline.Delete(t.Context(), old.Tenant))
	settle(t, owner, second, namespace)
	wantKept()
}

func TestOnlyWhoMayUpdateAllTenantsAssignsMovesAndReleases(t *testing.T) {
	t.Parallel()
	from, to := newTeam(t), cluster.NewEmptyTeam(t)
	limited, pipeline := newPipeline(t, from.Tenant.Name, to.Tenant.Name), newPipeline(t)
	plain := cluster.ClusterAdmin.CreateNamespace(t, "plain")
	const advice = "update all Tenants"
	harness.WantDenied(t, limited.Create(t.Context(), harness.NewNamespace(pairs{v1beta2.TenantLabel: to.Tenant.Name})), advice)
	harness.WantDenied(t, limited.SetLabel(t, plain.DeepCopy(), v1beta2.TenantLabel, to.Tenant.Name), advice)
	harness.WantDenied(t, limited.SetLabel(t, from.Namespace.DeepCopy(), v1beta2.TenantLabel, to.Tenant.Name), advice)
	harness.WantDenied(t, limited.RemoveLabel(t, from.Namespace.DeepCopy(), v1beta2.TenantLabel), advice)

	harness.Must(t, pipeline.SetLabel(t, plain, v1beta2.TenantLabel, to.Tenant.Name))
	harness.Must(t, pipeline.SetLabel(t, from.Namespace, v1beta2.TenantLabel, to.Tenant.Name))
	cluster.AwaitTenant(t, to.Tenant, plain.Name, from.Namespace.Name)
	harness.Must(t, pipeline.RemoveLabel(t, plain, v1beta2.TenantLabel))
	harness.AwaitValue(t, &cluster, to.Tenant, func() []string { return to.Tenant.Status.Namespaces }, []string{from.Namespace.Name})
}
