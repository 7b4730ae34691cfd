package lifecycle_test

import (
	"errors"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func readsSecrets(t *testing.T, user *harness.User, namespace *corev1.Namespace) bool {
	t.Helper()
	return user.May(t, authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets", Namespace: namespace.Name})
}

func awaitReading(t *testing.T, user *harness.User, namespace *corev1.Namespace, want bool) {
	t.Helper()
	harness.Eventually(t, func() error { return harness.Equal(readsSecrets(t, user, namespace), want) })
}

func TestAnotherTeamOfTheSameNameGetsNothingUntilItIsApproved(t *testing.T) {
	t.Parallel()
	m, colleague, stranger := newTeam(t), cluster.TenantUser(t), cluster.TenantUser(t)
	name, admin := m.Tenant.Name, cluster.User(t, harness.UniqueName("admin"), "system:masters")
	labelled := &v1beta2.TenantOwner{ObjectMeta: harness.Labelled(name, pairs{"projectcapsule.dev/tenant": name})}
	labelled.Spec.Subject = colleague.Subject
	volume := harness.Parse[*corev1.PersistentVolume](`{metadata: {name: ` + name + `, labels: {` + harness.TenantLabel + `: ` + name + `}},
		spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, storageClassName: ` + name + `, csi: {driver: a.example.com, volumeHandle: a}}}`)
	cluster.Create(t, labelled, volume)
	for _, object := range []client.Object{labelled, volume} {
		cluster.AwaitState(t, object, func() error {
			return harness.Contains(object.GetAnnotations()["tenure-project.github.io/owners"], m.Owner.Subject.Name)
		})
	}
	harness.Must(t, admin.Delete(t.Context(), m.Tenant))
	m.awaitFrozen(t)

	successor := harness.NewTenant(stranger.Subject)
	successor.Name = name
	admin.TakeWarnings()
	harness.Must(t, admin.Create(t.Context(), successor))
	harness.WantWarned(t, admin, "no owner in common", m.Namespace.Name, inherit)
	cluster.AwaitTenant(t, successor)
	theirs := cluster.TeamOf(stranger, successor, nil).InNewNamespace(t, nil)
	claim := func(volumeName string) *corev1.PersistentVolumeClaim {
		return harness.Parse[*corev1.PersistentVolumeClaim](`spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}},
			storageClassName: ` + name + `, volumeName: "` + volumeName + `"}`)
	}
	harness.WantDenied(t, theirs.DryRun(t, claim(name)), "is not a volume of this Tenant")
	waiting := harness.MustCreate(t, theirs, claim(""))
	harness.Must(t, cluster.Administrator.Touch(t, m.Namespace))
	harness.Consistently(t, func() error {
		return errors.Join(cluster.Refresh(t, waiting), harness.Equal(waiting.Spec.VolumeName, ""),
			harness.Equal([]bool{readsSecrets(t, stranger, m.Namespace), readsSecrets(t, colleague, theirs.Namespace)}, []bool{false, false}))
	})
	harness.WantEqual(t, harness.Condition(successor.Status.Conditions, "Inherited"), "False/NoOwnerInCommon")
	harness.Must(t, stranger.Via(t, cluster.Proxies[0]).Sees(t, theirs.Namespace.Name))
	m.awaitFrozen(t)

	harness.Must(t, admin.Edit(t, successor, func() { successor.Annotations = pairs{inherit: "true"} }))
	awaitReading(t, stranger, m.Namespace, true)
	awaitReading(t, m.Owner, m.Namespace, false)
	awaitReading(t, colleague, theirs.Namespace, true)
	harness.AwaitValue(t, &cluster, successor, func() string { return harness.Condition(successor.Status.Conditions, "Inherited") }, "")
	harness.AwaitValue(t, &cluster, volume, func() string { return volume.Spec.ClaimRef.Name }, waiting.Name)
}

func TestRolesEndTenMinutesAfterTheirTenant(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	own, foreign := cluster.ServiceAccount(t, m.Namespace.Name, "app"), cluster.ServiceAccount(t, cluster.NewOutsider(t).Namespace.Name, "ci")
	cluster.EditTenant(t, m.Tenant, func() {
		m.Tenant.Spec.AdditionalRoleBindings = []v1beta2.AdditionalRoleBinding{{
			ClusterRoleName: "edit", Subjects: []rbacv1.Subject{harness.RBACSubject(own.Subject), harness.RBACSubject(foreign.Subject)},
		}}
	})
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), m.Tenant))
	m.awaitFrozen(t)
	harness.Consistently(t, func() error { return harness.Equal(readsSecrets(t, m.Owner, m.Namespace), true) })

	// Only the manager can write the time. This leaves it a moment to wait for.
	harness.Must(t, cluster.User(t, harness.ManagerUsername).Edit(t, m.Namespace, func() {
		m.Namespace.Annotations[retainedSince] = time.Now().Add(2*time.Second - 10*time.Minute).UTC().Format(time.RFC3339)
	}))
	awaitReading(t, m.Owner, m.Namespace, false)
	awaitReading(t, foreign, m.Namespace, false)
	harness.WantEqual(t, readsSecrets(t, own, m.Namespace), true)

	m.recreate(t)
	m.awaitRejoined(t)
	awaitReading(t, foreign, m.Namespace, true)
}

func TestTheGarbageCollectorDeletesNothingThatItsCallerMayNot(t *testing.T) {
	t.Parallel()
	m, editor := newTeam(t), cluster.TenantUser(t)
	data, parent := harness.MustCreate(t, m.Team, &corev1.Secret{}), harness.MustCreate(t, m.Team, &corev1.ConfigMap{})
	harness.MustCreate(t, m.Team, harness.Parse[*rbacv1.Role](`{metadata: {name: editor}, rules: [{apiGroups: [""], resources: [secrets], verbs: [patch]}]}`))
	harness.MustCreate(t, m.Team, &rbacv1.RoleBinding{
		RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "editor"}, Subjects: []rbacv1.Subject{harness.RBACSubject(editor.Subject)},
	})
	owners := []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: parent.Name, UID: parent.UID}}
	harness.Eventually(t, func() error { return editor.Touch(t, data) })
	harness.Must(t, harness.Failed(editor.Edit(t, data, func() { data.OwnerReferences = owners }), "only who may delete it may add one"))
	harness.Must(t, m.Owner.Edit(t, data, func() { data.OwnerReferences = owners }))
	harness.Must(t, editor.Touch(t, data))

	harness.WantDenied(t, m.Owner.Edit(t, m.Namespace, func() {
		m.Namespace.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: "absent", UID: oldUID}}
	}), "garbage collector")
}

// It runs alone, since it takes the configuration away.
func TestTheWebhooksOutliveTheConfiguration(t *testing.T) {
	m, plain := newTeam(t), cluster.NewOutsider(t).Namespace
	cluster.GrantClusterWide(t, m.Owner.Subject, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"patch"}})
	m.Owner.AwaitAccess(t, authorizationv1.ResourceAttributes{Verb: "patch", Resource: "namespaces"})
	configuration := &v1beta2.CapsuleConfiguration{ObjectMeta: harness.Named(harness.ConfigurationName)}
	harness.Must(t, cluster.Refresh(t, configuration))
	saved := &v1beta2.CapsuleConfiguration{ObjectMeta: harness.Named(configuration.Name), Spec: configuration.Spec}

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), configuration, client.PropagationPolicy(metav1.DeletePropagationForeground)))
	cluster.AwaitGone(t, configuration)
	harness.Consistently(t, func() error {
		return errors.Join(harness.Denied(m.Owner.SetLabel(t, plain, harness.TenantLabel, m.Tenant.Name), "in no Tenant"), m.write(t))
	})
	cluster.Create(t, saved)
	cluster.AwaitReady(t, saved, &saved.Status.ObservedStatus, metav1.ConditionTrue)
}
