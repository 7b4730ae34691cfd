package tenancy

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

const (
	bindingLabel = "capsule.clastix.io/role-binding"
	// The names that Capsule gives to bindings of the role admin.
	aliceHash = "f93a4d3523f699fb"
	robotHash = "3cd8635d3604bfdc"
)

var alice = v1beta2.Subject{Kind: v1beta2.UserOwner, Name: "alice"}

// awaitGrants waits until a namespace's generated bindings are exactly these, each "role subject...", and the editor role's.
func awaitGrants(t *testing.T, namespace string, want ...string) {
	t.Helper()
	slices.Sort(want)
	harness.Eventually(t, func() error {
		var bindings rbacv1.RoleBindingList
		harness.Must(t, cluster.ClusterAdmin.List(t.Context(), &bindings, client.InNamespace(namespace), client.HasLabels{bindingLabel}))
		var got []string
		for _, binding := range bindings.Items {
			grant := binding.RoleRef.Name
			if grant == editorRole {
				continue
			}
			for _, subject := range binding.Subjects {
				grant += " " + subject.Name
			}
			got = append(got, grant)
		}
		slices.Sort(got)
		return harness.Equal(got, want)
	})
}

func defaultGrants(owner *harness.User, more ...string) []string {
	return append(more, "admin "+owner.Subject.Name, deleterRole+" "+owner.Subject.Name, deleterRole+" "+cluster.Administrator.Subject.Name)
}

func bindingOf(namespace *corev1.Namespace, hash string) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{ObjectMeta: harness.NamedIn(namespace.Name, "capsule:managed:"+hash)}
}

func withOwner(owner v1beta2.Owner) func(*v1beta2.Tenant) {
	return func(tenant *v1beta2.Tenant) {
		tenant.Spec.Owners = append(tenant.Spec.Owners, v1beta2.OwnerSpec{Owner: owner})
	}
}

func TestOwnerWorksInTheirNamespacesOnly(t *testing.T) {
	t.Parallel()
	ours, theirs := cluster.NewTeam(t), cluster.NewTeam(t)
	awaitGrants(t, ours.Namespace.Name, defaultGrants(ours.Owner)...)

	harness.Must(t, ours.Owner.Create(t.Context(), harness.NewConfigMap(ours.Namespace.Name)))
	harness.WantEqual(t, apierrors.IsForbidden(ours.Owner.Create(t.Context(), harness.NewConfigMap(theirs.Namespace.Name))), true)
	harness.WantEqual(t, apierrors.IsForbidden(ours.Owner.Delete(t.Context(), theirs.Namespace)), true)
	// The API server's 422 would quote the object.
	for _, name := range []string{theirs.Namespace.Name, metav1.NamespaceSystem} {
		err := ours.Owner.Patch(t.Context(), namespaceNamed(name), client.RawPatch(client.Merge.Type(), []byte(`{"spec": 1}`)))
		harness.Must(t, harness.Failed(err, `cannot patch resource "namespaces"`))
	}
	harness.Must(t, ours.Owner.Touch(t, ours.Namespace))
	harness.Must(t, ours.Owner.Delete(t.Context(), ours.Namespace))
}

func TestBindingsHaveCompatibleNamesAndMetadata(t *testing.T) {
	t.Parallel()
	robot := v1beta2.Subject{Kind: v1beta2.ServiceAccountOwner, Name: "system:serviceaccount:ci:robot"}
	team := cluster.NewTeam(t, withOwner(ownerWithRoles(alice, "admin")), withOwner(ownerWithRoles(robot, "admin")),
		func(tenant *v1beta2.Tenant) {
			tenant.Spec.Owners[1].Metadata = v1beta2.Metadata{
				Labels: pairs{"team": "a", harness.ManagedByLabel: "me"}, Annotations: pairs{"note": "b"},
			}
		})

	binding := bindingOf(team.Namespace, aliceHash)
	harness.Must(t, cluster.Refresh(t, binding))
	harness.WantEqual(t, binding.RoleRef, rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "admin"})
	harness.WantEqual(t, binding.Subjects, []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: "User", Name: "alice"}})
	harness.WantEqual(t, harness.WithoutRecords(binding.Annotations), pairs{"note": "b"})
	harness.WantEqual(t, binding.Labels, pairs{
		"team": "a", bindingLabel: aliceHash, harness.ManagedByLabel: "controller",
		"projectcapsule.dev/tenant": team.Tenant.Name, "capsule.clastix.io/managed-by": team.Tenant.Name,
	})
	harness.WantEqual(t, binding.Annotations[harness.UIDAnnotation], string(team.Tenant.UID))

	binding = bindingOf(team.Namespace, robotHash)
	harness.Must(t, cluster.Refresh(t, binding))
	harness.WantEqual(t, binding.Subjects, []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "ci", Name: "robot"}})
}

func TestAdditionalRoleBindings(t *testing.T) {
	t.Parallel()
	viewer := cluster.TenantUser(t)
	team := cluster.NewTeam(t, withOwner(ownerWithRoles(alice, "admin")), func(tenant *v1beta2.Tenant) {
		tenant.Spec.AdditionalRoleBindings = []v1beta2.AdditionalRoleBinding{
			{
				ClusterRoleName: "view",
				Subjects:        []rbacv1.Subject{{Kind: "User", Name: viewer.Subject.Name}, {Kind: "ServiceAccount", Name: "local"}},
			},
			{
				ClusterRoleName: "admin", Subjects: []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: "User", Name: "alice"}},
				Metadata: v1beta2.Metadata{Labels: pairs{"from": "additional"}},
			},
		}
	})
	awaitGrants(t, team.Namespace.Name, defaultGrants(team.Owner, "admin alice", "view "+viewer.Subject.Name+" local")...)
	shared := bindingOf(team.Namespace, aliceHash)
	harness.Must(t, cluster.Refresh(t, shared))
	harness.WantEqual(t, shared.Labels["from"], "additional")

	harness.Must(t, viewer.List(t.Context(), &corev1.ConfigMapList{}, client.InNamespace(team.Namespace.Name)))
	harness.Must(t, cluster.ServiceAccount(t, team.Namespace.Name, "local").List(t.Context(), &corev1.ConfigMapList{},
		client.InNamespace(team.Namespace.Name)))
	harness.WantDenied(t, viewer.Create(t.Context(), harness.NewNamespace(labelOf(team.Tenant))))

	cluster.EditTenant(t, team.Tenant, func() { team.Tenant.Spec.AdditionalRoleBindings = nil })
	awaitGrants(t, team.Namespace.Name, defaultGrants(team.Owner, "admin alice")...)
	harness.AwaitValue(t, &cluster, shared, func() string { return shared.Labels["from"] }, "")

	cluster.EditTenant(t, team.Tenant, func() { team.Tenant.Spec.Owners[1].ClusterRoles = []string{} })
	awaitGrants(t, team.Namespace.Name, defaultGrants(team.Owner)...)
}

func TestBindingsAreRepaired(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t, withOwner(ownerWithRoles(alice, "admin")))
	binding := bindingOf(team.Namespace, aliceHash)
	harness.Must(t, cluster.Refresh(t, binding))
	original := binding.DeepCopy()
	awaitOriginal := func() {
		t.Helper()
		harness.AwaitValue(t, &cluster, binding, func() []rbacv1.Subject { return binding.Subjects }, original.Subjects)
		harness.AwaitValue(t, &cluster, binding, func() pairs { return binding.Labels }, original.Labels)
	}

	harness.Must(t, cluster.Administrator.Edit(t, binding, func() {
		binding.Subjects[0].Name = "mallory"
		binding.Labels["theirs"], binding.Labels[harness.TenantLabel] = "yes", team.Tenant.Name
	}))
	original.Labels["theirs"] = "yes"
	awaitOriginal()
	delete(original.Labels, "theirs")
	harness.Must(t, cluster.Administrator.Edit(t, binding, func() { binding.Labels, binding.OwnerReferences = nil, nil }))
	awaitOriginal()
	harness.Must(t, cluster.Administrator.Delete(t.Context(), binding))
	awaitOriginal()
}

func TestExistingBindingsAreAdoptedOrPruned(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	create := func(name, role string, labels pairs) *rbacv1.RoleBinding {
		binding := &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: team.Namespace.Name, Name: name, Labels: labels},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: "User", Name: "someone"}},
		}
		harness.Must(t, team.Owner.Create(t.Context(), binding))
		return binding
	}
	adopted := create("capsule:managed:"+aliceHash, "admin", nil)
	uid := adopted.UID
	wrongRole := create("capsule:managed:"+robotHash, "view", nil)
	obsolete := create("capsule-older-release", "view", pairs{bindingLabel: "0"})
	own := create("own", "view", nil)

	cluster.EditTenant(t, team.Tenant, func() {
		withOwner(ownerWithRoles(alice, "admin"))(team.Tenant)
		withOwner(ownerWithRoles(v1beta2.Subject{Kind: v1beta2.ServiceAccountOwner, Name: "system:serviceaccount:ci:robot"},
			"admin"))(team.Tenant)
	})
	harness.AwaitValue(t, &cluster, adopted, func() string { return adopted.Subjects[0].Name }, "alice")
	harness.WantEqual(t, adopted.UID, uid)
	harness.AwaitValue(t, &cluster, wrongRole, func() string { return wrongRole.RoleRef.Name }, "admin")
	cluster.AwaitGone(t, obsolete)
	harness.Must(t, team.Owner.Delete(t.Context(), own))
}

func TestManagedObjectsAreForAdministratorsOnly(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t, withOwner(ownerWithRoles(alice, "admin")))
	binding := bindingOf(team.Namespace, aliceHash)
	managedIn := func(namespace string) *corev1.ConfigMap {
		configMap := harness.NewConfigMap(namespace)
		configMap.Labels = pairs{harness.ManagedByLabel: "controller"}
		return configMap
	}

	for _, user := range []*harness.User{team.Owner, cluster.ClusterAdmin} {
		harness.WantDenied(t, user.Touch(t, binding), harness.ManagedByLabel)
		harness.WantDenied(t, user.RemoveLabel(t, binding, harness.ManagedByLabel), harness.ManagedByLabel)
		harness.WantDenied(t, user.Delete(t.Context(), binding), harness.ManagedByLabel)
		harness.WantDenied(t, user.DeleteAllOf(t.Context(), &rbacv1.RoleBinding{}, client.InNamespace(team.Namespace.Name)),
			harness.ManagedByLabel)
		harness.WantDenied(t, user.Create(t.Context(), managedIn(team.Namespace.Name)), harness.ManagedByLabel)

		own := harness.NewConfigMap(team.Namespace.Name)
		harness.Must(t, user.Create(t.Context(), own))
		harness.WantDenied(t, user.SetLabel(t, own, harness.ManagedByLabel, "controller"), harness.ManagedByLabel)
		harness.Must(t, user.SetLabel(t, own, harness.ManagedByLabel, "helm"))
	}

	plain := cluster.ClusterAdmin.CreateNamespace(t, "plain")
	harness.WantDenied(t, cluster.ClusterAdmin.Create(t.Context(), managedIn(plain.Name)), harness.ManagedByLabel)
	quota := &corev1.ResourceQuota{ObjectMeta: managedIn(plain.Name).ObjectMeta}
	harness.Must(t, cluster.Administrator.Create(t.Context(), quota))
	harness.Must(t, cluster.ClusterAdmin.Status().Update(t.Context(), quota))
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), plain))
	cluster.AwaitGone(t, plain)
}

func TestGarbageCollectorRemovesManagedObjectsOfAnyOwner(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	parent, child := harness.NewConfigMap(team.Namespace.Name), harness.NewConfigMap(team.Namespace.Name)
	harness.Must(t, cluster.Administrator.Create(t.Context(), parent))
	child.Labels = pairs{harness.ManagedByLabel: "controller"}
	child.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: parent.Name, UID: parent.UID}}
	harness.Must(t, cluster.Administrator.Create(t.Context(), child))
	harness.Must(t, cluster.Administrator.Delete(t.Context(), parent))
	cluster.AwaitGone(t, child)
}

func provisionerSubjects(binding *rbacv1.ClusterRoleBinding) []string {
	var names []string
	for _, subject := range binding.Subjects {
		names = append(names, subject.Name)
	}
	slices.Sort(names)
	return names
}

func TestProvisionerRBACIsMaintained(t *testing.T) {
	createdBy := pairs{"projectcapsule.dev/created-by": "rbac-controller"}
	onNamespaces := func(verbs ...string) []rbacv1.PolicyRule {
		return []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: verbs}}
	}
	for name, rules := range map[string][]rbacv1.PolicyRule{
		provisionerRole: onNamespaces("create"), editorRole: onNamespaces("patch"), deleterRole: onNamespaces("delete"),
	} {
		role := &rbacv1.ClusterRole{ObjectMeta: harness.Named(name)}
		harness.Must(t, cluster.ClusterAdmin.Edit(t, role, func() { role.Rules = onNamespaces("get") }))
		harness.AwaitValue(t, &cluster, role, func() []rbacv1.PolicyRule { return role.Rules }, rules)
		harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), role))
		harness.AwaitValue(t, &cluster, role, func() pairs { return role.Labels }, createdBy)
	}

	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: harness.Named(provisionerRole)}
	subjects := func() []string { return provisionerSubjects(binding) }
	want := []string{cluster.Administrator.Subject.Name, harness.UsersGroup}
	harness.Must(t, cluster.ClusterAdmin.Edit(t, binding, func() { binding.Subjects[0].Name = "mallory" }))
	harness.AwaitValue(t, &cluster, binding, subjects, want)
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), binding))
	harness.AwaitValue(t, &cluster, binding, subjects, want)

	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) { spec.RBAC.Provisioner = "renamed-provisioner" })
	cluster.AwaitGone(t, binding)
	cluster.AwaitGone(t, &rbacv1.ClusterRole{ObjectMeta: harness.Named(provisionerRole)})
	owner, tenant := newTenant(t)
	wantMember(t, owner.CreateNamespace(t, "renamed"), tenant)
}

func TestStoredBadBindingHoldsNoOtherBack(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	tenant := team.Tenant
	harness.Must(t, asManager(t).Edit(t, tenant, func() {
		tenant.Spec.AdditionalRoleBindings = []v1beta2.AdditionalRoleBinding{
			{ClusterRoleName: "view", Subjects: []rbacv1.Subject{{Kind: "Robot", Name: "bad"}}},
			{ClusterRoleName: "view", Subjects: []rbacv1.Subject{{Kind: "User", Name: "good"}}},
		}
	}))
	harness.AwaitValue(t, &cluster, tenant, func() string { return harness.Condition(tenant.Status.Conditions, "Ready") }, "False/Failed")
	harness.WantEqual(t, tenant.Status.ObservedGeneration, tenant.Generation)
	harness.Must(t, harness.Contains(meta.FindStatusCondition(tenant.Status.Conditions, "Ready").Message, "spec.additionalRoleBindings[0]"))
	awaitGrants(t, team.Owner.CreateNamespace(t, "later").Name, defaultGrants(team.Owner, "view good")...)

	// Only what an edit changes is validated.
	harness.Must(t, cluster.ClusterAdmin.Edit(t, tenant, func() { tenant.Spec.PreventDeletion = true }))
	cluster.EditTenant(t, tenant, func() { tenant.Spec.AdditionalRoleBindings = tenant.Spec.AdditionalRoleBindings[1:] })
}
