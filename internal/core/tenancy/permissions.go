package tenancy

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/policy/rules"
)

// RuleGrant is one binding that a rule's permissions give in each of its namespaces.
type RuleGrant struct {
	v1beta2.AdditionalRoleBinding
	// Path is the item that declares it, and Promotion says that this is one of promotions.
	Path      *field.Path
	Promotion bool
	// Namespaces is sorted. Everywhere says that the rule has no selector.
	Namespaces []string
	Everywhere bool
	Selector   *metav1.LabelSelector
}

// permissions is the compiled block of the rule at an index.
type permissions struct {
	*v1beta2.RulePermissions
	rule      int
	path      *field.Path
	selectors []labels.Selector
}

func compilePermissions(c *policy.Compiler, declared []v1beta2.Rule) []permissions {
	var all []permissions
	for i, rule := range declared {
		if rule.Permissions == nil {
			continue
		}
		block := permissions{RulePermissions: rule.Permissions, rule: i, path: rules.Path.Index(i).Child("permissions")}
		for j, binding := range block.Bindings {
			checkAdditionalBinding(c, block.path.Child("bindings").Index(j), binding)
		}
		for j, promotion := range block.Promotions {
			path := block.path.Child("promotions").Index(j)
			CheckRoles(c, path.Child("clusterRoles"), promotion.ClusterRoles)
			if len(promotion.ClusterRoles) == 0 {
				c.Warn(path, "has no clusterRoles, and grants nothing")
			}
			block.selectors = append(block.selectors, c.Selector(path.Child("selector"), promotion.Selector))
		}
		all = append(all, block)
	}
	return all
}

// RuleGrants returns the bindings of a Tenant's rules in order, and then their promotions.
func (m *Model) RuleGrants(tenant *Tenant) []RuleGrant {
	if derive := m.ruleGrants[tenant.Name]; derive != nil {
		return derive()
	}
	return nil
}

// refreshGrants puts the work off until it is needed. Any change that bears on it replaces it first.
func (m *Model) refreshGrants(name string) {
	delete(m.ruleGrants, name)
	if tenant := m.tenants[name]; tenant != nil && len(tenant.permissions) > 0 {
		m.ruleGrants[name] = sync.OnceValue(func() []RuleGrant { return m.deriveGrants(tenant) })
	}
}

func (m *Model) deriveGrants(tenant *Tenant) []RuleGrant {
	var bindings, promotions []RuleGrant
	members := m.Members(tenant)
	for _, block := range tenant.permissions {
		grant := RuleGrant{
			Namespaces: slices.DeleteFunc(slices.Clone(members), func(name string) bool {
				return !tenant.rules.Selects(block.rule, m.namespaces[name])
			}),
			Everywhere: tenant.rules.SelectsAll(block.rule),
			Selector:   tenant.Spec.Rules[block.rule].NamespaceSelector,
		}
		for i, binding := range block.Bindings {
			if !m.Passed(binding.ExpiresAt) {
				grant.AdditionalRoleBinding, grant.Path = binding, block.path.Child("bindings").Index(i)
				bindings = append(bindings, grant)
			}
		}
		for i, promotion := range block.Promotions {
			grant.Path, grant.Promotion = block.path.Child("promotions").Index(i), true
			for _, account := range m.offeredIn(grant.Namespaces, block.selectors[i]) {
				for _, role := range promotion.ClusterRoles {
					grant.AdditionalRoleBinding = v1beta2.AdditionalRoleBinding{ClusterRoleName: role, Subjects: []rbacv1.Subject{account}}
					promotions = append(promotions, grant)
				}
			}
		}
	}
	return append(bindings, promotions...)
}

// offeredIn returns the ServiceAccounts of the namespaces that a promotion with that selector picks.
func (m *Model) offeredIn(namespaces []string, selector labels.Selector) []rbacv1.Subject {
	var accounts []rbacv1.Subject
	for _, namespace := range namespaces {
		for _, name := range sortedKeys(m.accounts[namespace]) {
			accountLabels := m.accounts[namespace][name]
			if m.config.Spec.AllowServiceAccountPromotion && accountLabels[v1beta2.RulePromotionLabel] == "true" && selector.Matches(accountLabels) {
				accounts = append(accounts, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name})
			}
		}
	}
	return accounts
}

// RoleBindingsIn returns RoleBindings, with those that the Tenant's rules give in one namespace.
func (m *Model) RoleBindingsIn(tenant *Tenant, namespace string) map[string]*rbacv1.RoleBinding {
	bindings := m.RoleBindings(tenant)
	for _, grant := range m.RuleGrants(tenant) {
		if _, selected := slices.BinarySearch(grant.Namespaces, namespace); selected {
			tenant.addBinding(bindings, grant.AdditionalRoleBinding)
		}
	}
	return bindings
}

// Promotions returns the ServiceAccounts that the Tenant's rules promote, as its status lists them.
func (m *Model) Promotions(tenant *Tenant) []v1beta2.PromotionStatus {
	type key struct{ account, targets string }
	merged := map[key]v1beta2.PromotionStatus{}
	for _, grant := range m.RuleGrants(tenant) {
		if !grant.Promotion {
			continue
		}
		account := Account(serviceaccount.MakeUsername(grant.Subjects[0].Namespace, grant.Subjects[0].Name))
		same := key{account.Name, strings.Join(grant.Namespaces, ",")}
		roles := sets.List(sets.New(merged[same].ClusterRoles...).Insert(grant.ClusterRoleName))
		merged[same] = v1beta2.PromotionStatus{
			Owner: v1beta2.Owner{Subject: account, ClusterRoles: roles}, Targets: slices.Clone(grant.Namespaces),
		}
	}
	return slices.SortedFunc(maps.Values(merged), func(a, b v1beta2.PromotionStatus) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), slices.Compare(a.Targets, b.Targets))
	})
}
