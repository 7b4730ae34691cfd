package snapshot

import (
	"fmt"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// authorize asks what the API server would of the replication's identity: the verbs, and no escalation.
func (j *replicationJob) authorize(resource metav1.APIResource, object client.Object) error {
	if j.cluster == nil && j.caller.Name == tenancy.Replicator {
		// The chart gives it every right.
		return nil
	}
	var held []rbacv1.PolicyRule
	for _, binding := range j.BindingsOf(j.caller.Subjects()...) {
		if binding.Namespace != "" && binding.Namespace != object.GetNamespace() {
			continue
		}
		if !j.KnowsRole(binding.Role) {
			j.AddGap("the %s acts with the role %s, whose rules are unknown", j.subject, binding.Role.Name)
			return nil
		}
		held = append(held, j.RoleRules(binding.Role)...)
	}
	has := func(rules ...rbacv1.PolicyRule) bool {
		covered, _ := rbacvalidation.Covers(held, rules)
		return covered
	}
	may := func(group, resource, name string, verbs ...string) bool {
		return has(rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: []string{name}, Verbs: verbs})
	}
	binds := func(reference rbacv1.RoleRef) bool {
		role := access.RoleOf(reference, object.GetNamespace())
		return may(rbacv1.GroupName, strings.ToLower(reference.Kind)+"s", role.Name, "bind") || j.roleExists(role) && has(j.RoleRules(role)...)
	}
	allowed := may(resource.Group, resource.Name, object.GetName(), "get", "create", "patch")
	switch typed := object.(type) {
	case *rbacv1.RoleBinding:
		allowed = allowed && binds(typed.RoleRef)
	case *rbacv1.ClusterRoleBinding:
		allowed = allowed && binds(typed.RoleRef)
	case *rbacv1.Role:
		allowed = allowed && (may(resource.Group, resource.Name, typed.Name, "escalate") || has(typed.Rules...))
	case *rbacv1.ClusterRole:
		allowed = allowed && (may(resource.Group, resource.Name, typed.Name, "escalate") || has(typed.Rules...))
	}
	if !allowed {
		return fmt.Errorf("RBAC does not let %s", j.caller.Name)
	}
	return nil
}

// roleExists matters to one who lacks the verb bind, since the API server then compares with the role's rules.
func (j *replicationJob) roleExists(role types.NamespacedName) bool {
	if j.KnowsRole(role) || j.plannedRoles.Has(role) {
		return j.HasRole(role)
	}
	j.AddGap("the %s binds the role %s, whose rules are unknown", j.subject, role.Name)
	return true
}
