package tenancy_test

import (
	"maps"
	"slices"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func TestTheOwnerSetMergesEveryRoute(t *testing.T) {
	const joins = v1beta2.TenantObjectLabel + "=oil"
	model := usualModel(allowPromotion, func(d declarations) {
		d.oil.Spec.Permissions.MatchOwners = []metav1.LabelSelector{{MatchLabels: entries("team=a")}}
	})
	model.SetServiceAccount(promotedAccount("oil-a", "true"))
	for _, joined := range []*v1beta2.TenantOwner{
		tenantOwner("c", owner(subjectOf(alice), "view", "admin"), joins), tenantOwner("b", owner(subjectOf(alice), "edit"), "team=a"),
		tenantOwner("a", owner(subjectOf(alice)), joins), tenantOwner("single", owner(group("single"), "view", "edit"), "team=a"),
		tenantOwner("other", owner(group("other")), "team=b"),
	} {
		model.SetTenantOwner(joined)
	}
	joined := func(name string) tenancy.Route { return tenancy.Route{Kind: tenancy.Joined, TenantOwner: name} }
	expectEqual(t, "owners", []tenancy.Owner{
		{Owner: owner(group("single"), "view", "edit"), Routes: []tenancy.Route{joined("single")}},
		{
			Owner:  owner(subjectOf(robot), tenancy.DefaultProvisionerRole, tenancy.DefaultDeleterRole),
			Routes: []tenancy.Route{{Kind: tenancy.Promoted}},
		},
		{Owner: owner(subjectOf(admin), tenancy.DefaultDeleterRole), Routes: []tenancy.Route{{Kind: tenancy.Administering}}},
		{
			Owner:  owner(subjectOf(alice), "admin", "edit", "view"),
			Routes: []tenancy.Route{{Kind: tenancy.Listed}, joined("a"), joined("b"), joined("c")},
		},
	}, model.Owners("oil"))
}

func TestAnEmptySelectorJoinsOnlyTenantOwnersWithALabel(t *testing.T) {
	model := usualModel(func(d declarations) {
		d.oil.Spec.Permissions = &v1beta2.Permissions{MatchOwners: []metav1.LabelSelector{{}}}
	})
	model.SetTenantOwner(tenantOwner("bare", owner(group("bare"))))
	model.SetTenantOwner(tenantOwner("labelled", owner(group("labelled")), "any=thing"))
	expectEqual(t, "without a label", nil, model.TenantsOwnedBy(group("bare")))
	expectEqual(t, "with one", []string{"oil"}, model.TenantsOwnedBy(group("labelled")))
}

func TestPromotionNeedsBothSwitchesAndTheLabel(t *testing.T) {
	for name, c := range map[string]struct {
		edit             edit
		namespace, value string
		promoted         bool
	}{
		"all in place":         {nil, "oil-a", "true", true},
		"another value":        {nil, "oil-a", "yes", false},
		"outside any Tenant":   {nil, "plain", "true", false},
		"off for the cluster":  {func(d declarations) { d.config.AllowServiceAccountPromotion = false }, "oil-a", "true", false},
		"off for the Tenant":   {func(d declarations) { d.oil.Spec.Permissions.AllowOwnerPromotion = ptr.To(false) }, "oil-a", "true", false},
		"no permissions block": {func(d declarations) { d.oil.Spec.Permissions = nil }, "oil-a", "true", false},
	} {
		model, subject := usualModel(allowPromotion, c.edit), subjectOf(account(c.namespace, "robot"))
		model.SetServiceAccount(promotedAccount(c.namespace, c.value))
		expectEqual(t, name+": owns", c.promoted, len(model.TenantsOwnedBy(subject)) > 0)
		expectEqual(t, name+": provisions", c.promoted, slices.Contains(model.Provisioners(), subject))
	}
}

func TestRoleBindingsKeepTheirNamesAndSurviveAMalformedOne(t *testing.T) {
	model := usualModel(func(d declarations) {
		d.config.Administrators = nil
		d.oil.Spec.Owners = append(d.oil.Spec.Owners, v1beta2.OwnerSpec{Owner: owner(subjectOf(account("ci", "robot")), "admin")})
		d.oil.Spec.AdditionalRoleBindings = []v1beta2.AdditionalRoleBinding{
			{ClusterRoleName: "view", Subjects: []rbacv1.Subject{{Kind: "Robot", Name: "r2"}}},
			{
				ClusterRoleName: "admin", Subjects: []rbacv1.Subject{tenancy.RBACSubject(subjectOf(alice))},
				Metadata: v1beta2.Metadata{Labels: entries("a=1", v1beta2.ManagedByLabel+"=me")},
			},
		}
	})
	const ofAlice, ofEditors = "capsule:managed:f93a4d3523f699fb", "capsule:managed:589d0dc0ea84c5d8"
	bindings := model.RoleBindings(model.Tenant("oil"))
	expectEqual(t, "names", []string{"capsule:managed:3cd8635d3604bfdc", ofEditors, ofAlice}, slices.Sorted(maps.Keys(bindings)))
	expectEqual(t, "editors", 2, len(bindings[ofEditors].Subjects))
	expectEqual(t, "labels", []string{"1", v1beta2.ManagedByController},
		[]string{bindings[ofAlice].Labels["a"], bindings[ofAlice].Labels[v1beta2.ManagedByLabel]})
}
