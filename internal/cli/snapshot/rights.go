package snapshot

import (
	"fmt"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// authorize asks whether the replication's identity may apply an object.
func (j *replicationJob) authorize(resource metav1.APIResource, object client.Object) error {
	if j.caller.Name == tenancy.Replicator && (j.cluster == nil || len(j.BindingsOf(tenancy.Account(tenancy.Replicator))) == 0) {
		// The chart, once installed, gives it every right.
		return nil
	}
	if !j.mayWrite("the "+j.subject.String(), j.caller, resource, object, j.plannedRoles, "get", "create", "patch") {
		return fmt.Errorf("RBAC does not let %s", j.caller.Name)
	}
	return nil
}

// MayCreate reports whether RBAC lets a caller create an object. who names the caller in a gap.
func (s *Snapshot) MayCreate(who string, caller tenancy.Caller, resource metav1.APIResource, object client.Object) bool {
	return s.mayWrite(who, caller, resource, object, nil, "create")
}

// mayWrite asks what the API server would: the verbs, and no escalation. planned are roles that may not have been written. Where a
// role is unknown, the answer is yes and partial.
func (s *Snapshot) mayWrite(
	who string, caller tenancy.Caller, resource metav1.APIResource, object client.Object, planned sets.Set[types.NamespacedName],
	verbs ...string,
) bool {
	var held []rbacv1.PolicyRule
	for _, binding := range s.BindingsOf(caller.Subjects()...) {
		itself := resource.Group == rbacv1.GroupName && strings.HasSuffix(resource.Kind, "Binding") && len(verbs) == 1 &&
			binding.NamespacedName == client.ObjectKeyFromObject(object)
		if itself || binding.Namespace != "" && binding.Namespace != object.GetNamespace() {
			continue
		}
		if !s.KnowsRole(binding.Role) {
			s.AddGap("%s acts with the role %s, whose rules are unknown", who, binding.Role.Name)
			return true
		}
		held = append(held, s.RoleRules(binding.Role)...)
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
		switch {
		case may(rbacv1.GroupName, strings.ToLower(reference.Kind)+"s", role.Name, "bind"):
			return true
		case s.KnowsRole(role) || planned.Has(role):
			// Without that verb, the API server compares with the role's rules.
			return s.HasRole(role) && has(s.RoleRules(role)...)
		}
		s.AddGap("%s binds the role %s, whose rules are unknown", who, role.Name)
		return true
	}
	allowed := may(resource.Group, resource.Name, object.GetName(), verbs...)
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
	return allowed
}
