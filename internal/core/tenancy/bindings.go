package tenancy

import (
	"encoding/binary"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// BindingPrefix starts the name of each RoleBinding that the manager makes.
const BindingPrefix = "capsule:managed:"

// RoleBindings returns the bindings that each of a Tenant's namespaces should have, by name and
// without a namespace. Malformed declarations are left out; the Tenant's findings name them.
func (m *Model) RoleBindings(tenant *Tenant) map[string]*rbacv1.RoleBinding {
	bindings := map[string]*rbacv1.RoleBinding{}
	for _, owner := range m.owners[tenant.Name] {
		for _, role := range owner.ClusterRoles {
			tenant.addBinding(bindings, v1beta2.AdditionalRoleBinding{
				ClusterRoleName: role,
				Subjects:        []rbacv1.Subject{RBACSubject(owner.Subject)},
				Metadata:        tenant.metadataOfOwner(owner.Subject),
			})
		}
	}
	if editors := m.editors(tenant); len(editors) > 0 {
		tenant.addBinding(bindings, v1beta2.AdditionalRoleBinding{ClusterRoleName: EditorRole, Subjects: editors})
	}
	for _, declared := range tenant.Spec.AdditionalRoleBindings {
		if !m.Passed(declared.ExpiresAt) {
			tenant.addBinding(bindings, declared)
		}
	}
	return bindings
}

// editors are the owners, less those who are that only as administrators and so may patch every namespace anyway.
func (m *Model) editors(tenant *Tenant) []rbacv1.Subject {
	var subjects []v1beta2.Subject
	for _, owner := range m.owners[tenant.Name] {
		if slices.ContainsFunc(owner.Routes, func(route Route) bool { return route.Kind != Administering }) {
			subjects = append(subjects, owner.Subject)
		}
	}
	return rbacSubjects(subjects)
}

// addBinding replaces an earlier binding of the same role and subjects.
func (t *Tenant) addBinding(bindings map[string]*rbacv1.RoleBinding, declared v1beta2.AdditionalRoleBinding) {
	var c policy.Compiler
	checkAdditionalBinding(&c, specPath, declared)
	if len(c.Problems) == 0 {
		binding := t.roleBinding(declared)
		bindings[binding.Name] = binding
	}
}

// RBACSubject spells a subject as RBAC does.
func RBACSubject(subject v1beta2.Subject) rbacv1.Subject {
	if subject.Kind == v1beta2.ServiceAccountOwner {
		// A malformed name leaves both parts empty, which no binding accepts.
		namespace, name, _ := serviceaccount.SplitUsername(subject.Name)
		return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}
	}
	return rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: string(subject.Kind), Name: subject.Name}
}

// Labels returns the labels that say which Tenant an object is about.
func (t *Tenant) Labels() map[string]string {
	return map[string]string{v1beta2.TenantObjectLabel: t.Name, v1beta2.ManagedByTenantLabel: t.Name}
}

func (t *Tenant) metadataOfOwner(subject v1beta2.Subject) v1beta2.Metadata {
	merged := newMetadata()
	for _, declared := range t.ownerMetadata[subject] {
		overlay(merged, declared)
	}
	return merged
}

func (t *Tenant) roleBinding(declared v1beta2.AdditionalRoleBinding) *rbacv1.RoleBinding {
	hash := bindingHash(declared.ClusterRoleName, declared.Subjects)

	bindingLabels := labels.Merge(declared.Labels, t.Labels())
	bindingLabels[v1beta2.ManagedByLabel] = v1beta2.ManagedByController
	bindingLabels[v1beta2.RoleBindingLabel] = hash
	delete(bindingLabels, v1beta2.TenantLabel)

	// Default as the API server does, or the stored binding would always look different.
	subjects := slices.Clone(declared.Subjects)
	for i := range subjects {
		if subjects[i].Kind != rbacv1.ServiceAccountKind {
			subjects[i].APIGroup = rbacv1.GroupName
		}
	}
	binding := &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{
			Name:        BindingPrefix + hash,
			Labels:      bindingLabels,
			Annotations: maps.Clone(declared.Annotations),
		},
		RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: declared.ClusterRoleName},
		Subjects: subjects,
	}
	t.SetOwner(&binding.ObjectMeta)
	RecordManagedKeys(&binding.ObjectMeta, declared.Metadata)
	return binding
}

// bindingHash must never change: it is how the bindings that Capsule made are recognised.
func bindingHash(role string, subjects []rbacv1.Subject) string {
	parts := []string{role}
	for _, subject := range subjects {
		parts = append(parts, subject.APIGroup, subject.Kind, subject.Namespace, subject.Name)
	}
	var input []byte
	for _, part := range parts {
		input = append(binary.LittleEndian.AppendUint64(input, uint64(len(part))), part...)
	}
	hash := fnv.New64a()
	hash.Write(input)
	return strconv.FormatUint(hash.Sum64(), 16)
}

func checkAdditionalBinding(c *policy.Compiler, path *field.Path, binding v1beta2.AdditionalRoleBinding) {
	checkRole(c, path.Child("clusterRoleName"), binding.ClusterRoleName)
	for i, subject := range binding.Subjects {
		checkRBACSubject(c, path.Child("subjects").Index(i), subject)
	}
	checkMetadata(c, path, binding.Metadata, verbatim)
}
