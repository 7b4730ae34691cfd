package questions_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/test/harness"
	"github.com/tenure-project/tenure/test/scenario"
)

// fixture is a scenario that has been applied to the cluster.
type fixture struct {
	*scenario.Scenario
	options snapshot.Options
	probes  []probe
	// managerRBAC goes with the manifests, so that they can answer for the manager too.
	managerRBAC []client.Object
}

// probe is a caller with its clients for the API server and for the proxy.
type probe struct {
	tenancy.Caller
	direct, proxied requester
}

// install applies the scenario of a seed as an administrator of the configuration.
func install(t *testing.T, seed uint64) *fixture {
	t.Helper()
	f := &fixture{Scenario: scenario.Draw(seed, fmt.Sprintf("s%d-", seed))}
	wanted := &f.Configuration.Spec
	wanted.Administrators = append(wanted.Administrators, cluster.Administrator.Subject)
	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) {
		spec.Users, spec.Administrators, spec.IgnoreUserWithGroups = wanted.Users, wanted.Administrators, wanted.IgnoreUserWithGroups
		spec.AllowServiceAccountPromotion = wanted.AllowServiceAccountPromotion
		spec.ProtectedNamespaceRegex = wanted.ProtectedNamespaceRegex
	})
	// The rules must be in force before the objects that they apply to are created.
	for _, object := range f.Objects {
		created := clone(object)
		harness.Must(t, cluster.Administrator.Create(t.Context(), created))
		if tenant, is := created.(*v1beta2.Tenant); is {
			cluster.AwaitTenant(t, tenant)
		}
	}
	t.Cleanup(func() { f.uninstall(t) })
	f.settle(t)

	// Every other scenario has a proxy with reflection.
	proxy := cluster.Proxies[0]
	reflection := seed%2 == 0
	f.options.Override = func(settings *access.Settings) { settings.Reflection = reflection }
	if reflection {
		proxy = cluster.StartProxy(t, "--enable-reflector")
		t.Cleanup(func() { proxy.Stop() })
	}
	for _, caller := range append(f.Callers, query.Impersonated(harness.ManagerUsername, nil)) {
		user := login(t, caller)
		f.probes = append(f.probes, probe{caller, newRequester(t, user), newRequester(t, user.Via(t, proxy))})
	}
	role := &rbacv1.ClusterRole{ObjectMeta: harness.Named("tenure-manager")}
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: role.ObjectMeta}
	harness.Must(t, errors.Join(cluster.Refresh(t, role), cluster.Refresh(t, binding)))
	f.managerRBAC = []client.Object{role, binding}
	return f
}

// uninstall deletes what would show in the answers of later tests: TenantOwners make tenant users of the whole
// cluster, and a replication that fails adds a note to every diff.
func (f *fixture) uninstall(t *testing.T) {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	for _, object := range f.Objects {
		switch object.(type) {
		case *v1beta2.TenantOwner, *v1beta2.TenantResource, *v1beta2.GlobalTenantResource:
			harness.Must(t, cluster.Administrator.Delete(ctx, object))
			// A replication that may not prune would keep its finalizer.
			release := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`))
			harness.Must(t, client.IgnoreNotFound(cluster.Administrator.Patch(ctx, clone(object), release)))
		}
	}
}

func clone[T client.Object](object T) T {
	copied, _ := object.DeepCopyObject().(T)
	return copied
}

func login(t *testing.T, caller tenancy.Caller) *harness.User {
	t.Helper()
	if namespace, name, err := serviceaccount.SplitUsername(caller.Name); err == nil {
		return cluster.ServiceAccount(t, namespace, name)
	}
	return cluster.User(t, caller.Name, caller.Groups...)
}

// settle waits until the controllers have nothing left to do, without using any prediction of the result.
// One controller's work can cause another's, so it makes them all reconcile until the RoleBindings stay the same.
func (f *fixture) settle(t *testing.T) {
	t.Helper()
	var previous map[types.UID]string
	for {
		f.reconcileTenants(t)
		f.reconcileReplications(t)
		versions := map[types.UID]string{}
		for _, binding := range f.list(t, &rbacv1.RoleBindingList{}) {
			versions[binding.GetUID()] = binding.GetResourceVersion()
		}
		if maps.Equal(versions, previous) {
			return
		}
		previous = versions
	}
}

func mergePatch(t *testing.T, object client.Object, format string, args ...any) {
	t.Helper()
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
	harness.Must(t, cluster.Administrator.Patch(t.Context(), object, patch))
}

// reconcileTenants gives each Tenant a new generation, and waits for it and for the managed values of its rules.
func (f *fixture) reconcileTenants(t *testing.T) {
	t.Helper()
	tenants := scenario.OfType[*v1beta2.Tenant](f.Objects)
	for _, tenant := range tenants {
		mergePatch(t, clone(tenant), `{"spec": {"data": {"round": %q}}}`, harness.UniqueName("round"))
	}
	for _, tenant := range tenants {
		var members []string
		for _, namespace := range f.Members(tenant.Name) {
			members = append(members, namespace.Name)
			account := &corev1.ServiceAccount{ObjectMeta: harness.NamedIn(namespace.Name, "default")}
			harness.Eventually(t, func() error { return cluster.Refresh(t, account) })
		}
		cluster.AwaitTenant(t, clone(tenant), members...)
	}
	harness.Eventually(t, func() error {
		for _, rules := range scenario.OfType[*v1beta2.RuleStatus](f.list(t, &v1beta2.RuleStatusList{})) {
			ready := meta.IsStatusConditionTrue(rules.Status.Conditions, v1beta2.ReadyCondition)
			if !ready || rules.Status.ObservedGeneration != rules.Generation {
				return fmt.Errorf("the RuleStatus in %s is not Ready: %+v", rules.Namespace, rules.Status.Conditions)
			}
		}
		return nil
	})
}

// reconcileReplications does not wait for Ready, since some replications are meant to fail.
// The manager removes the annotation once it has reconciled.
func (f *fixture) reconcileReplications(t *testing.T) {
	t.Helper()
	var requested []client.Object
	for _, object := range f.Objects {
		switch object.(type) {
		case *v1beta2.TenantResource, *v1beta2.GlobalTenantResource:
			replication := clone(object)
			mergePatch(t, replication, `{"metadata": {"annotations": {%q: "now"}}}`, v1beta2.RequestedAtAnnotation)
			requested = append(requested, replication)
		}
	}
	for _, object := range requested {
		harness.AwaitValue(t, &cluster, object, func() string { return object.GetAnnotations()[v1beta2.RequestedAtAnnotation] }, "")
	}
}

// list returns the cluster's objects of one kind that belong to this scenario.
func (f *fixture) list(t *testing.T, list client.ObjectList, options ...client.ListOption) (objects []client.Object) {
	t.Helper()
	harness.Must(t, cluster.ClusterAdmin.List(t.Context(), list, options...))
	harness.Must(t, meta.EachListItem(list, func(item runtime.Object) error {
		if object, _ := item.(client.Object); f.owns(object) {
			objects = append(objects, object)
		}
		return nil
	}))
	return objects
}

func (f *fixture) owns(object metav1.Object) bool {
	return strings.HasPrefix(object.GetNamespace()+object.GetName(), f.Prefix)
}

// own leaves out the items of other scenarios and tests.
func (f *fixture) own(items []metav1.PartialObjectMetadata) []metav1.PartialObjectMetadata {
	return slices.DeleteFunc(items, func(item metav1.PartialObjectMetadata) bool { return !f.owns(&item) })
}

// eachCaller runs a subtest for every caller at once.
func (f *fixture) eachCaller(t *testing.T, test func(*testing.T, probe)) {
	t.Helper()
	var callers sync.WaitGroup
	for _, p := range f.probes {
		callers.Go(func() { t.Run(p.Name, func(t *testing.T) { test(t, p) }) })
	}
	callers.Wait()
}

func (f *fixture) live(t *testing.T) *snapshot.Snapshot {
	t.Helper()
	live, err := snapshot.FromCluster(t.Context(), cluster.ClusterAdmin.Config, f.options)
	harness.Must(t, err)
	return live
}

// manifests returns the scenario as the commands read it from YAML.
func (f *fixture) manifests(t *testing.T) []client.Object {
	t.Helper()
	return scenario.Read(t, scenario.Manifests(t, slices.Concat(f.All(), f.managerRBAC)...))
}
