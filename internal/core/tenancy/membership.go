package tenancy

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Reference identifies one incarnation of a Tenant. The zero value is no Tenant.
type Reference struct {
	Name string
	UID  types.UID
}

// ReferenceOf returns the Tenant that a namespace says it belongs to. Membership is read through
// this function alone. It needs the name, the labels, the owner references and the UID annotation.
func ReferenceOf(namespace *metav1.ObjectMeta) Reference { return membershipOf(namespace).reference() }

// NamesTenant reports whether a namespace has the label of a Tenant or a reference to one, valid or not.
func NamesTenant(namespace *metav1.ObjectMeta) bool { return !membershipOf(namespace).absent() }

// Resolve returns the live Tenant behind a reference, or nil.
func (m *Model) Resolve(reference Reference) *Tenant {
	if tenant := m.tenants[reference.Name]; tenant != nil && tenant.UID == reference.UID {
		return tenant
	}
	return nil
}

// TenantOf returns the Tenant that a namespace belongs to, or nil.
func (m *Model) TenantOf(namespace string) *Tenant {
	return m.Resolve(ReferenceOf(m.namespaces[namespace]))
}

// Members returns the names of a Tenant's namespaces, terminating ones included, sorted.
func (m *Model) Members(tenant *Tenant) []string {
	return slices.DeleteFunc(sets.List(m.referencing[tenant.Name]), func(name string) bool {
		return ReferenceOf(m.namespaces[name]) != tenant.Reference()
	})
}

// Unknown returns the Tenants that an object's label or references name but that the model does
// not hold in that incarnation. The model may just be behind.
func (m *Model) Unknown(object *metav1.ObjectMeta) []string {
	membership := membershipOf(object)
	var names []string
	if membership.label != "" && m.tenants[membership.label] == nil {
		names = append(names, membership.label)
	}
	// Objects with more references are denied whatever those name.
	if reference := ReferenceOf(object); reference.Name != "" && m.Resolve(reference) == nil {
		names = append(names, reference.Name)
	}
	return slices.Compact(names)
}
