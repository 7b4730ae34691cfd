package conversion

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

func rolesKey(position int) string { return v1beta1.RolesAnnotationPrefix + strconv.Itoa(position) }

// owners gives each owner what was preserved for its kind and name, wherever it now stands. Roles that
// nothing names stay nil, for the schema to default, so that Restore can tell them from roles that were asked for.
func (a *annotations) owners(given []v1beta1.OwnerSpec, preserved []v1beta2.OwnerSpec) (owners []v1beta2.OwnerSpec) {
	origins := originsOf(given, preserved)
	for i, shown := range given {
		owner := v1beta2.OwnerSpec{Owner: v1beta2.Owner{Subject: shown.Subject}}
		if origins[i] >= 0 {
			owner = preserved[origins[i]]
		}
		owner.ProxySettings = shown.ProxySettings

		text, named := a.rolesByName(shown.Subject)
		placed, present := a.given[rolesKey(i)]
		switch counts := a.speaksFor(i, origins); {
		case named:
			owner.ClusterRoles = rolesOf(text, owner.ClusterRoles)
		case counts && present:
			owner.ClusterRoles = rolesOf(placed, owner.ClusterRoles)
		case counts:
			owner.ClusterRoles = nil
		}
		owners = append(owners, owner)
	}
	return owners
}

// originsOf returns the former position of each owner, or -1 for a new one.
func originsOf(given []v1beta1.OwnerSpec, preserved []v1beta2.OwnerSpec) []int {
	positions := map[v1beta2.Subject][]int{}
	for i, owner := range preserved {
		positions[owner.Subject] = append(positions[owner.Subject], i)
	}
	origins := make([]int, len(given))
	for i, owner := range given {
		if origins[i] = -1; len(positions[owner.Subject]) > 0 {
			origins[i], positions[owner.Subject] = positions[owner.Subject][0], positions[owner.Subject][1:]
		}
	}
	return origins
}

// speaksFor reports whether the annotation of a position, or its absence, is meant for the owner that now stands
// there. Whoever reorders or removes owners seldom renumbers the annotations, and must not shuffle roles by that.
func (a *annotations) speaksFor(position int, origins []int) bool {
	key := rolesKey(position)
	_, present := a.given[key]
	switch origin := origins[position]; {
	case origin == position:
		return a.edited(key)
	case origin >= 0:
		return a.edited(key) && present
	}
	// A new owner takes it, unless the former holder moved away and left its only mention behind.
	moved := slices.Index(origins, position)
	return a.edited(key) || moved < 0 || a.given[rolesKey(moved)] == a.written[key]
}

func (a *annotations) rolesByName(owner v1beta2.Subject) (text string, found bool) {
	key := v1beta1.RolesAnnotationPrefix + strings.ToLower(string(owner.Kind)+"."+owner.Name)
	if text, found = a.given[strings.ReplaceAll(key, "@", "__AT__")]; !found {
		text, found = a.given[strings.ReplaceAll(key, "@", "__at__")]
	}
	return text, found
}

// rolesOf keeps the held roles if the text spells them, since a role's name may have a comma. No text is no role.
func rolesOf(text string, held []string) []string {
	if held != nil && text == join(held) {
		return held
	}
	return append([]string{}, split(text)...)
}
