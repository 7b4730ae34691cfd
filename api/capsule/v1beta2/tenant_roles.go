package v1beta2

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
)

// TenantSubjectRoles is one subject with the ClusterRoles that it holds in a Tenant.
// +kubebuilder:object:generate=false
type TenantSubjectRoles struct {
	// Kind is User, Group or ServiceAccount.
	Kind string
	// Name is system:serviceaccount:<namespace>:<name> for a ServiceAccount that has a namespace.
	Name string
	// ClusterRoles is in order of first appearance.
	ClusterRoles []string
}

// GetSubjectsByClusterRoles returns the holders of each ClusterRole, gathered from spec.owners and
// then spec.additionalRoleBindings, in order of first appearance and without the ignored kinds.
//
// A ServiceAccount written both as a username and with a namespace is one subject, returned as it
// was first spelled. APIGroup is always empty. The result shares no memory with the Tenant.
//
// It reads the Tenant's own spec, and so lacks what a TenantClass adds, and heeds no expiresAt. So does GetClusterRolesBySubject.
func (t *Tenant) GetSubjectsByClusterRoles(ignore []OwnerKind) map[string][]rbacv1.Subject {
	holders := map[string][]rbacv1.Subject{}
	for _, held := range t.heldRoles(ignore) {
		holders[held.role] = append(holders[held.role], held.subject)
	}
	return holders
}

// GetClusterRolesBySubject is the inverse of GetSubjectsByClusterRoles, keyed by kind and then by
// name. A ServiceAccount that has a namespace is keyed system:serviceaccount:<namespace>:<name>.
func (t *Tenant) GetClusterRolesBySubject(ignore []OwnerKind) map[string]map[string]TenantSubjectRoles {
	byKind := map[string]map[string]TenantSubjectRoles{}
	for _, held := range t.heldRoles(ignore) {
		kind, name := held.subject.Kind, identityOf(held.subject).Name
		if byKind[kind] == nil {
			byKind[kind] = map[string]TenantSubjectRoles{}
		}
		earlier := byKind[kind][name].ClusterRoles
		byKind[kind][name] = TenantSubjectRoles{Kind: kind, Name: name, ClusterRoles: append(earlier, held.role)}
	}
	return byKind
}

// +kubebuilder:object:generate=false
type heldRole struct {
	subject rbacv1.Subject
	role    string
}

// heldRoles lists each pair of subject and role once, in order of first appearance.
func (t *Tenant) heldRoles(ignore []OwnerKind) []heldRole {
	var all []heldRole
	firstSpelling := map[Subject]rbacv1.Subject{}
	seen := map[heldRole]bool{}

	add := func(subject rbacv1.Subject, roles ...string) {
		identity := identityOf(subject)
		if slices.Contains(ignore, identity.Kind) {
			return
		}
		if _, spelled := firstSpelling[identity]; !spelled {
			subject.APIGroup = ""
			firstSpelling[identity] = subject
		}
		for _, role := range roles {
			if held := (heldRole{firstSpelling[identity], role}); !seen[held] {
				seen[held] = true
				all = append(all, held)
			}
		}
	}

	for _, owner := range t.Spec.Owners {
		add(rbacv1.Subject{Kind: string(owner.Kind), Name: owner.Name}, owner.ClusterRoles...)
	}
	for _, binding := range t.Spec.AdditionalRoleBindings {
		for _, subject := range binding.Subjects {
			add(subject, binding.ClusterRoleName)
		}
	}
	return all
}

func identityOf(subject rbacv1.Subject) Subject {
	if subject.Kind == rbacv1.ServiceAccountKind && subject.Namespace != "" {
		return Subject{ServiceAccountOwner, "system:serviceaccount:" + subject.Namespace + ":" + subject.Name}
	}
	return Subject{OwnerKind(subject.Kind), subject.Name}
}
