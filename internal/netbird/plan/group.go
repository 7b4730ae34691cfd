package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
)

// OwnGroup finds an object's remote group: the one in its status, or one that was created before its id could be saved.
func OwnGroup(status v1alpha1.GroupStatus, remote []management.Group) (management.Group, bool) {
	if ids := named(remote, status.PendingName); status.PendingName != "" && len(ids) == 1 {
		return withID(remote, ids[0])
	}
	return withID(remote, status.GroupID)
}

// CheckNameFree rejects a name that a remote group has, or that another Group is about to take.
func CheckNameFree(group *v1alpha1.Group, remote []management.Group, others []v1alpha1.Group) error {
	name := group.Spec.Name
	if ids := named(remote, name); len(ids) > 0 {
		return conflict("NetBird already has a group named %q (id %s): refer to that one by name, or choose another name", name, ids[0])
	}
	for _, other := range others {
		if other.UID != group.UID && other.Status.PendingName == name {
			return conflict("the Group %s/%s is already creating a group named %q", other.Namespace, other.Name, name)
		}
	}
	return nil
}

// Groups is what references are resolved against.
type Groups struct {
	Remote []management.Group
	// Local are the Group objects of the referring object's namespace.
	Local []v1alpha1.Group
}

// Resolve returns the sorted, distinct ids of a field's references. It fails if any is missing or ambiguous.
func (g Groups) Resolve(field string, references []v1alpha1.GroupReference) ([]string, error) {
	var ids []string
	var errs []error
	for i, reference := range references {
		id, err := g.resolve(reference)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s[%d]: %w", field, i, err))
		}
		ids = append(ids, id)
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return distinct(ids), nil
}

// ResolveJoined is Resolve for the groups that a setup key's peers join.
func (g Groups) ResolveJoined(field string, references []v1alpha1.GroupReference) ([]string, error) {
	ids, err := g.Resolve(field, references)
	if slices.ContainsFunc(named(g.Remote, management.AllGroup), func(all string) bool { return slices.Contains(ids, all) }) {
		return nil, &Problem{Reason: v1alpha1.InvalidReason, Message: field + " must leave out All, which every peer joins anyway"}
	}
	return ids, err
}

func (g Groups) resolve(reference v1alpha1.GroupReference) (string, error) {
	switch {
	case reference.LocalRef != nil:
		return g.resolveLocal(reference.LocalRef.Name)
	case reference.ID != "":
		if _, found := withID(g.Remote, reference.ID); !found {
			return "", missing("NetBird has no group with the id %q", reference.ID)
		}
		return reference.ID, nil
	}
	switch ids := named(g.Remote, reference.Name); len(ids) {
	case 0:
		return "", missing("NetBird has no group named %q", reference.Name)
	case 1:
		return ids[0], nil
	default:
		return "", missing("NetBird has several groups named %q: give one of the ids %q", reference.Name, ids)
	}
}

func (g Groups) resolveLocal(name string) (string, error) {
	i := slices.IndexFunc(g.Local, func(group v1alpha1.Group) bool { return group.Name == name })
	if i < 0 {
		return "", missing("this namespace has no Group %q", name)
	}
	remote, found := withID(g.Remote, g.Local[i].Status.GroupID)
	if !found {
		return "", missing("the Group %q is not in NetBird yet", name)
	}
	return remote.ID, nil
}

// RefersTo reports whether a change of the Group can alter what an object's references resolve to.
func RefersTo(namespace string, references []v1alpha1.GroupReference, group *v1alpha1.Group) bool {
	return slices.ContainsFunc(references, func(reference v1alpha1.GroupReference) bool {
		if reference.LocalRef != nil {
			return namespace == group.Namespace && reference.LocalRef.Name == group.Name
		}
		return reference.Name == group.Spec.Name || reference.ID != "" && reference.ID == group.Status.GroupID
	})
}

func withID(groups []management.Group, id string) (management.Group, bool) {
	if i := slices.IndexFunc(groups, func(group management.Group) bool { return group.ID == id }); i >= 0 {
		return groups[i], true
	}
	return management.Group{}, false
}

func named(groups []management.Group, name string) (ids []string) {
	for _, group := range groups {
		if group.Name == name {
			ids = append(ids, group.ID)
		}
	}
	return distinct(ids)
}

func distinct(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
