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
		admitted(t, err)
		return user.Patch(t.Context(), changed, client.RawPatch(types.JSONPatchType, []byte(`[{"op":"replace","path":"/metadata","value":`+string(metadata)+`}]`)))
	},
	"server-side apply": func(t *testing.T, user *harness.User, changed *corev1.Namespace) error {
		t.Helper()
		applied := corev1apply.Namespace(changed.Name).WithLabels(changed.Labels)
		for _, r := range changed.OwnerReferences {
			applied.WithOwnerReferences(metav1apply.OwnerReference().WithAPIVersion(r.APIVersion).WithKind(r.Kind).WithName(r.Name).WithUID(r.UID))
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
		admitted(t, err)
		return user.Patch(t.Context(), changed, client.RawPatch(patchType, body))
	}
}

// send reads the namespace, changes a copy, and sends that by the named route without a precondition.
func send(t *testing.T, routeName string, user *harness.User, namespace *corev1.Namespace, change func(*corev1.Namespace)) error {
	t.Helper()
	admitted(t, cluster.Refresh(t, namespace))
	changed := namespace.DeepCopy()
	changed.ResourceVersion, changed.ManagedFields = "", nil
	change(changed)
	return routes[routeName](t, user, changed)
}

func moveTo(tenant *v1beta2.Tenant) func(*corev1.Namespace) {
	return func(namespace *corev1.Namespace) {
		namespace.Labels[tenantLabel] = tenant.Name
		namespace.OwnerReferences = []metav1.OwnerReference{referenceTo(tenant)}
	}
}

func detach(namespace *corev1.Namespace) {
	delete(namespace.Labels, tenantLabel)
	namespace.OwnerReferences = nil
}

func addNote(namespace *corev1.Namespace) { namespace.Labels["note"] = harness.UniqueName("note") }

func TestNoRouteReachesANamespaceOfOthers(t *testing.T) {
	t.Parallel()
	ours, theirs := newTeam(t), newTeam(t)
	grantOnNamespaces(t, ours.owner, "namespaces/status", "namespaces/finalize")
	plain := cluster.ClusterAdmin.CreateNamespace(t, "plain")
	terminating := theirs.owner.CreateNamespace(t, "terminating")
	terminate(t, terminating)

	for routeName := range routes {
		t.Run(routeName, func(t *testing.T) {
			for _, target := range []*corev1.Namespace{namespaceNamed(metav1.NamespaceSystem), plain, theirs.namespace, terminating} {
				harness.WantDenied(t, send(t, routeName, ours.owner, target, moveTo(ours.tenant)), target.Name)
				harness.WantDenied(t, send(t, routeName, ours.owner, target, addNote), target.Name)
				admitted(t, cluster.Refresh(t, target))
				harness.WantEqual(t, target.Labels["note"], "")
			}
			admitted(t, send(t, routeName, ours.owner, ours.namespace, addNote))
		})
	}
	wantPlain(t, plain)
	wantMember(t, theirs.namespace, theirs.tenant)
}

func TestClaimingToTerminateOpensNothing(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	grantOnNamespaces(t, team.owner, "namespaces/status", "namespaces/finalize")
	plain := cluster.ClusterAdmin.CreateNamespace(t, "plain")
	for routeName := range routes {
		err := send(t, routeName, team.owner, plain, func(namespace *corev1.Namespace) {
			moveTo(team.tenant)(namespace)
			namespace.DeletionTimestamp, namespace.Status.Phase = new(metav1.Now()), corev1.NamespaceTerminating
		})
		if !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) {
			t.Errorf("%s: got %v", routeName, err)
		}
	}
	admitted(t, cluster.Refresh(t, plain))
	wantPlain(t, plain)
}

func TestOwnerCannotLoosenTheirOwnNamespace(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	alsoOwned := cluster.CreateTenant(t, team.owner.Subject)
	grantOnNamespaces(t, team.owner, "namespaces/status", "namespaces/finalize")

	for name, change := range map[string]func(*corev1.Namespace){
		"label removed":     func(n *corev1.Namespace) { delete(n.Labels, tenantLabel) },
		"label changed":     func(n *corev1.Namespace) { n.Labels[tenantLabel] = alsoOwned.Name },
		"reference removed": func(n *corev1.Namespace) { n.OwnerReferences = nil },
		"reference added":   func(n *corev1.Namespace) { n.OwnerReferences = append(n.OwnerReferences, referenceTo(alsoOwned)) },
		"UID changed":       func(n *corev1.Namespace) { n.OwnerReferences[0].UID = alsoOwned.UID },
	} {
		t.Run(name, func(t *testing.T) {
			admitted(t, send(t, "update", team.owner, team.namespace, change))
			harness.WantDenied(t, send(t, "status", team.owner, team.namespace, change))
			harness.WantDenied(t, send(t, "finalize", team.owner, team.namespace, change))
			wantMember(t, team.namespace, team.tenant)
		})
	}
	for _, routeName := range []string{"update", "JSON patch", "status", "finalize"} {
		harness.WantDenied(t, send(t, routeName, team.owner, team.namespace, detach), team.tenant.Name)
		harness.WantDenied(t, send(t, routeName, team.owner, team.namespace, moveTo(alsoOwned)), team.tenant.Name)
	}
}

func TestAccountInsideATenantCannotDetachItsNamespace(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	robot := cluster.ServiceAccount(t, team.namespace.Name, "robot")
	grantOnNamespaces(t, robot)
	harness.WantDenied(t, send(t, "update", robot, team.namespace, detach))
	harness.WantDenied(t, send(t, "update", robot, team.namespace, addNote))
}

func TestOutsiderEditsButCannotAssign(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	_, other := newTenant(t)
	outsider := cluster.ClusterAdmin
	plain := outsider.CreateNamespace(t, "plain")

	for routeName := range routes {
		admitted(t, send(t, routeName, outsider, plain, addNote))
		admitted(t, send(t, routeName, outsider, team.namespace, addNote))
		harness.WantDenied(t, send(t, routeName, outsider, plain, moveTo(other)))
		harness.WantDenied(t, send(t, routeName, outsider, team.namespace, moveTo(other)))
	}
	harness.WantDenied(t, setLabel(t, outsider, plain, tenantLabel, other.Name))
	harness.WantDenied(t, removeLabel(t, outsider, team.namespace, tenantLabel))
	harness.WantDenied(t, send(t, "update", outsider, team.namespace, detach))
}

func TestAdministratorAddsMovesAndReleases(t *testing.T) {
	t.Parallel()
	administrator := cluster.Administrator
	first := newTeam(t, withNamespaceOptions(v1beta2.NamespaceOptions{
		AdditionalMetadata: &v1beta2.Metadata{Labels: pairs{"from": "first"}, Annotations: pairs{"from": "first"}},
	}))
	// A move skips all four of these checks.
	second := newTeam(t, withQuota(1))
	cluster.EditTenant(t, second.tenant, func() {
		spec := &second.tenant.Spec
		spec.Cordoned, spec.ForceTenantPrefix = true, new(true)
		spec.NamespaceOptions.RequiredMetadata = &v1beta2.RequiredMetadata{Labels: pairs{"cost-centre": ""}}
	})
	namespace := administrator.CreateNamespace(t, "wandering")

	admitted(t, setLabel(t, administrator, namespace, tenantLabel, first.tenant.Name))
	wantMember(t, namespace, first.tenant)
	cluster.AwaitTenant(t, first.tenant, namespace.Name)
	awaitGrants(t, namespace.Name, defaultGrants(first.owner)...)

	admitted(t, removeLabel(t, administrator, namespace, tenantLabel))
	wantMember(t, namespace, first.tenant)
	admitted(t, administrator.Edit(t, namespace, func() { namespace.OwnerReferences = nil }))
	wantMember(t, namespace, first.tenant)

	admitted(t, administrator.Edit(t, namespace, func() {
		delete(namespace.Labels, tenantLabel)
		namespace.OwnerReferences = []metav1.OwnerReference{referenceTo(second.tenant)}
	}))
	wantMember(t, namespace, second.tenant)
	awaitGrants(t, namespace.Name, defaultGrants(second.owner)...)
	harness.AwaitValue(t, &cluster, first.tenant, func() []string { return first.tenant.Status.Namespaces }, []string{first.namespace.Name})
	harness.AwaitValue(t, &cluster, namespace, func() string { return namespace.Labels["from"] + namespace.Annotations["from"] }, "")
	cluster.AwaitTenant(t, second.tenant, namespace.Name)

	admitted(t, send(t, "update", administrator, namespace, detach))
	awaitGrants(t, namespace.Name)
	harness.AwaitValue(t, &cluster, namespace, func() pairs { return namespace.Labels }, pairs{nameLabel: namespace.Name})
	harness.AwaitValue(t, &cluster, second.tenant, func() int32 { return second.tenant.Status.Size }, 1)
}

func TestAdministratorMustLeaveMarksConsistent(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	_, other := newTenant(t)
	for name, change := range map[string]func(*corev1.Namespace){
		"they disagree":  func(n *corev1.Namespace) { n.Labels[tenantLabel] = other.Name },
		"two references": func(n *corev1.Namespace) { n.OwnerReferences = append(n.OwnerReferences, referenceTo(other)) },
		"wrong UID":      func(n *corev1.Namespace) { n.OwnerReferences[0].UID = other.UID },
		"unknown Tenant": func(n *corev1.Namespace) { n.Labels[tenantLabel], n.OwnerReferences = "absent", nil },
	} {
		t.Run(name, func(t *testing.T) {
			harness.WantDenied(t, send(t, "update", cluster.Administrator, team.namespace, change))
			harness.WantDenied(t, send(t, "status", cluster.Administrator, team.namespace, change))
		})
	}
	harness.WantDenied(t, send(t, "status", cluster.Administrator, team.namespace, func(n *corev1.Namespace) { n.OwnerReferences = nil }))
	harness.WantDenied(t, send(t, "finalize", cluster.Administrator, team.namespace, moveTo(other)))
}

func TestTerminatingNamespaceKeepsItsTenant(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	terminate(t, team.namespace)
	cluster.EditTenant(t, team.tenant, func() { team.tenant.Spec.Cordoned = true })

	harness.WantDenied(t, removeLabel(t, team.owner, team.namespace, tenantLabel))
	harness.WantDenied(t, send(t, "update", cluster.Administrator, team.namespace, detach))
	admitted(t, touch(t, team.owner, team.namespace))
	release(t, team.owner, team.namespace)
	cluster.AwaitGone(t, team.namespace)
}

func TestInconsistentNamespaceIsForAdministratorsOnly(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	// A member that lost its reference would rejoin by itself.
	team.namespace = cluster.ClusterAdmin.CreateNamespace(t, "stray")
	before := client.MergeFrom(team.namespace.DeepCopy())
	team.namespace.Labels[tenantLabel] = team.tenant.Name
	admitted(t, unchecked(t).Patch(t.Context(), team.namespace, before, client.FieldOwner("stray")))
	grantOnNamespaces(t, team.owner)

	for _, user := range []*harness.User{team.owner, cluster.ClusterAdmin} {
		harness.WantDenied(t, touch(t, user, team.namespace))
		harness.WantDenied(t, user.Delete(t.Context(), team.namespace), "administrator")
	}
	admitted(t, touch(t, cluster.Administrator, team.namespace))
	wantMember(t, team.namespace, team.tenant)
}
