package tenancy_test

import (
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func TestAProblemNamesItsField(t *testing.T) {
	bareAccount := v1beta2.Subject{Kind: v1beta2.ServiceAccountOwner, Name: "robot"}
	bind := func(subject rbacv1.Subject) edit {
		return func(d declarations) {
			d.oil.Spec.AdditionalRoleBindings = []v1beta2.AdditionalRoleBinding{{ClusterRoleName: "view", Subjects: []rbacv1.Subject{subject}}}
		}
	}
	const firstItem = "spec.namespaceOptions.additionalMetadataList[0]"
	for name, c := range map[string]struct {
		edit  edit
		field string
	}{
		"nothing wrong":      {},
		"a local account":    {edit: bind(rbacv1.Subject{Kind: "ServiceAccount", Name: "robot"})},
		"known placeholders": {edit: items(item(nil, "{{tenant.name}}.io/a={{ namespace }}"))},
		"a long name":        {func(d declarations) { d.oil.Name = strings.Repeat("x", 64) }, "metadata.name"},
		"an owner":           {func(d declarations) { d.oil.Spec.Owners[0].Subject = bareAccount }, "spec.owners[0].name"},
		"a role": {func(d declarations) {
			d.oil.Spec.Owners[0].ClusterRoles = []string{"a/b"}
		}, "spec.owners[0].clusterRoles[0]"},
		"a bound account": {
			bind(rbacv1.Subject{Kind: "ServiceAccount", Name: robot.Name}), "spec.additionalRoleBindings[0].subjects[0].name",
		},
		"a bound user": {
			bind(rbacv1.Subject{Kind: "User", Name: "a", APIGroup: "x"}), "spec.additionalRoleBindings[0].subjects[0].apiGroup",
		},
		"an unknown placeholder": {items(item(nil, "a={{ other }}")), firstItem + ".labels[a]"},
		"unbalanced braces":      {items(item(nil, "{{ namespace=a")), firstItem + ".labels"},
		"a selector":             {items(item(entries("not valid=1"))), firstItem + ".namespaceSelector"},
		"a pattern": {
			options(v1beta2.NamespaceOptions{ForbiddenLabels: &v1beta2.DenyList{DeniedRegex: "("}}),
			"spec.namespaceOptions.forbiddenLabels.deniedRegex",
		},
		"a user":              {func(d declarations) { d.config.Users[0] = bareAccount }, "spec.users[0].name"},
		"an administrator":    {func(d declarations) { d.config.Administrators[0] = bareAccount }, "spec.administrators[0].name"},
		"the protected names": {func(d declarations) { d.config.ProtectedNamespaceRegex = "(" }, "spec.protectedNamespaceRegex"},
		"one role for both purposes": {func(d declarations) {
			d.config.RBAC = &v1beta2.RBACConfiguration{Deleter: tenancy.DefaultProvisionerRole}
		}, "spec.rbac.deleter"},
	} {
		model := usualModel(c.edit)
		problems := slices.Clone(model.Configuration().Problems)
		for _, tenant := range model.TenantNames() {
			problems = append(problems, model.Tenant(tenant).Problems...)
		}
		var fields []string
		for _, problem := range problems {
			fields = append(fields, problem.Field)
		}
		expectEqual(t, name, strings.Fields(c.field), fields)
	}
}

func TestAStoredProblemNeverBlocksAnUnrelatedEdit(t *testing.T) {
	findings := func(selectors ...metav1.LabelSelector) tenancy.Findings {
		oil := tenant("oil")
		oil.Spec.Permissions = &v1beta2.Permissions{MatchOwners: selectors}
		return tenancy.CompileTenant(oil).Findings
	}
	good, bad, worse := metav1.LabelSelector{}, metav1.LabelSelector{
		MatchLabels: entries("a a=1", "b b=1", "c c=1"),
	}, metav1.LabelSelector{MatchLabels: entries("d d=1")}
	// Which of several bad labels is reported must not follow the order of a map.
	for range 20 {
		expectEqual(t, "after it moved down the list", 0, len(findings(good, bad).NewSince(findings(bad))))
	}
	expectEqual(t, "a copy of it", 1, len(findings(bad, bad).NewSince(findings(bad))))
	expectEqual(t, "another in its place", 1, len(findings(worse).NewSince(findings(bad))))
}
