package isolation

import (
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func accountIn(namespace string) v1beta2.Subject {
	return v1beta2.Subject{Kind: v1beta2.ServiceAccountOwner, Name: "system:serviceaccount:" + namespace + ":deployer"}
}

func TestNamesThatAreSpokenFor(t *testing.T) {
	t.Parallel()
	leftover, ofOther, own := harness.UniqueName("leftover"), harness.UniqueName("ci"), harness.UniqueName("ci")
	m, other := newTeam(t, `owners: [{kind: ServiceAccount, name: "`+accountIn(own).Name+`"}]`), cluster.CreateTenant(t, accountIn(ofOther))
	binding := cluster.GrantClusterWide(t, accountIn(leftover), rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"get"}})
	create := func(name string) error { return m.Owner.Create(t.Context(), named(name), client.DryRunAll) }

	for name, cause := range (pairs{
		leftover: "a ClusterRoleBinding outside", ofOther: "a Tenant outside", "kube-mine": "the cluster's own", "openshift-mine": "the cluster's own",
		other.Name + "-web": "another Tenant's", "com": "top-level domain", "io": "top-level domain", "tenure-probe": "Tenure or NetBird",
	}) {
		cluster.AwaitOnEachManager(t, func() error { return harness.Denied(create(name), m.Tenant.Name, "is reserved", cause) })
	}
	for _, name := range []string{own, "dev", "app", m.Tenant.Name + "-web"} {
		harness.Must(t, create(name))
	}
	byAdministrator := &corev1.Namespace{ObjectMeta: harness.Labelled(leftover, pairs{harness.TenantLabel: m.Tenant.Name})}
	harness.Must(t, cluster.Administrator.Create(t.Context(), byAdministrator, client.DryRunAll))
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), binding))
	cluster.AwaitOnEachManager(t, func() error { return create(leftover) })
}

func TestTheNameOfADeletedNamespaceIsHeldBack(t *testing.T) {
	t.Parallel()
	first, second := cluster.NewEmptyTeam(t), cluster.NewEmptyTeam(t)
	ours, plain := first.Owner.CreateNamespace(t, "held"), cluster.ClusterAdmin.CreateNamespace(t, "held")
	for _, namespace := range []*corev1.Namespace{ours, plain} {
		harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), namespace))
	}
	cluster.AwaitGone(t, ours, plain)
	for _, name := range []string{ours.Name, plain.Name} {
		harness.WantDenied(t, second.Owner.Create(t.Context(), named(name)), "held back for another 15 minutes")
	}
	harness.Must(t, first.Owner.Create(t.Context(), named(ours.Name)))

	hold := &coordinationv1.Lease{ObjectMeta: harness.NamedIn(harness.Namespace, "tenure-deleted-"+plain.Name)}
	harness.AwaitValue(t, &cluster, hold, func() bool { return hold.Spec.RenewTime != nil }, true)
	harness.Must(t, cluster.ClusterAdmin.Edit(t, hold, func() { hold.Spec.RenewTime.Time = hold.Spec.RenewTime.Add(-15 * time.Minute) }))
	cluster.AwaitGone(t, hold)
	harness.Must(t, second.Owner.Create(t.Context(), named(plain.Name)))
}

func bindAdmin(subject rbacv1.Subject) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "admin"}, Subjects: []rbacv1.Subject{subject}}
}

func TestAnOwnerCannotBindHerWayOut(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `serviceOptions: {forbiddenLabels: {denied: [public]}}`)
	for _, anyone := range []rbacv1.Subject{{Kind: "User", Name: "system:anonymous"}, {Kind: "Group", Name: "system:unauthenticated"}} {
		m.WantDenied(t, bindAdmin(anyone), "ForbiddenSubject", anyone.Name)
	}

	friend, operator := cluster.User(t, harness.UniqueName("friend")), cluster.User(t, harness.UniqueName("operator"))
	harness.MustCreate(t, m, bindAdmin(harness.RBACSubject(friend.Subject)))
	cluster.GrantClusterWide(t, operator.Subject, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"create"}})
	for _, user := range []*harness.User{friend, operator} {
		user.AwaitAccess(t, authorizationv1.ResourceAttributes{Verb: "create", Resource: "configmaps", Namespace: m.Namespace.Name})
	}
	harness.WantAdmitted(t, m.As(friend), &corev1.ConfigMap{})
	public := harness.Parse[*corev1.Service](`{metadata: {labels: {public: "yes"}}, spec: {ports: [{port: 80}]}}`)
	harness.WantDenied(t, m.As(friend).DryRun(t, public), "public")

	cluster.EditTenant(t, m.Tenant, func() { m.Tenant.Spec.Cordoned = true })
	harness.Eventually(t, func() error { return harness.Denied(m.As(friend).DryRun(t, &corev1.ConfigMap{}), "cordoned") })
	harness.WantAdmitted(t, m.As(operator), &corev1.ConfigMap{})
}
