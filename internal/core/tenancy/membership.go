package tenancy

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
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

// membership is what a namespace says of its Tenant: the label, with either an owner reference or the UID annotation.
// An owner may have written that annotation before it was guarded, so it means nothing beside a reference or without the label.
type membership struct {
	labelled   bool
	label      string
	references []metav1.OwnerReference
	uid        types.UID
}

// Kubernetes recreates or protects these namespaces, so they need no retention. Only an owner reference makes one a member.
var builtInNamespaces = sets.New(metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease)

func membershipOf(object *metav1.ObjectMeta) membership {
	var found membership
	if object == nil {
		return found
	}
	found.label, found.labelled = object.Labels[v1beta2.TenantLabel]
	for _, reference := range object.OwnerReferences {
		if isTenantReference(reference) {
			found.references = append(found.references, reference)
		}
	}
	if uid := object.Annotations[v1beta2.TenantUIDAnnotation]; uid != "" && !builtInNamespaces.Has(object.Name) {
		found.uid = types.UID(uid)
	}
	return found
}

func isTenantReference(reference metav1.OwnerReference) bool {
	return reference.Kind == "Tenant" && strings.HasPrefix(reference.APIVersion, v1beta2.GroupVersion.Group+"/")
}

// membershipFor returns the membership that this replica gives a namespace of the Tenant.
func (t *Tenant) membershipFor(namespace string) membership {
	return t.membership(t.Retains && !builtInNamespaces.Has(namespace))
}

func (t *Tenant) membership(retained bool) membership {
	if retained {
		return membership{labelled: true, label: t.Name, uid: t.UID}
	}
	return membership{labelled: true, label: t.Name, references: []metav1.OwnerReference{t.OwnerReference()}}
}

func (k membership) reference() Reference {
	switch {
	case len(k.references) == 1:
		return Reference{Name: k.references[0].Name, UID: k.references[0].UID}
	case k.retained():
		return Reference{Name: k.label, UID: k.uid}
	}
	return Reference{}
}

// retained reports whether the annotation, and not an owner reference, names the Tenant.
func (k membership) retained() bool { return len(k.references) == 0 && k.label != "" && k.uid != "" }

// absent ignores the annotation, which means nothing by itself.
func (k membership) absent() bool { return !k.labelled && len(k.references) == 0 }

func (k membership) consistent() bool {
	return k.absent() || k.retained() || (len(k.references) == 1 && k.references[0].Name == k.label)
}

func (k membership) equal(other membership) bool {
	return k.labelled == other.labelled && k.label == other.label && k.uid == other.uid &&
		equality.Semantic.DeepEqual(k.references, other.references)
}

// matches accepts both forms, since the replica that wrote them may have another setting for retention.
func (k membership) matches(tenant *Tenant) bool { return k.equal(tenant.membership(k.retained())) }

// keepsPartOf reports whether the label, the annotation or a reference still names the stored Tenant.
func (k membership) keepsPartOf(stored membership) bool {
	was := stored.reference()
	return k.label == was.Name || (stored.retained() && k.uid == was.UID) ||
		slices.ContainsFunc(k.references, func(reference metav1.OwnerReference) bool {
			return reference.Name == was.Name && reference.UID == was.UID
		})
}

// applyTo replaces the namespace's membership, which must name a Tenant.
func (k membership) applyTo(namespace *metav1.ObjectMeta) {
	if k.equal(membershipOf(namespace)) {
		return
	}
	metav1.SetMetaDataLabel(namespace, v1beta2.TenantLabel, k.label)
	k.setReference(namespace)
}

// setReference replaces the owner reference and the annotation, and leaves the label alone.
func (k membership) setReference(object *metav1.ObjectMeta) {
	others := slices.DeleteFunc(slices.Clone(object.OwnerReferences), isTenantReference)
	object.OwnerReferences = slices.Concat(others, k.references)
	delete(object.Annotations, v1beta2.TenantUIDAnnotation)
	if k.uid != "" {
		metav1.SetMetaDataAnnotation(object, v1beta2.TenantUIDAnnotation, string(k.uid))
	}
}
