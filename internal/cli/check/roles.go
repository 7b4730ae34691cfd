package check

import (
	"fmt"

	"k8s.io/utils/ptr"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
)

// roleIndex knows which roles there are.
type roleIndex struct {
	has func(types.NamespacedName) bool
	// absence is what can be said of any other.
	absence string
}

func indexRoles(w *snapshot.Snapshot, live bool) roleIndex {
	if !live {
		return roleIndex{has: w.KnowsRole, absence: "is neither built in nor in the input, so what it allows is unknown"}
	}
	stored := sets.New[types.NamespacedName]()
	for _, role := range snapshot.All[*rbacv1.ClusterRole](w.Objects) {
		stored.Insert(client.ObjectKeyFromObject(role))
	}
	if len(w.Gaps) > 0 {
		return roleIndex{has: stored.Has, absence: "is not among those that could be read"}
	}
	return roleIndex{has: stored.Has, absence: "does not exist, so binding it allows nothing"}
}

func (r roleIndex) unknown(object client.Object, namespace string) []Finding {
	var findings []Finding
	for _, use := range rolesUsedBy(object) {
		role := types.NamespacedName{Name: use.name}
		if use.kind == "Role" {
			role.Namespace = namespace
		}
		if use.name != "" && !r.has(role) {
			findings = append(findings, warning(UnknownRole, use.path.String(), fmt.Sprintf("the %s %q %s", use.kind, use.name, r.absence)))
		}
	}
	return findings
}

type roleUse struct {
	path       *field.Path
	kind, name string
}

func rolesUsedBy(object client.Object) []roleUse {
	var uses []roleUse
	spec, reference := field.NewPath("spec"), field.NewPath("roleRef", "name")
	useAll := func(path *field.Path, names []string) {
		for i, name := range names {
			uses = append(uses, roleUse{path.Index(i), "ClusterRole", name})
		}
	}
	switch typed := object.(type) {
	case *v1beta2.Tenant:
		for i, owner := range typed.Spec.Owners {
			useAll(spec.Child("owners").Index(i).Child("clusterRoles"), owner.ClusterRoles)
		}
		for i, binding := range typed.Spec.AdditionalRoleBindings {
			uses = append(uses, roleUse{spec.Child("additionalRoleBindings").Index(i).Child("clusterRoleName"), "ClusterRole", binding.ClusterRoleName})
		}
		for i, rule := range typed.Spec.Rules {
			given, path := ptr.Deref(rule.Permissions, v1beta2.RulePermissions{}), spec.Child("rules").Index(i).Child("permissions")
			for j, binding := range given.Bindings {
				uses = append(uses, roleUse{path.Child("bindings").Index(j).Child("clusterRoleName"), "ClusterRole", binding.ClusterRoleName})
			}
			for j, promotion := range given.Promotions {
				useAll(path.Child("promotions").Index(j).Child("clusterRoles"), promotion.ClusterRoles)
			}
		}
	case *v1beta2.TenantOwner:
		useAll(spec.Child("clusterRoles"), typed.Spec.ClusterRoles)
	case *v1beta2.CapsuleConfiguration:
		if rbac := typed.Spec.RBAC; rbac != nil {
			useAll(spec.Child("rbac", "administrationClusterRoles"), rbac.AdministrationClusterRoles)
			useAll(spec.Child("rbac", "promotionClusterRoles"), rbac.PromotionClusterRoles)
		}
	case *rbacv1.RoleBinding:
		// The Tenant that a generated binding comes from has the finding.
		if !snapshot.IsGenerated(typed) {
			uses = append(uses, roleUse{reference, typed.RoleRef.Kind, typed.RoleRef.Name})
		}
	case *rbacv1.ClusterRoleBinding:
		uses = append(uses, roleUse{reference, "ClusterRole", typed.RoleRef.Name})
	}
	return uses
}
