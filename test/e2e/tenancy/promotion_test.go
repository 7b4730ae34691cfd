package tenancy

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

const (
	promoteLabel     = "owner.projectcapsule.dev/promote"
	rulePromoteLabel = "projectcapsule.dev/promote"
)

func allowPromotion(tenant *v1beta2.Tenant) { tenant.Spec.Permissions = &v1beta2.Permissions{} }

func enablePromotion(spec *v1beta2.CapsuleConfigurationSpec) {
	spec.AllowServiceAccountPromotion = true
}

func newAccount(namespace *corev1.Namespace, labels pairs) *corev1.ServiceAccount {
	account := &corev1.ServiceAccount{ObjectMeta: harness.NamedIn(namespace.Name, harness.UniqueName("account"))}
	account.Labels = labels
	return account
}

func promote(t *testing.T, team harness.Team) (*corev1.ServiceAccount, *harness.User) {
	t.Helper()
	account := newAccount(team.Namespace, pairs{promoteLabel: "true"})
	harness.Must(t, team.Owner.Create(t.Context(), account))
	robot := cluster.ServiceAccount(t, account.Namespace, account.Name)
	awaitOwnership(t, team.Tenant, robot.Subject, true)
	return account, robot
}

func awaitProvisioner(t *testing.T, account *corev1.ServiceAccount, want bool) {
	t.Helper()
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: harness.Named(provisionerRole)}
	harness.AwaitValue(t, &cluster, binding, func() bool { return slices.Contains(provisionerSubjects(binding), account.Name) }, want)
}

func TestPromotionNeedsTheTenantSwitch(t *testing.T) {
	cluster.Configure(t, enablePromotion)
	withoutBlock := cluster.NewTeam(t)
	explicit := cluster.NewTeam(t, func(tenant *v1beta2.Tenant) {
		tenant.Spec.Permissions = &v1beta2.Permissions{AllowOwnerPromotion: new(false)}
	})
	for _, team := range []harness.Team{withoutBlock, explicit} {
		harness.WantDenied(t, team.Owner.Create(t.Context(), newAccount(team.Namespace, pairs{promoteLabel: "true"})),
			"allowOwnerPromotion")
		harness.Must(t, team.Owner.Create(t.Context(), newAccount(team.Namespace, pairs{rulePromoteLabel: "true"})))
	}
	harness.WantEqual(t, withoutBlock.Tenant.Spec.Permissions, nil)
	harness.WantEqual(t, explicit.Tenant.Spec.Permissions.AllowOwnerPromotion, new(false))
}

func TestPromotedAccountOwnsUntilRevoked(t *testing.T) {
	cluster.Configure(t, enablePromotion)
	team := cluster.NewTeam(t, allowPromotion)
	elsewhere := newAccount(cluster.ClusterAdmin.CreateNamespace(t, "plain"), pairs{promoteLabel: "true"})
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), elsewhere))

	for _, revoke := range []func(*corev1.ServiceAccount) error{
		func(account *corev1.ServiceAccount) error {
			return team.Owner.SetLabel(t, account, promoteLabel, "false")
		},
		func(account *corev1.ServiceAccount) error {
			return cluster.ClusterAdmin.RemoveLabel(t, account, promoteLabel)
		},
		func(account *corev1.ServiceAccount) error { return team.Owner.Delete(t.Context(), account) },
	} {
		account, robot := promote(t, team)
		awaitGrants(t, team.Namespace.Name, defaultGrants(team.Owner, provisionerRole+" "+account.Name, deleterRole+" "+account.Name)...)
		awaitProvisioner(t, account, true)
		awaitProvisioner(t, elsewhere, false)
		harness.Eventually(t, func() error { return robot.Create(t.Context(), harness.NewNamespace(nil), client.DryRunAll) })
		wantMember(t, robot.CreateNamespace(t, "by-robot"), team.Tenant)

		harness.Must(t, revoke(account))
		awaitOwnership(t, team.Tenant, robot.Subject, false)
		awaitGrants(t, team.Namespace.Name, defaultGrants(team.Owner)...)
		awaitProvisioner(t, account, false)
	}
}

func TestOnlyDeclaredOwnersPromote(t *testing.T) {
	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) {
		enablePromotion(spec)
		spec.RBAC.PromotionClusterRoles = []string{"admin"}
	})
	team := cluster.NewTeam(t, allowPromotion)
	account, robot := promote(t, team)
	harness.Eventually(t, func() error { return robot.Create(t.Context(), newAccount(team.Namespace, nil)) })

	for _, user := range []*harness.User{robot, cluster.ClusterAdmin} {
		harness.WantDenied(t, user.Create(t.Context(), newAccount(team.Namespace, pairs{promoteLabel: "true"})), promoteLabel)
		harness.WantDenied(t, user.Create(t.Context(), newAccount(team.Namespace, pairs{rulePromoteLabel: "true"})), rulePromoteLabel)
		harness.WantDenied(t, user.SetLabel(t, account, promoteLabel, "changed"), promoteLabel)
		harness.Must(t, user.Touch(t, account))
	}
	cluster.AwaitEvent(t, account, "Warning ValidationDenied ReasonPromotionDenied")
	harness.Must(t, cluster.Administrator.Create(t.Context(), newAccount(team.Namespace, pairs{promoteLabel: "true"})))
}

func TestPromotionFollowsTheConfiguration(t *testing.T) {
	cluster.Configure(t, enablePromotion)
	team := cluster.NewTeam(t, allowPromotion)
	account, robot := promote(t, team)

	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) {
		spec.RBAC.PromotionClusterRoles, spec.RBAC.AdministrationClusterRoles = []string{"view"}, []string{deleterRole, "edit"}
	})
	administratorEdits := "edit " + cluster.Administrator.Subject.Name
	awaitGrants(t, team.Namespace.Name, defaultGrants(team.Owner, "view "+account.Name, administratorEdits)...)

	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) { spec.AllowServiceAccountPromotion = false })
	awaitOwnership(t, team.Tenant, robot.Subject, false)
	awaitGrants(t, team.Namespace.Name, defaultGrants(team.Owner, administratorEdits)...)
	awaitProvisioner(t, account, false)
	harness.Must(t, team.Owner.RemoveLabel(t, account, promoteLabel))
}
