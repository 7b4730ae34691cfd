package tenancy

import (
	"encoding/json"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	metav1apply "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// A route is one way of sending a changed namespace to the API server.
type route func(t *testing.T, user *harness.User, changed *corev1.Namespace) error

var routes = map[string]route{
	"update": func(t *testing.T, user *harness.User, changed *corev1.Namespace) error {
		t.Helper()
		return user.Update(t.Context(), changed)
	},
	"merge patch":     patchRoute(types.MergePatchType),
	"strategic patch": patchRoute(types.StrategicMergePatchType),
	"JSON patch": func(t *testing.T, user *harness.User, changed *corev1.Namespace) error {
		t.Helper()
		metadata, err := json.Marshal(changed.ObjectMeta)
		harness.Must(t, err)
		return user.Patch(t.Context(), changed,
			client.RawPatch(types.JSONPatchType, []byte(`[{"op":"replace","path":"/metadata","value":`+string(metadata)+`}]`)))
	},
	"server-side apply": func(t *testing.T, user *harness.User, changed *corev1.Namespace) error {
		t.Helper()
		applied := corev1apply.Namespace(changed.Name).WithLabels(changed.Labels)
		for _, r := range changed.OwnerReferences {
			kind := metav1apply.OwnerReference().WithAPIVersion(r.APIVersion).WithKind(r.Kind)
			applied.WithOwnerReferences(kind.WithName(r.Name).WithUID(r.UID))
		}
		return user.Apply(t.Context(), applied, client.FieldOwner("test"), client.ForceOwnership)
	},
	"status": func(t *testing.T, user *harness.User, changed *corev1.Namespace) error {
		t.Helper()
		return user.Status().Update(t.Context(), changed)
	},
	"finalize": func(t *testing.T, user *harness.User, changed *corev1.Namespace) error {
		t.Helper()
		return user.SubResource("finalize").Update(t.Context(), changed)
	},
}

func patchRoute(patchType types.PatchType) route {
	return func(t *testing.T, user *harness.User, changed *corev1.Namespace) error {
		t.Helper()
		body, err := json.Marshal(corev1.Namespace{ObjectMeta: changed.ObjectMeta})
		harness.Must(t, err)
		return user.Patch(t.Context(), changed, client.RawPatch(patchType, body))
	}
}

// send reads the namespace, changes a copy, and sends that by the named route without a precondition.
func send(t *testing.T, routeName string, user *harness.User, namespace *corev1.Namespace, change func(*corev1.Namespace)) error {
	t.Helper()
	harness.Must(t, cluster.Refresh(t, namespace))
	changed := namespace.DeepCopy()
	changed.ResourceVersion, changed.ManagedFields = "", nil
	change(changed)
	return routes[routeName](t, user, changed)
}

func moveTo(tenant *v1beta2.Tenant) func(*corev1.Namespace) {
	return func(namespace *corev1.Namespace) {
		namespace.Labels[harness.TenantLabel] = tenant.Name
		namespace.OwnerReferences = []metav1.OwnerReference{referenceTo(tenant)}
		delete(namespace.Annotations, harness.UIDAnnotation)
	}
}

func detach(namespace *corev1.Namespace) {
	delete(namespace.Labels, harness.TenantLabel)
	delete(namespace.Annotations, harness.UIDAnnotation)
	namespace.OwnerReferences = nil
}

func addNote(namespace *corev1.Namespace) { namespace.Labels["note"] = harness.UniqueName("note") }

func TestNoRouteReachesANamespaceOfOthers(t *testing.T) {
	t.Parallel()
	ours, theirs := cluster.NewTeam(t), cluster.NewTeam(t)
	grantOnNamespaces(t, ours.Owner, "namespaces/status", "namespaces/finalize")
	plain := cluster.ClusterAdmin.CreateNamespace(t, "plain")
	terminating := theirs.Owner.CreateNamespace(t, "terminating")
	terminate(t, terminating)

	for routeName := range routes {
		t.Run(routeName, func(t *testing.T) {
			for _, target := range []*corev1.Namespace{namespaceNamed(metav1.NamespaceSystem), plain, theirs.Namespace, terminating} {
				harness.WantDenied(t, send(t, routeName, ours.Owner, target, moveTo(ours.Tenant)), target.Name)
				harness.WantDenied(t, send(t, routeName, ours.Owner, target, addNote), target.Name)
				harness.Must(t, cluster.Refresh(t, target))
				harness.WantEqual(t, target.Labels["note"], "")
			}
			harness.Must(t, send(t, routeName, ours.Owner, ours.Namespace, addNote))
		})
	}
	wantPlain(t, plain)
	wantMember(t, theirs.Namespace, theirs.Tenant)
}

func TestClaimingToTerminateOpensNothing(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	grantOnNamespaces(t, team.Owner, "namespaces/status", "namespaces/finalize")
	plain := cluster.ClusterAdmin.CreateNamespace(t, "plain")
	for routeName := range routes {
		err := send(t, routeName, team.Owner, plain, func(namespace *corev1.Namespace) {
			moveTo(team.Tenant)(namespace)
			namespace.DeletionTimestamp, namespace.Status.Phase = new(metav1.Now()), corev1.NamespaceTerminating
		})
		if !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) {
			t.Errorf("%s: got %v", routeName, err)
		}
	}
	harness.Must(t, cluster.Refresh(t, plain))
	wantPlain(t, plain)
}

func TestOwnerCannotLoosenTheirOwnNamespace(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	alsoOwned := cluster.CreateTenant(t, team.Owner.Subject)
	grantOnNamespaces(t, team.Owner, "namespaces/status", "namespaces/finalize")

	for name, change := range map[string]func(*corev1.Namespace){
		"label removed": func(n *corev1.Namespace) { delete(n.Labels, harness.TenantLabel) },
		"UID removed":   func(n *corev1.Namespace) { delete(n.Annotations, harness.UIDAnnotation) },
	} {
		t.Run(name, func(t *testing.T) {
			harness.Must(t, send(t, "update", team.Owner, team.Namespace, change))
			harness.WantDenied(t, send(t, "status", team.Owner, team.Namespace, change))
			harness.WantDenied(t, send(t, "finalize", team.Owner, team.Namespace, change))
			wantMember(t, team.Namespace, team.Tenant)
		})
	}
	for _, routeName := range []string{"update", "JSON patch", "status", "finalize"} {
		harness.WantDenied(t, send(t, routeName, team.Owner, team.Namespace, detach), team.Tenant.Name)
		harness.WantDenied(t, send(t, routeName, team.Owner, team.Namespace, moveTo(alsoOwned)), team.Tenant.Name)
	}
}

func TestOutsiderEditsButCannotAssign(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	_, other := newTenant(t)
	outsider := newOutsider(t)
	plain := outsider.CreateNamespace(t, "plain")

	for routeName := range routes {
		harness.Must(t, send(t, routeName, outsider, plain, addNote))
		harness.Must(t, send(t, routeName, outsider, team.Namespace, addNote))
		harness.WantDenied(t, send(t, routeName, outsider, plain, moveTo(other)))
		harness.WantDenied(t, send(t, routeName, outsider, team.Namespace, moveTo(other)))
	}
	harness.WantDenied(t, outsider.SetLabel(t, plain, harness.TenantLabel, other.Name))
	harness.WantDenied(t, outsider.RemoveLabel(t, team.Namespace, harness.TenantLabel))
	harness.WantDenied(t, send(t, "update", outsider, team.Namespace, detach))
}

func TestAdministratorAddsMovesAndReleases(t *testing.T) {
	t.Parallel()
	administrator := cluster.Administrator
	first := cluster.NewTeam(t, deleting, withNamespaceOptions(v1beta2.NamespaceOptions{
		AdditionalMetadata: &v1beta2.Metadata{Labels: pairs{"from": "first"}, Annotations: pairs{"from": "first"}},
	}))
	// A move skips all four of these checks.
	second := cluster.NewTeam(t, withQuota(1))
	cluster.EditTenant(t, second.Tenant, func() {
		spec := &second.Tenant.Spec
		spec.Cordoned, spec.ForceTenantPrefix = true, new(true)
		spec.NamespaceOptions.RequiredMetadata = &v1beta2.RequiredMetadata{Labels: pairs{"cost-centre": ""}}
	})
	namespace := administrator.CreateNamespace(t, "wandering")

	harness.Must(t, administrator.SetLabel(t, namespace, harness.TenantLabel, first.Tenant.Name))
	wantMember(t, namespace, first.Tenant)
	cluster.AwaitTenant(t, first.Tenant, namespace.Name)
	awaitGrants(t, namespace.Name, defaultGrants(first.Owner)...)

	harness.Must(t, administrator.Edit(t, namespace, func() { namespace.OwnerReferences = nil }))
	wantMember(t, namespace, first.Tenant)

	harness.Must(t, administrator.Edit(t, namespace, func() {
		delete(namespace.Labels, harness.TenantLabel)
		namespace.OwnerReferences = []metav1.OwnerReference{referenceTo(second.Tenant)}
	}))
	wantMember(t, namespace, second.Tenant)
	awaitGrants(t, namespace.Name, defaultGrants(second.Owner)...)
	harness.AwaitValue(t, &cluster, first.Tenant, func() []string { return first.Tenant.Status.Namespaces }, []string{first.Namespace.Name})
	harness.AwaitValue(t, &cluster, namespace, func() string { return namespace.Labels["from"] + namespace.Annotations["from"] }, "")
	cluster.AwaitTenant(t, second.Tenant, namespace.Name)

	// The label alone decides, also beside an owner reference.
	harness.Must(t, administrator.SetLabel(t, namespace, harness.TenantLabel, first.Tenant.Name))
	wantMember(t, namespace, first.Tenant)
	cluster.AwaitTenant(t, first.Tenant, namespace.Name)
	harness.Must(t, administrator.RemoveLabel(t, namespace, harness.TenantLabel))
	harness.WantEqual(t, namespace.OwnerReferences, nil)
	awaitGrants(t, namespace.Name)
	harness.AwaitValue(t, &cluster, namespace, func() pairs { return namespace.Labels }, pairs{nameLabel: namespace.Name})
	harness.AwaitValue(t, &cluster, namespace, func() pairs { return namespace.Annotations }, nil)
	harness.AwaitValue(t, &cluster, second.Tenant, func() int32 { return second.Tenant.Status.Size }, 1)
}

func TestTerminatingNamespaceKeepsItsTenant(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	// Her RoleBindings go with the namespace's other contents.
	grantOnNamespaces(t, team.Owner)
	terminate(t, team.Namespace)
	cluster.EditTenant(t, team.Tenant, func() { team.Tenant.Spec.Cordoned = true })

	harness.WantDenied(t, team.Owner.RemoveLabel(t, team.Namespace, harness.TenantLabel))
	harness.WantDenied(t, send(t, "update", cluster.Administrator, team.Namespace, detach))
	harness.Must(t, team.Owner.Touch(t, team.Namespace))
	removeFinalizers(t, team.Owner, team.Namespace)
	cluster.AwaitGone(t, team.Namespace)
}

func TestInconsistentNamespaceIsForAdministratorsOnly(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	// A member that lost its reference would rejoin by itself.
	team.Namespace = cluster.ClusterAdmin.CreateNamespace(t, "stray")
	before := client.MergeFrom(team.Namespace.DeepCopy())
	team.Namespace.Labels[harness.TenantLabel] = team.Tenant.Name
	harness.Must(t, asManager(t).Patch(t.Context(), team.Namespace, before, client.FieldOwner("stray")))
	grantOnNamespaces(t, team.Owner)

	for _, user := range []*harness.User{team.Owner, cluster.ClusterAdmin} {
		harness.WantDenied(t, user.Touch(t, team.Namespace))
		harness.WantDenied(t, user.Delete(t.Context(), team.Namespace), "administrator")
	}
	harness.Must(t, cluster.Administrator.Touch(t, team.Namespace))
	wantMember(t, team.Namespace, team.Tenant)
}
