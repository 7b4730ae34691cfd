package tenancy

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Expiring gathers the expiries of one object.
type Expiring struct {
	Tenant string
	All    []Expiry
}

// Add does nothing for a right without an end.
func (e *Expiring) Add(at *metav1.Time, subject v1beta2.Subject, right, declaration string) {
	if at != nil {
		e.All = append(e.All, Expiry{
			v1beta2.Expiration{Subject: subject, Right: right, ExpiresAt: metav1.NewTime(at.UTC())}, e.Tenant, declaration,
		})
	}
}

// AddGrants takes the declaration of a field that holds the grants.
func (e *Expiring) AddGrants(grants v1beta2.ProxyGrants, subject v1beta2.Subject, declaration func(field string) string) {
	for i, entry := range grants.ClusterResources {
		if entry.ExpiresAt != nil {
			right := fmt.Sprintf("sight of %s with %s", strings.Join(entry.Resources, ", "), metav1.FormatLabelSelector(entry.Selector))
			e.Add(entry.ExpiresAt, subject, right, declaration(fmt.Sprintf(".clusterResources[%d]", i)))
		}
	}
	for i, entry := range grants.ProxySettings {
		if entry.ExpiresAt != nil {
			e.Add(entry.ExpiresAt, subject, "sight of "+string(entry.Kind), declaration(fmt.Sprintf(".proxySettings[%d]", i)))
		}
	}
}

// EachNamespace stands for the binding's own namespace, in the name of a ServiceAccount that gives none.
const EachNamespace = "*"

func (e *Expiring) addBindings(tenant *Tenant, path string, bindings []v1beta2.AdditionalRoleBinding) {
	for i, binding := range bindings {
		if binding.ExpiresAt == nil {
			continue
		}
		for _, subject := range binding.Subjects {
			e.Add(binding.ExpiresAt, SubjectOf(subject, EachNamespace), "the role "+binding.ClusterRoleName,
				tenant.Declaration(fmt.Sprintf("%s[%d]", path, i)))
		}
	}
}

func ownership(roles []string) string {
	return "ownership, with the roles [" + strings.Join(roles, ", ") + "]"
}

// refreshExpiries sets the timer of a Tenant.
func (m *Model) refreshExpiries(name string) {
	found := Expiring{Tenant: name}
	if tenant := m.tenants[name]; tenant != nil {
		found.All = slices.Clip(tenant.expiries)
		for _, joined := range m.joining(tenant) {
			if owner := m.tenantOwners[joined].Spec; owner.ExpiresAt != nil {
				found.Add(owner.ExpiresAt, owner.Subject, ownership(owner.ClusterRoles), tenantOwnerKind+"/"+joined)
			}
		}
	}
	m.SetTimer(Referrer{Kind: tenantKind, Name: name}, func() {
		change := Change{Tenants: []string{name}}
		for _, expiry := range found.All {
			subject := Canonical(expiry.Subject)
			if strings.Contains(subject.Name, ":"+EachNamespace+":") {
				subject = v1beta2.Subject{Kind: v1beta2.GroupOwner, Name: serviceaccount.AllServiceAccountsGroup}
			}
			change.Subjects = append(change.Subjects, subject)
		}
		m.changed(change)
	}, found.All)
}

func (t *Tenant) compileExpiries() []Expiry {
	found := Expiring{Tenant: t.Name}
	for i, owner := range t.Spec.Owners {
		declaration := func(field string) string { return t.Declaration(fmt.Sprintf("spec.owners[%d]%s", i, field)) }
		found.AddGrants(owner.ProxyGrants, owner.Subject, declaration)
		if owner.ExpiresAt != nil {
			found.Add(owner.ExpiresAt, owner.Subject, ownership(owner.ClusterRoles), declaration(""))
		}
	}
	found.addBindings(t, "spec.additionalRoleBindings", t.Spec.AdditionalRoleBindings)
	for _, block := range t.permissions {
		found.addBindings(t, block.path.Child("bindings").String(), block.Bindings)
	}
	return found.All
}

// HasExpiredIn reports whether a right that the Tenant of a namespace gave the caller has expired.
func (m *Model) HasExpiredIn(namespace string, caller Caller) bool {
	if len(m.timers) == 0 {
		return false
	}
	tenant := m.TenantOf(namespace)
	return tenant != nil && slices.ContainsFunc(m.timers[Referrer{Kind: tenantKind, Name: tenant.Name}].expiries, func(expiry Expiry) bool {
		expiry.Name = strings.Replace(expiry.Name, ":"+EachNamespace+":", ":"+namespace+":", 1)
		return m.Passed(&expiry.ExpiresAt) && caller.Is(expiry.Subject)
	})
}

// HasExpired reports whether a subject lacks a role in a namespace, in whose Tenant a right of its has expired.
func (m *Model) HasExpired(namespace string, subject v1beta2.Subject, role string) bool {
	caller := Caller{Name: subject.Name}
	if subject.Kind == v1beta2.GroupOwner {
		caller = Caller{Groups: []string{subject.Name}}
	}
	return m.HasExpiredIn(namespace, caller) && !m.GivesRole(namespace, subject, role)
}

// GivesRole reports whether the Tenant of a namespace gives a subject a role in it now.
func (m *Model) GivesRole(namespace string, subject v1beta2.Subject, role string) bool {
	for _, binding := range m.RoleBindingsIn(m.TenantOf(namespace), namespace) {
		names := func(named rbacv1.Subject) bool { return SubjectOf(named, namespace) == subject }
		if binding.RoleRef.Name == role && slices.ContainsFunc(binding.Subjects, names) {
			return true
		}
	}
	return false
}
