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

// membership are the parts of a namespace that tie it to a Tenant: the label, with either an owner
// reference or the UID annotation. An owner may have written that annotation before it was guarded, so it
// means nothing beside a reference or without the label.
type membership struct {
	labelled   bool
	label      string
	references []metav1.OwnerReference
	uid        types.UID
}

// Nothing can end these for good, so they need no retention, and only a reference ties them to a Tenant.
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

// retained reports whether it is the annotation that ties the namespace.
func (k membership) retained() bool { return len(k.references) == 0 && k.label != "" && k.uid != "" }

// absent passes over an annotation that stands alone.
func (k membership) absent() bool { return !k.labelled && len(k.references) == 0 }

func (k membership) consistent() bool {
	return k.absent() || k.retained() || (len(k.references) == 1 && k.references[0].Name == k.label)
}

func (k membership) equal(other membership) bool {
	return k.labelled == other.labelled && k.label == other.label && k.uid == other.uid && equality.Semantic.DeepEqual(k.references, other.references)
}

// areThoseOf accepts both forms, since the replica that wrote them may differ on retention.
func (k membership) areThoseOf(tenant *Tenant) bool { return k.equal(tenant.membership(k.retained())) }

// keep reports whether anything is left of the stored membership' tie.
func (k membership) keep(stored membership) bool {
	tie := stored.reference()
	return k.label == tie.Name || (stored.retained() && k.uid == tie.UID) || slices.ContainsFunc(k.references, func(reference metav1.OwnerReference) bool {
		return reference.Name == tie.Name && reference.UID == tie.UID
	})
}

// putOn replaces the namespace's membership, which must name a Tenant.
func (k membership) putOn(namespace *metav1.ObjectMeta) {
	if k.equal(membershipOf(namespace)) {
		return
	}
	metav1.SetMetaDataLabel(namespace, v1beta2.TenantLabel, k.label)
	k.tie(namespace)
}

// tie is putOn without the label.
func (k membership) tie(object *metav1.ObjectMeta) {
	others := slices.DeleteFunc(slices.Clone(object.OwnerReferences), isTenantReference)
	object.OwnerReferences = slices.Concat(others, k.references)
	if delete(object.Annotations, v1beta2.TenantUIDAnnotation); k.uid != "" {
		metav1.SetMetaDataAnnotation(object, v1beta2.TenantUIDAnnotation, string(k.uid))
	}
}
