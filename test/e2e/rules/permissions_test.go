package rules

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestBindings(t *testing.T) {
	t.Parallel()
	const auditors = `clusterRoleName: view, subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: auditors}]`
	const inProduction = `namespaceSelector: {matchLabels: {env: prod}}`
	other := newTeam(t, `[{`+inProduction+`, permissions: {bindings: [{`+auditors+`, labels: {from: first}}]}},
		{`+inProduction+`, audience: [{kind: User, name: nobody}],
		permissions: {bindings: [{`+auditors+`, labels: {`+harness.TenantLabel+`: x}, annotations: {note: "{{ .a }}"}}]}}]`)
	team := other.InNewNamespace(t, pairs{"env": "prod"})
	const hash = "3cff573f550b732d"
	binding := &rbacv1.RoleBinding{ObjectMeta: harness.NamedIn(team.Namespace.Name, "capsule:managed:"+hash)}
	harness.AwaitValue(t, &cluster, binding, func() pairs { return binding.Labels }, pairs{
		"projectcapsule.dev/tenant": team.Tenant.Name, "capsule.clastix.io/managed-by": team.Tenant.Name,
		harness.ManagedByLabel: "controller", "capsule.clastix.io/role-binding": hash,
	})
	harness.WantEqual(t, harness.WithoutRecords(binding.Annotations), pairs{"note": "{{ .a }}"})
	harness.WantEqual(t, binding.Annotations[harness.UIDAnnotation], string(team.Tenant.UID))

	auditor := cluster.User(t, "auditor", "auditors")
	harness.Eventually(t, func() error { return listPods(t, auditor, team) })
	harness.WantEqual(t, apierrors.IsForbidden(listPods(t, auditor, other)), true)

	harness.Must(t, cluster.Administrator.SetLabel(t, binding, "extra", "x"))
	harness.Must(t, cluster.Administrator.Edit(t, binding, func() { binding.Annotations["note"] = "edited" }))
	harness.AwaitValue(t, &cluster, binding, func() pairs {
		return pairs{"note": binding.Annotations["note"], "extra": binding.Labels["extra"]}
	}, pairs{"note": "{{ .a }}", "extra": "x"})
	harness.Must(t, cluster.Administrator.RemoveLabel(t, team.Namespace, "env"))
	cluster.AwaitGone(t, binding)
}

func listPods(t *testing.T, user *harness.User, in harness.Team) error {
	t.Helper()
	return user.List(t.Context(), &corev1.PodList{}, client.InNamespace(in.Namespace.Name))
}

func TestPromotions(t *testing.T) {
	home := newTeam(t, example(t, "Permissions")+`
- permissions: {promotions: [{clusterRoles: [view], selector: {matchLabels: {app: deployer}}}, {}]}`)
	away := home.InNewNamespace(t, nil)
	account := func(app string) *corev1.ServiceAccount {
		object := &corev1.ServiceAccount{}
		object.Labels = pairs{promoteLabel: "true", "app": app}
		return object
	}
	harness.WantDenied(t, home.DryRun(t, account("deployer")), "allowServiceAccountPromotion")
	deployer, bystander := account("deployer"), account("other")
	promotions := func() []v1beta2.PromotionStatus { return home.Tenant.Status.Promotions }
	var robot *harness.User

	t.Run("while allowed", func(t *testing.T) {
		cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) { spec.AllowServiceAccountPromotion = true })
		harness.WantDenied(t, home.As(cluster.ClusterAdmin).Create(t, account("deployer")), "may not promote")
		harness.Must(t, home.Create(t, deployer))
		harness.Must(t, home.Create(t, bystander))
		robot = cluster.ServiceAccount(t, deployer.Namespace, deployer.Name)
		harness.AwaitValue(t, &cluster, home.Tenant, promotions, []v1beta2.PromotionStatus{{
			Owner:   v1beta2.Owner{Subject: robot.Subject, ClusterRoles: []string{"edit", "view"}},
			Targets: []string{home.Namespace.Name, away.Namespace.Name},
		}})
		harness.WantEqual(t, slices.ContainsFunc(home.Tenant.Status.Owners, func(owner v1beta2.Owner) bool {
			return owner.Subject == robot.Subject
		}), false)
		harness.Eventually(t, func() error { return listPods(t, robot, away) })
		harness.Eventually(t, func() error {
			return harness.Denied(robot.SetLabel(t, bystander, "app", "deployer"), "may not promote")
		})
	})
	if robot != nil {
		harness.AwaitValue(t, &cluster, home.Tenant, promotions, nil)
		harness.Eventually(t, func() error { return harness.Equal(apierrors.IsForbidden(listPods(t, robot, away)), true) })
	}
}
