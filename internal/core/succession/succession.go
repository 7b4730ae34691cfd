// Package succession decides whether a Tenant gets what an earlier Tenant of its name had. It is pure: no client and no I/O.
//
// Namespaces, volumes and TenantOwners name their Tenant by a label, and outlive it. A name can go to another team, so each of them
// also records whose it was.
package succession

import (
	"encoding/json"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// maxOwners keeps the annotation small.
const maxOwners = 100

// Advice tells an administrator how to pass things on.
const Advice = "give the Tenant one of the earlier one's spec.owners, or the annotation " + v1beta2.InheritAnnotation + "=true"

// record is the value of v1beta2.OwnersAnnotation.
type record struct {
	Tenant string    `json:"tenant"`
	UID    types.UID `json:"uid,omitempty"`
	Owners []string  `json:"owners"`
}

// Heir is one incarnation of a Tenant.
type Heir struct {
	own      record
	encoded  string
	approved bool
}

// Of returns the Tenant as an Heir.
func Of(tenant *v1beta2.Tenant) Heir {
	var owners []v1beta2.Subject
	for _, owner := range tenant.Spec.Owners {
		owners = append(owners, owner.Subject)
	}
	heir := Known(tenant.Name, tenant.UID, owners)
	heir.approved = tenant.Annotations[v1beta2.InheritAnnotation] == "true"
	return heir
}

// Known returns a Tenant of which only this much is known.
func Known(name string, uid types.UID, owners []v1beta2.Subject) Heir {
	own := record{Tenant: name, UID: uid, Owners: []string{}}
	for _, owner := range owners {
		// A ServiceAccount is the user of its name.
		kind := rbacv1.UserKind
		if owner.Kind == v1beta2.GroupOwner {
			kind = rbacv1.GroupKind
		}
		own.Owners = append(own.Owners, kind+":"+owner.Name)
	}
	slices.Sort(own.Owners)
	own.Owners = slices.Compact(own.Owners)
	written := own
	written.Owners = own.Owners[:min(len(own.Owners), maxOwners)]
	encoded, _ := json.Marshal(written) // Strings always encode.
	return Heir{own: own, encoded: string(encoded)}
}

// MayHave reports whether an object whose label names the Tenant is its own, or passes to it.
func (h Heir) MayHave(object metav1.Object) bool {
	text, recorded := object.GetAnnotations()[v1beta2.OwnersAnnotation]
	if !recorded || h.approved || text == h.encoded {
		return true
	}
	var earlier record
	if json.Unmarshal([]byte(text), &earlier) != nil {
		return false
	}
	// The record of another name shows that an administrator has handed the object over.
	return earlier.Tenant != h.own.Tenant || earlier.UID != "" && earlier.UID == h.own.UID || h.sharesOwner(earlier)
}

// Succeeds reports whether an object that a Tenant of another name has left behind may pass to this one.
func (h Heir) Succeeds(object metav1.Object) bool {
	var earlier record
	return json.Unmarshal([]byte(object.GetAnnotations()[v1beta2.OwnersAnnotation]), &earlier) == nil && (h.approved || h.sharesOwner(earlier))
}

func (h Heir) sharesOwner(earlier record) bool {
	return slices.ContainsFunc(earlier.Owners, func(owner string) bool { return slices.Contains(h.own.Owners, owner) })
}

// Record notes on an object that it is the Tenant's.
func (h Heir) Record(object *metav1.ObjectMeta) {
	metav1.SetMetaDataAnnotation(object, v1beta2.OwnersAnnotation, h.encoded)
}
