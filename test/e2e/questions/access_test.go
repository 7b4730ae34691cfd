package questions_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/test/scenario"
)

// boundRole is one subject of a real RoleBinding.
type boundRole struct {
	subject   v1beta2.Subject
	namespace string
	role      rbacv1.RoleRef
	// managed is true if the Tenant controller made the binding, and replicated if a replication did.
	managed, replicated bool
}

func (f *fixture) boundRoles(t *testing.T) (all []boundRole) {
	t.Helper()
	for _, binding := range scenario.OfType[*rbacv1.RoleBinding](f.list(t, &rbacv1.RoleBindingList{})) {
		for _, subject := range binding.Subjects {
			all = append(all, boundRole{
				subject: tenancy.SubjectOf(subject, binding.Namespace), namespace: binding.Namespace, role: binding.RoleRef,
				managed:    binding.Labels[v1beta2.ManagedByLabel] == v1beta2.ManagedByController,
				replicated: binding.Labels[v1beta2.CreatedByLabel] == v1beta2.ByReplications,
			})
		}
	}
	return all
}

// isSubject compares with a subject in a command's answer, where the namespace * of a ServiceAccount means that of the binding.
func (b boundRole) isSubject(subject v1beta2.Subject) bool {
	subject.Name = strings.Replace(subject.Name, ":*:", ":"+b.namespace+":", 1)
	return subject == b.subject
}

func (b boundRole) isListedAs(holder query.RoleHolder, source query.Source) bool {
	sameRole := holder.Role == b.role.Name
	if b.role.Kind == "Role" {
		sameRole = strings.HasSuffix(holder.Role, "/"+b.role.Name)
	}
	return sameRole && b.isSubject(holder.Subject) && b.replicated == strings.HasPrefix(source.Kind, "replication") &&
		(!b.managed && !b.replicated) == (source.Kind == "binding")
}

// compareAccess compares the roles that access lists with the RoleBindings that really exist.
func (f *fixture) compareAccess(t *testing.T) (faults []string) {
	t.Helper()
	live, all := f.live(t), f.boundRoles(t)
	for _, tenant := range scenario.OfType[*v1beta2.Tenant](f.Objects) {
		holders := query.ListHoldings(live, query.Selection{Tenant: tenant.Name}).Roles
		actual := slices.DeleteFunc(slices.Clone(all), func(b boundRole) bool {
			return !strings.HasPrefix(b.namespace, tenant.Name)
		})
		for _, b := range actual {
			if !slices.ContainsFunc(holders, func(holder query.RoleHolder) bool {
				return slices.ContainsFunc(holder.Sources, func(source query.Source) bool { return b.isListedAs(holder, source) })
			}) {
				faults = append(faults, fmt.Sprintf("access %s lacks %+v", tenant.Name, b))
			}
		}
		for _, holder := range holders {
			for _, source := range holder.Sources {
				for _, place := range f.unbound(holder, source, actual) {
					fault := fmt.Sprintf("access gives %s to %s by %s, but it is not bound in %s", holder.Role, holder.Subject, source, place)
					faults = append(faults, fault)
				}
			}
		}
	}
	return faults
}

// unbound returns the namespaces in which a source should have made a RoleBinding, and has not.
func (f *fixture) unbound(holder query.RoleHolder, source query.Source, actual []boundRole) (places []string) {
	bound := slices.DeleteFunc(slices.Clone(actual), func(b boundRole) bool { return !b.isListedAs(holder, source) })
	if strings.HasPrefix(source.Kind, "replication") || source.Kind == "binding" {
		if len(bound) == 0 {
			return []string{"any namespace"}
		}
		return nil
	}
	for _, namespace := range f.Members(holder.Tenant) {
		selected := !strings.HasSuffix(source.Kind, "in selected namespaces") || strings.Contains(source.Declaration, namespace.Name)
		if selected && !slices.ContainsFunc(bound, func(b boundRole) bool { return b.namespace == namespace.Name }) {
			places = append(places, namespace.Name)
		}
	}
	return places
}
