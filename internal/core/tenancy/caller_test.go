package tenancy_test

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func TestTheFirstRuleThatFitsGivesTheClass(t *testing.T) {
	model := usualModel(func(d declarations) {
		d.config.UserNames = []string{"named", account("ci", "listed").Name, account("kube-system", "listed").Name}
		d.config.UserGroups = []string{"older"}
		d.config.Administrators = append(d.config.Administrators, group("admins"), subjectOf(account("kube-system", "flux")))
		d.oil.Spec.Owners = append(d.oil.Spec.Owners, v1beta2.OwnerSpec{Owner: owner(group("owners"))})
	})
	apart := tenantOwner("apart", owner(group("apart")))
	apart.Spec.Aggregate = ptr.To(false)
	model.SetTenantOwner(apart)
	model.SetTenantOwner(tenantOwner("aggregated", owner(group("aggregated"))))
	in := func(groups ...string) tenancy.Caller { return tenancy.Caller{Name: "someone", Groups: groups} }

	for name, c := range map[string]struct {
		caller tenancy.Caller
		want   tenancy.Class
	}{
		"the manager, even if ignored":      {tenancy.Caller{Name: manager.Name, Groups: []string{"ignored"}}, tenancy.Administrator},
		"an ignored administrator":          {in("admins", "ignored"), tenancy.Outsider},
		"an ignored user":                   {in("users", "ignored"), tenancy.Outsider},
		"an administrator by name":          {admin, tenancy.Administrator},
		"an administrator and user":         {in("users", "admins"), tenancy.Administrator},
		"an administrator in kube-system":   {account("kube-system", "flux"), tenancy.Administrator},
		"a listed account in kube-system":   {account("kube-system", "listed"), tenancy.Outsider},
		"a listed account":                  {account("ci", "listed"), tenancy.TenantUser},
		"an account in a Tenant":            {robot, tenancy.TenantUser},
		"a user with an account's name":     {tenancy.Caller{Name: robot.Name}, tenancy.Outsider},
		"an account elsewhere":              {account("ci", "other"), tenancy.Outsider},
		"a user by name":                    {tenancy.Caller{Name: "named"}, tenancy.TenantUser},
		"a user by group":                   {carol, tenancy.TenantUser},
		"a user by the older list":          {in("older"), tenancy.TenantUser},
		"a user with a group's name":        {tenancy.Caller{Name: "users"}, tenancy.Outsider},
		"an aggregating TenantOwner":        {in("aggregated"), tenancy.TenantUser},
		"a TenantOwner that is not":         {in("apart"), tenancy.Outsider},
		"an owner who is not listed a user": {in("owners"), tenancy.Outsider},
		"a cluster admin":                   {outsider, tenancy.Outsider},
	} {
		expectEqual(t, name, c.want, model.Classify(c.caller))
	}
}

func TestNobodyIsTheManagerOfAModelThatHasNone(t *testing.T) {
	expectEqual(t, "class", tenancy.Outsider, tenancy.NewModel("").Classify(tenancy.Caller{}))
}

func TestARemovedUserStaysBoundUntilItsRightsAreGone(t *testing.T) {
	model := usualModel()
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: tenancy.DefaultProvisionerRole}, Subjects: []rbacv1.Subject{tenancy.RBACSubject(group("users"))},
	}
	model.SetProvisionerBinding(binding)
	expectEqual(t, "ready, with somebody else's binding", false, model.OwnersCanProvision(model.Tenant("oil")))
	binding.Labels = map[string]string{v1beta2.CreatedByLabel: tenancy.CreatedByRBAC}
	model.SetProvisionerBinding(binding)
	expectEqual(t, "ready, with the manager's", true, model.OwnersCanProvision(model.Tenant("oil")))

	model.SetConfiguration(&v1beta2.CapsuleConfiguration{})
	expectEqual(t, "while bound", tenancy.TenantUser, model.Classify(alice))
	model.SetProvisionerBinding(&rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: binding.Name}})
	expectEqual(t, "afterwards", tenancy.Outsider, model.Classify(alice))
}
