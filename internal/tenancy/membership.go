package tenancy

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Reference identifies one incarnation of a Tenant. The zero value is no Tenant.
type Reference struct {
	Name string
	UID  types.UID
}

// ReferenceOf returns the Tenant that a namespace says it belongs to. Membership is read through
// this function alone.
func ReferenceOf(namespace *metav1.ObjectMeta) Reference {
	references := marksOf(namespace).references
	if len(references) != 1 {
		return Reference{}
	}
	return Reference{Name: references[0].Name, UID: references[0].UID}
}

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
	marks := marksOf(object)
	var names []string
	if marks.label != "" && m.tenants[marks.label] == nil {
		names = append(names, marks.label)
	}
	// Objects with more references are refused whatever those name.
	if reference := ReferenceOf(object); reference.Name != "" && m.Resolve(reference) == nil {
		names = append(names, reference.Name)
	}
	return slices.Compact(names)
}

// marks are the parts of a namespace that tie it to a Tenant.
type marks struct {
	labelled   bool
	label      string
	references []metav1.OwnerReference
}

func marksOf(object *metav1.ObjectMeta) marks {
	var found marks
	if object == nil {
		return found
	}
	found.label, found.labelled = object.Labels[v1beta2.TenantLabel]
	for _, reference := range object.OwnerReferences {
		if isTenantReference(reference) {
			found.references = append(found.references, reference)
		}
	}
	return found
}

func isTenantReference(reference metav1.OwnerReference) bool {
	return reference.Kind == "Tenant" && strings.HasPrefix(reference.APIVersion, v1beta2.GroupVersion.Group+"/")
}

func (t *Tenant) marks() marks {
	return marks{labelled: true, label: t.Name, references: []metav1.OwnerReference{t.OwnerReference()}}
}

func (k marks) absent() bool { return !k.labelled && len(k.references) == 0 }

func (k marks) consistent() bool {
	return k.absent() || (len(k.references) == 1 && k.references[0].Name == k.label)
}

func (k marks) equal(other marks) bool {
	return k.labelled == other.labelled && k.label == other.label && equality.Semantic.DeepEqual(k.references, other.references)
}

// pointAt reports whether the label or any reference still names the Tenant.
func (k marks) pointAt(tenant *Tenant) bool {
	return k.label == tenant.Name || slices.ContainsFunc(k.references, func(reference metav1.OwnerReference) bool {
		return reference.Name == tenant.Name && reference.UID == tenant.UID
	})
}

// putOn replaces the namespace's marks, which must name a Tenant.
func (k marks) putOn(namespace *metav1.ObjectMeta) {
	if k.equal(marksOf(namespace)) {
		return
	}
	metav1.SetMetaDataLabel(namespace, v1beta2.TenantLabel, k.label)
	others := slices.DeleteFunc(slices.Clone(namespace.OwnerReferences), isTenantReference)
	namespace.OwnerReferences = slices.Concat(others, k.references)
}
