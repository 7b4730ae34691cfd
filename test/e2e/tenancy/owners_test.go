package tenancy

import (
	"context"
	"slices"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// createTenantOwner removes it when the test ends, because it changes the cluster-wide list of users.
func createTenantOwner(
	t *testing.T, subject v1beta2.Subject, labels pairs, changes ...func(*v1beta2.TenantOwnerSpec),
) *v1beta2.TenantOwner {
	t.Helper()
	owner := &v1beta2.TenantOwner{ObjectMeta: metav1.ObjectMeta{Name: harness.UniqueName("owner"), Labels: labels}}
	owner.Spec.Subject = subject
	for _, change := range changes {
		change(&owner.Spec)
	}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), owner))
	t.Cleanup(func() {
		harness.Must(t, client.IgnoreNotFound(cluster.ClusterAdmin.Delete(context.Background(), owner)))
	})
	harness.AwaitValue(t, &cluster, owner, func() string { return harness.Condition(owner.Status.Conditions, "Ready") }, "True/Succeeded")
	return owner
}

func awaitOwnership(t *testing.T, tenant *v1beta2.Tenant, subject v1beta2.Subject, want bool) {
	t.Helper()
	harness.AwaitValue(t, &cluster, tenant, func() bool {
		return slices.ContainsFunc(tenant.Status.Owners, func(owner v1beta2.Owner) bool { return owner.Subject == subject })
	}, want)
}

func TestBeingAnOwnerDoesNotMakeATenantUser(t *testing.T) {
	t.Parallel()
	owner := cluster.User(t, harness.UniqueName("stranger"))
	tenant := cluster.CreateTenant(t, owner.Subject)
	harness.WantEqual(t, apierrors.IsForbidden(owner.Create(t.Context(), harness.NewNamespace(nil))), true)

	grantOnNamespaces(t, owner)
	wantPlain(t, owner.CreateNamespace(t, "plain"))
	harness.WantDenied(t, owner.Create(t.Context(), harness.NewNamespace(labelOf(tenant))))
}

func TestConfigurationDecidesWhoIsWho(t *testing.T) {
	robot := cluster.ServiceAccount(t, cluster.ClusterAdmin.CreateNamespace(t, "ci").Name, "robot")
	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) {
		spec.Users = append(spec.Users, robot.Subject)
		spec.UserNames, spec.UserGroups = []string{"by-name"}, []string{"by-group"}
		spec.IgnoreUserWithGroups = []string{"ignored"}
		spec.Administrators = append(spec.Administrators, harness.Group("platform"))
	})
	owners := harness.UniqueName("owners")
	tenant := cluster.CreateTenant(t, harness.Group(owners), withOwner(v1beta2.Owner{Subject: robot.Subject}))

	for _, tenantUser := range []*harness.User{robot, cluster.User(t, "by-name", owners), cluster.User(t, "someone", "by-group", owners)} {
		wantMember(t, tenantUser.CreateNamespace(t, "member"), tenant)
	}

	administrator := cluster.User(t, "someone", "platform", harness.UsersGroup)
	wantPlain(t, administrator.CreateNamespace(t, "plain"))
	harness.Must(t, administrator.Create(t.Context(), harness.NewNamespace(labelOf(tenant))))

	for _, groups := range [][]string{
		{"ignored", harness.UsersGroup}, {"ignored", "platform"}, {"system:serviceaccounts:kube-system", harness.UsersGroup},
	} {
		outsider := cluster.User(t, "someone", append(groups, owners)...)
		wantPlain(t, outsider.CreateNamespace(t, "plain"))
		harness.WantDenied(t, outsider.Create(t.Context(), harness.NewNamespace(labelOf(tenant))))
	}
}

func TestOwnerSetMergesEveryRoute(t *testing.T) {
	t.Parallel()
	zoe := v1beta2.Subject{Kind: v1beta2.UserOwner, Name: harness.UniqueName("zoe")}
	group := harness.Group(harness.UniqueName("group"))
	owner, tenant := newTenant(t, withOwner(ownerWithRoles(zoe, "view", "edit")), withOwner(ownerWithRoles(group, "view", "admin")))
	createTenantOwner(t, zoe, pairs{"projectcapsule.dev/tenant": tenant.Name}, func(spec *v1beta2.TenantOwnerSpec) {
		spec.ClusterRoles = []string{"view", "admin"}
	})

	harness.AwaitValue(t, &cluster, tenant, func() []v1beta2.Owner { return tenant.Status.Owners }, []v1beta2.Owner{
		ownerWithRoles(group, "view", "admin"),
		ownerWithRoles(cluster.Administrator.Subject, deleterRole),
		ownerWithRoles(owner.Subject, "admin", deleterRole),
		ownerWithRoles(zoe, "admin", "edit", "view"),
	})
}

func TestTenantOwnerJoinsAndLeaves(t *testing.T) {
	t.Parallel()
	selector := harness.UniqueName("squad")
	for name, labels := range map[string]func(*v1beta2.Tenant) pairs{
		"by selector": func(*v1beta2.Tenant) pairs { return pairs{"squad": selector} },
		"by label":    func(tenant *v1beta2.Tenant) pairs { return pairs{"projectcapsule.dev/tenant": tenant.Name} },
	} {
		t.Run(name, func(t *testing.T) {
			team := cluster.NewTeam(t, func(tenant *v1beta2.Tenant) {
				if labels(tenant)["squad"] != "" {
					tenant.Spec.Permissions = &v1beta2.Permissions{MatchOwners: []metav1.LabelSelector{
						{MatchLabels: pairs{"squad": "another"}}, {MatchLabels: labels(tenant)},
					}}
				}
			})
			user := cluster.User(t, harness.UniqueName("joiner"))
			owner := createTenantOwner(t, user.Subject, labels(team.Tenant))
			harness.WantEqual(t, owner.Spec.ClusterRoles, []string{"admin", deleterRole})
			harness.AwaitValue(t, &cluster, owner, func() []string { return owner.Status.Tenants }, []string{team.Tenant.Name})
			harness.WantEqual(t, owner.Status.ObservedGeneration, owner.Generation)
			awaitGrants(t, team.Namespace.Name, defaultGrants(team.Owner, "admin "+user.Subject.Name, deleterRole+" "+user.Subject.Name)...)
			harness.Eventually(t, func() error { return user.Create(t.Context(), harness.NewNamespace(nil), client.DryRunAll) })
			wantMember(t, user.CreateNamespace(t, "joined"), team.Tenant)

			harness.Must(t, cluster.ClusterAdmin.Edit(t, owner, func() { owner.Labels = nil }))
			harness.AwaitValue(t, &cluster, owner, func() []string { return owner.Status.Tenants }, nil)
			awaitGrants(t, team.Namespace.Name, defaultGrants(team.Owner)...)
			harness.WantDenied(t, user.Create(t.Context(), harness.NewNamespace(nil)), "owns no Tenant")
		})
	}
}

// It runs alone, because its Tenant selects every labelled TenantOwner.
func TestEmptySelectorSkipsUnlabelledTenantOwners(t *testing.T) {
	labelled, unlabelled := harness.Group(harness.UniqueName("group")), harness.Group(harness.UniqueName("group"))
	createTenantOwner(t, labelled, pairs{"any": "label"})
	createTenantOwner(t, unlabelled, nil)
	_, tenant := newTenant(t, func(tenant *v1beta2.Tenant) {
		tenant.Spec.Permissions = &v1beta2.Permissions{MatchOwners: []metav1.LabelSelector{{}}}
	})
	awaitOwnership(t, tenant, labelled, true)
	awaitOwnership(t, tenant, unlabelled, false)
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), tenant))
}

func TestTenantOwnerWithoutAggregationIsNoTenantUser(t *testing.T) {
	t.Parallel()
	user := cluster.User(t, harness.UniqueName("apart"))
	tenant := cluster.CreateTenant(t, user.Subject)
	owner := createTenantOwner(t, user.Subject, nil, func(spec *v1beta2.TenantOwnerSpec) { spec.Aggregate = new(false) })
	harness.AwaitValue(t, &cluster, owner, func() []string { return owner.Status.Tenants }, []string{tenant.Name})

	// Once a later, aggregated TenantOwner may create namespaces, the manager has dealt with the first one too.
	later := cluster.User(t, harness.UniqueName("aggregated"))
	createTenantOwner(t, later.Subject, nil)
	create := authorizationv1.ResourceAttributes{Verb: "create", Resource: "namespaces"}
	later.AwaitAccess(t, create)
	harness.WantEqual(t, user.May(t, create), false)
}
