package inquiry

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/access"
	"github.com/tenure-project/tenure/internal/world"
)

// grantsBeyond returns the parts of this side's grants that nothing of the same subject's covers on the other.
func (s side) grantsBeyond(other side) (changes []Change) {
	versions := access.VersionsOf(slices.Concat(s.Resources, other.Resources))
	for _, subject := range s.Holders() {
		own := slices.DeleteFunc(s.GrantsOf(subject), access.Grant.Inherent)
		// A User with a ServiceAccount's name is nobody to the proxy.
		if len(own) == 0 || !slices.Contains(callerOf(subject).Subjects(), subject) {
			continue
		}
		var theirs []access.Entitlement
		spelled := sets.New[string]()
		for _, grant := range other.GrantsOf(subject) {
			for _, entitlement := range grant.Entitlements(versions) {
				theirs = append(theirs, entitlement)
				spelled.Insert(entitlement.String())
			}
		}
		var gained []access.Entitlement
		origins := map[string]string{}
		for _, grant := range slices.Backward(own) {
			for _, entitlement := range grant.Entitlements(versions) {
				covers := func(wider access.Entitlement) bool { return wider.Covers(entitlement) }
				if !spelled.Has(entitlement.String()) && !slices.ContainsFunc(theirs, covers) {
					gained, origins[entitlement.String()] = append(gained, entitlement), grant.Origin()
				}
			}
		}
		for _, entitlement := range access.Reduce(gained) {
			changes = append(changes, Change{Fact{Subject: subject, Kind: "grant", Access: entitlement.String()}, origins[entitlement.String()]})
		}
	}
	return changes
}

// objectsBeyond returns the cluster-scoped objects that a subject sees only on this side because their labels differ.
func (s side) objectsBeyond(other side) (changes []Change) {
	theirs := map[world.Key]map[string]string{}
	for _, object := range other.Objects {
		theirs[world.KeyOf(object)] = object.GetLabels()
	}
	for _, object := range s.Objects {
		key := world.KeyOf(object)
		theirLabels, shared := theirs[key]
		if !shared || maps.Equal(theirLabels, object.GetLabels()) {
			continue
		}
		i := slices.IndexFunc(s.Resources, func(r metav1.APIResource) bool { return r.Group == key.Group && r.Kind == key.Kind })
		if i < 0 || s.Resources[i].Namespaced {
			continue
		}
		resource := Question{Resource: s.Resources[i]}.resource()
		here, there := &metav1.ObjectMeta{Name: key.Name, Labels: object.GetLabels()}, &metav1.ObjectMeta{Name: key.Name, Labels: theirLabels}
		if resource.GroupResource() == access.Namespaces {
			here, there = s.Namespace(key.Name), other.Namespace(key.Name)
		}
		for _, subject := range s.Holders() {
			if grant, shows := s.showing(subject, resource, here); shows && !grant.Inherent() {
				if _, showed := other.showing(subject, resource, there); !showed {
					fact := Fact{Subject: subject, Kind: "object", Access: fmt.Sprintf("get %s %q, by its labels", resource.GroupResource(), key.Name)}
					changes = append(changes, Change{fact, grant.Origin()})
				}
			}
		}
	}
	return changes
}

func (s side) showing(subject v1beta2.Subject, resource schema.GroupVersionResource, object *metav1.ObjectMeta) (access.Grant, bool) {
	for _, grant := range s.GrantsOf(subject) {
		if grant.Opens(resource, access.Get, object) {
			return grant, true
		}
	}
	return access.Grant{}, false
}
