package scenario

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Change is an edit of one object of a scenario.
type Change struct {
	Description   string
	Before, After client.Object
}

// Change edits one of the scenario's objects.
//
// No change takes away a replication's ability to write RoleBindings. What it had written would
// stay, and the cluster would then differ from a new one with the same manifests.
func (s *Scenario) Change() Change {
	for {
		change := oneOf(s,
			edit(s, "a rule with permissions is added", func(tenant *v1beta2.Tenant) {
				tenant.Spec.Rules = append(tenant.Spec.Rules, oneOf(s, s.permissionRules()...))
			}),
			edit(s, "a rule for Namespaces is added", func(tenant *v1beta2.Tenant) {
				tenant.Spec.Rules = append(tenant.Spec.Rules, oneOf(s, s.namespaceRules()...))
			}),
			edit(s, "the rules for namespaced kinds are added", func(tenant *v1beta2.Tenant) {
				tenant.Spec.Rules = append(tenant.Spec.Rules, s.contentRules()...)
			}),
			edit(s, "the rules that enforce are removed", func(tenant *v1beta2.Tenant) {
				tenant.Spec.Rules = slices.DeleteFunc(tenant.Spec.Rules, func(rule v1beta2.Rule) bool { return rule.Enforce != nil })
			}),
			edit(s, "the owners are replaced", func(tenant *v1beta2.Tenant) { tenant.Spec.Owners = s.owners() }),
			edit(s, "the labels are replaced", func(namespace *corev1.Namespace) {
				delete(namespace.Labels, "tier")
				delete(namespace.Labels, "zone")
				maps.Copy(namespace.Labels, s.labels())
			}),
			edit(s, "other Tenants are selected", func(global *v1beta2.GlobalTenantResource) {
				global.Spec.TenantSelector = s.tenantSelector()
			}),
			edit(s, "the entries are replaced", func(global *v1beta2.GlobalTenantResource) {
				global.Spec.ReplicationSpec = s.replication(strings.TrimPrefix(global.Name, s.Prefix), "")
			}),
			edit(s, "the entries are replaced", func(local *v1beta2.TenantResource) {
				local.Spec.ReplicationSpec = s.replication(local.Name, "")
			}),
			edit(s, "the subjects are replaced", func(binding *rbacv1.RoleBinding) {
				binding.Subjects = s.rbacSubjects()
				if binding.Name == "deployer" {
					binding.Subjects = s.deployer()
				}
			}),
		)
		if !equality.Semantic.DeepEqual(change.Before, change.After) {
			s.Objects[slices.Index(s.Objects, change.Before)] = change.After
			return change
		}
	}
}

// edit changes a copy of one of the objects of a type.
func edit[T client.Object](s *Scenario, description string, change func(T)) Change {
	before := oneOf(s, OfType[T](s.Objects)...)
	after, _ := before.DeepCopyObject().(T)
	change(after)
	return Change{Description: Describe(before) + ": " + description, Before: before, After: after}
}
