package conversion

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

func rolesKey(position int) string { return v1beta1.RolesAnnotationPrefix + strconv.Itoa(position) }

// owners gives each owner what was preserved for its kind and name, at whatever position it now is. Roles
// that are not given stay nil, for the schema to default, so that Restore can tell them from explicit roles.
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
		applies := a.appliesAt(i, origins)
		switch {
		case named:
			owner.ClusterRoles = rolesOf(text, owner.ClusterRoles)
		case applies && present:
			owner.ClusterRoles = rolesOf(placed, owner.ClusterRoles)
		case applies:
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
		origins[i] = -1
		if len(positions[owner.Subject]) > 0 {
			origins[i], positions[owner.Subject] = positions[owner.Subject][0], positions[owner.Subject][1:]
		}
	}
	return origins
}

// appliesAt reports whether the annotation of a position, or its absence, is meant for the owner that is now there.
// People who reorder or remove owners seldom renumber the annotations, and that must not move roles between owners.
func (a *annotations) appliesAt(position int, origins []int) bool {
	key := rolesKey(position)
	_, present := a.given[key]
	switch origin := origins[position]; {
	case origin == position:
		return a.edited(key)
	case origin >= 0:
		return a.edited(key) && present
	}
	// It applies to a new owner, unless the previous one moved and its roles were not copied to its new position.
	moved := slices.Index(origins, position)
	return a.edited(key) || moved < 0 || a.given[rolesKey(moved)] == a.written[key]
}

func (a *annotations) rolesByName(owner v1beta2.Subject) (text string, found bool) {
	key := v1beta1.RolesAnnotationPrefix + strings.ToLower(string(owner.Kind)+"."+owner.Name)
	text, found = a.given[strings.ReplaceAll(key, "@", "__AT__")]
	if !found {
		text, found = a.given[strings.ReplaceAll(key, "@", "__at__")]
	}
	return text, found
}

// rolesOf keeps the current roles if the text matches them, since a role's name may have a comma. Empty text means no roles.
func rolesOf(text string, current []string) []string {
	if current != nil && text == join(current) {
		return current
	}
	return append([]string{}, split(text)...)
}
