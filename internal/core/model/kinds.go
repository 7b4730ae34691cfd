package model

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	netbird "github.com/tenure-project/tenure/api/netbird/v1alpha1"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/quota/pool"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/temporary"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Kinds is every kind that Tenure declares or decides by. The informers, the webhook's routing, the reports between
// replicas and the commands all follow from it. A model that is fed in this order derives each Tenant only once.
var Kinds = []*Kind{
	row[*v1beta2.CapsuleConfiguration]{
		Traits: Traits{
			Resource: "capsuleconfigurations", FollowedBy: Manager | Proxy, Awaited: true, Webhook: Webhook{Generated: true, FailOpen: true},
		},
		set: (*Model).SetConfiguration,
		// A deleted configuration stays in force until the manager has made a new one.
		remove: func(*Model, *v1beta2.CapsuleConfiguration) {},
		check: alone(func(config *v1beta2.CapsuleConfiguration) tenancy.Findings {
			return tenancy.CompileConfiguration(config).Findings
		}),
	}.in(v1beta2.GroupVersion),
	row[*corev1.Namespace]{
		Traits: Traits{Resource: "namespaces", FollowedBy: Manager | Proxy},
		set:    (*Model).SetNamespace, remove: (*Model).RemoveNamespace,
	}.in(corev1.SchemeGroupVersion),
	row[*corev1.ServiceAccount]{
		Traits: Traits{Resource: "serviceaccounts", Namespaced: true, FollowedBy: Manager | Proxy},
		set:    (*Model).SetServiceAccount,
	}.in(corev1.SchemeGroupVersion),
	row[*v1beta2.TenantOwner]{
		Traits: Traits{Resource: "tenantowners", FollowedBy: Manager | Proxy, Awaited: true, Webhook: Webhook{SkipsCollector: true}},
		set:    (*Model).SetTenantOwner, remove: (*Model).RemoveTenantOwner, check: alone(tenancy.CheckTenantOwner),
	}.in(v1beta2.GroupVersion),
	row[*v1beta1.ProxySetting]{
		Traits: Traits{Resource: "proxysettings", Namespaced: true, FollowedBy: Manager | Proxy, Webhook: Webhook{FailOpen: true}},
		set:    (*Model).SetProxySetting, remove: (*Model).RemoveProxySetting,
		check: alone(func(setting *v1beta1.ProxySetting) tenancy.Findings {
			return tenancy.Findings{Warnings: access.Warnings(access.SettingDeclarations(setting))}
		}),
	}.in(v1beta1.GroupVersion),
	row[*tenure.TenantClass]{
		Traits: Traits{Resource: "tenantclasses", FollowedBy: Manager | Proxy, Awaited: true, Webhook: Webhook{ValidatesDeletes: true}},
		set:    (*Model).SetClass, remove: (*Model).RemoveClass, check: checkClass,
	}.in(tenure.GroupVersion),
	row[*v1beta2.Tenant]{
		Traits: Traits{
			Resource: "tenants", FollowedBy: Manager | Proxy, Awaited: true,
			Webhook: Webhook{Mutates: true, ValidatesDeletes: true, SkipsCollector: true},
		},
		set: (*Model).SetTenant, remove: (*Model).RemoveTenant, check: checkTenant,
	}.in(v1beta2.GroupVersion),
	row[*v1beta2.RuleStatus]{
		Traits: Traits{Resource: "rulestatuses", Namespaced: true, FollowedBy: Manager, Webhook: Webhook{FailOpen: true}},
		set:    (*Model).SetRuleStatus,
		check: func(status *v1beta2.RuleStatus, in Environment) tenancy.Findings {
			return tenancy.CheckRuleStatus(status, in.Served)
		},
	}.in(v1beta2.GroupVersion),
	row[*v1beta1.GlobalProxySettings]{
		Traits: Traits{Resource: "globalproxysettings", FollowedBy: Manager | Proxy, Webhook: Webhook{FailOpen: true}},
		set:    (*Model).SetGlobalSettings, remove: (*Model).RemoveGlobalSettings,
		check: alone(func(settings *v1beta1.GlobalProxySettings) tenancy.Findings {
			return tenancy.Findings{Warnings: access.Warnings(access.GlobalDeclarations(settings))}
		}),
	}.in(v1beta1.GroupVersion),

	row[*tenure.AccessPolicy]{
		Traits: Traits{Resource: temporary.Policies.Resource, FollowedBy: Manager | Proxy, Webhook: Webhook{FailOpen: true}},
		set:    (*Model).SetAccessPolicy, remove: (*Model).RemoveAccessPolicy,
		check: alone(func(policy *tenure.AccessPolicy) tenancy.Findings { return temporary.Compile(policy).Findings }),
	}.in(tenure.GroupVersion),
	row[*tenure.AccessRequest]{
		Traits: Traits{Resource: temporary.Requests.Resource, FollowedBy: Manager | Proxy, Webhook: Webhook{Mutates: true, SkipsCollector: true}},
		set:    (*Model).SetAccessRequest, remove: (*Model).RemoveAccessRequest,
		// All that can be wrong with one depends on who writes it.
		check: alone(func(*tenure.AccessRequest) (none tenancy.Findings) { return none }),
	}.in(tenure.GroupVersion),
	row[*rbacv1.Role]{
		Traits: Traits{Resource: "roles", Namespaced: true, FollowedBy: Manager | Proxy},
		set:    (*Model).SetRole,
	}.in(rbacv1.SchemeGroupVersion),
	row[*rbacv1.ClusterRole]{
		Traits: Traits{Resource: "clusterroles", FollowedBy: Manager | Proxy},
		set:    (*Model).SetClusterRole,
	}.in(rbacv1.SchemeGroupVersion),
	row[*rbacv1.RoleBinding]{
		Traits: Traits{Resource: "rolebindings", Namespaced: true, FollowedBy: Manager | Proxy},
		set:    (*Model).SetRoleBinding,
	}.in(rbacv1.SchemeGroupVersion),
	row[*rbacv1.ClusterRoleBinding]{
		Traits: Traits{Resource: "clusterrolebindings", FollowedBy: Manager | Proxy},
		set:    (*Model).SetClusterRoleBinding,
	}.in(rbacv1.SchemeGroupVersion),

	budgetKind(budget.GlobalKind, budget.CompileGlobal,
		Traits{Resource: "globalresourcequotas", Webhook: Webhook{Generated: true, ValidatesDeletes: true}}),
	budgetKind(budget.GlobalCustomKind, budget.CompileGlobalCustom, Traits{Resource: "globalcustomquotas"}),
	budgetKind(budget.CustomKind, budget.CompileCustom, Traits{Resource: "customquotas", Namespaced: true}),
	row[*v1beta2.ResourcePool]{
		Traits: Traits{Resource: "resourcepools", FollowedBy: Manager, Webhook: Webhook{Mutates: true}},
		set:    func(m *Model, object *v1beta2.ResourcePool) { m.Budgets.SetPool(object.Name, pool.Selectors(object)) },
		check:  alone(pool.Check),
	}.in(v1beta2.GroupVersion),
	row[*v1beta2.ResourcePoolClaim]{
		Traits: Traits{Resource: "resourcepoolclaims", Namespaced: true, Webhook: Webhook{Mutates: true, ValidatesDeletes: true}},
		check:  alone(pool.CheckClaim),
	}.in(v1beta2.GroupVersion),

	row[*v1beta2.GlobalTenantResource]{
		Traits: Traits{Resource: "globaltenantresources", Webhook: Webhook{FailOpen: true}},
		check:  alone(replication.Check[*v1beta2.GlobalTenantResource]),
	}.in(v1beta2.GroupVersion),
	row[*v1beta2.TenantResource]{
		Traits: Traits{Resource: "tenantresources", Namespaced: true, Webhook: Webhook{Mutates: true}},
		check:  alone(replication.Check[*v1beta2.TenantResource]),
	}.in(v1beta2.GroupVersion),

	row[*netbird.ClusterProxy]{Traits: Traits{Resource: "clusterproxies", Namespaced: true}}.in(netbird.GroupVersion),
	row[*netbird.Policy]{Traits: Traits{Resource: "policies", Namespaced: true}}.in(netbird.GroupVersion),
	row[*netbird.Group]{Traits: Traits{Resource: "groups", Namespaced: true}}.in(netbird.GroupVersion),
	row[*netbird.SetupKey]{Traits: Traits{Resource: "setupkeys", Namespaced: true}}.in(netbird.GroupVersion),
}

// budgetKind returns the row of a kind that declares budgets.
func budgetKind[T Object](name string, compile func(T) *budget.Declared, traits Traits) *Kind {
	traits.FollowedBy, traits.Awaited = Manager, true
	return row[T]{
		Traits: traits,
		set: func(m *Model, object T) {
			// A change of the status alone needs no compiling.
			if !m.Budgets.Get(budget.RefOf(name, object)).Declares(object) {
				m.Budgets.Set(compile(object))
			}
		},
		remove: func(m *Model, object T) { m.Budgets.Remove(budget.RefOf(name, object)) },
		check:  alone(func(object T) tenancy.Findings { return compile(object).Findings }),
	}.in(v1beta2.GroupVersion)
}
