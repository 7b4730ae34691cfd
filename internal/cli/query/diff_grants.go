package query

import (
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/served"
)

// grantsBeyond returns the parts of this side's grants that nothing of the same subject's covers on the other.
func (s side) grantsBeyond(other side) (changes []Change) {
	resources := served.New(slices.Concat(s.Resources.All(), other.Resources.All()))
	for _, subject := range s.Holders() {
		grants := s.GrantsOf(subject)
		if !slices.ContainsFunc(grants, func(grant access.Grant) bool { return !grant.Inherent() }) {
			continue
		}
		var own, known []access.Entitlement
		for _, grant := range grants {
			// Membership is a fact of its own.
			if grant.Inherent() {
				known = append(known, grant.Entitlements(resources)...)
			} else {
				own = append(own, grant.Entitlements(resources)...)
			}
		}
		for _, grant := range other.GrantsOf(subject) {
			known = append(known, grant.Entitlements(resources)...)
		}
		for _, entitlement := range access.Beyond(own, known) {
			changes = append(changes, Change{Fact{Subject: subject, Kind: grantKind, Access: entitlement.String()}, entitlement.Origin})
		}
	}
	return changes
}

// altered is a cluster-scoped object that the other side lacks, or labels differently.
type altered struct{ here, there *metav1.ObjectMeta }

// objectsBeyond returns the altered objects that a grant shows a subject only on this side.
func (s side) objectsBeyond(other side) (changes []Change) {
	byKind := s.alteredObjects(other)
	for _, found := range s.Resources.All() {
		objects := byKind[served.KindOf(found).GroupKind()]
		if len(objects) == 0 || found.Namespaced {
			continue
		}
		resource := served.NameOf(found)
		for _, subject := range s.Holders() {
			for _, grant := range s.GrantsOf(subject) {
				if !grant.Inherent() && grant.Opens(resource, access.Get, nil) {
					changes = append(changes, other.unseen(grant, resource, objects)...)
				}
			}
		}
	}
	return changes
}

// unseen returns those of the objects that a grant opens, and that this side does not show its subject.
func (s side) unseen(grant access.Grant, resource schema.GroupVersionResource, objects []altered) (changes []Change) {
	var theirs []access.Grant
	for _, object := range objects {
		verb := access.List
		if !grant.Opens(resource, access.Get, object.here) {
			continue
		} else if !grant.Opens(resource, verb, object.here) {
			verb = access.Get
		}
		if theirs == nil {
			theirs = s.GrantsOf(grant.Subject)
		}
		opens := func(their access.Grant) bool { return their.Opens(resource, verb, object.there) }
		if object.there == nil || !slices.ContainsFunc(theirs, opens) {
			fact := Fact{Subject: grant.Subject, Kind: objectKind, Access: fmt.Sprintf("%s %s %q", verb, resource.GroupResource(), object.here.Name)}
			changes = append(changes, Change{fact, grant.Origin()})
		}
	}
	return changes
}

func (s side) alteredObjects(other side) map[schema.GroupKind][]altered {
	theirs := other.clusterScoped()
	byKind := map[schema.GroupKind][]altered{}
	for key, here := range s.clusterScoped() {
		// Declarations of access come and go when it is respelled.
		declares := key.Group == rbacv1.GroupName || key.Group == tenure.GroupVersion.Group ||
			(key.Group == v1beta2.GroupVersion.Group && key.Kind != access.TenantKind)
		if there := theirs[key]; (there == nil && !declares) || (there != nil && !maps.Equal(here.Labels, there.Labels)) {
			byKind[key.GroupKind] = append(byKind[key.GroupKind], altered{here, there})
		}
	}
	return byKind
}

func (s side) clusterScoped() map[snapshot.Key]*metav1.ObjectMeta {
	objects := map[snapshot.Key]*metav1.ObjectMeta{}
	for _, object := range s.StoredObjects() {
		if object.GetNamespace() == "" && !snapshot.IsPlaceholder(object.GetName()) {
			objects[snapshot.KeyOf(object)] = snapshot.MetadataOf(object)
		}
	}
	return objects
}
