package access

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/internal/core/served"
)

// Entitlement is the smallest part of a grant: one resource pattern and one set of terms. Two ways of writing the same grant have
// entitlements that cover each other.
type Entitlement struct {
	// Origin says where its grant was declared.
	Origin string

	group, version patterns
	// resource may be "*".
	resource string
	// list includes get.
	list  bool
	terms conjunction
}

// versionsOf returns the served versions of a resource. For "*" or an unknown one, they are those of its group's cluster-scoped resources.
func versionsOf(resources served.Resources, name schema.GroupResource) []string {
	versions := resources.Versions(name)
	if len(versions) == 0 {
		for _, resource := range resources.All() {
			if resource.Group == name.Group && !resource.Namespaced {
				versions = append(versions, resource.Version)
			}
		}
	}
	return versions
}

// Entitlements splits a grant, and leaves out the parts that allow nothing. A pattern that matches every served version counts as
// "*".
func (g Grant) Entitlements(resources served.Resources) []Entitlement {
	parts := g.grant.entitlements()
	if g.grant.within != nil {
		var confined []Entitlement
		for _, outer := range g.grant.within {
			for _, bound := range outer.entitlements() {
				for _, part := range parts {
					confined = append(confined, part.intersect(bound)...)
				}
			}
		}
		parts = confined
	}
	var effective []Entitlement
	for _, part := range parts {
		name := schema.GroupResource{Group: part.group.String(), Resource: part.resource}
		if resource, _ := resources.Find(served.ByResource(name)); resource.Namespaced {
			continue
		}
		versions := versionsOf(resources, name)
		if len(versions) > 0 && !slices.ContainsFunc(versions, func(version string) bool { return !part.version.match(version) }) {
			part.version = patterns{"*"}
		}
		effective = append(effective, part)
	}
	return reduce(effective)
}

func (g grant) entitlements() []Entitlement {
	var parts []Entitlement
	conjunctions := g.filter.alternatives()
	for _, pattern := range g.groups {
		group, version, versioned := strings.Cut(pattern, "/")
		if !versioned {
			version = "*"
		}
		for _, resource := range g.resources {
			// These patterns cannot match any version or resource.
			if strings.Contains(version, "/") || (resource != "*" && strings.ContainsAny(resource, "./*")) {
				continue
			}
			for _, terms := range conjunctions {
				parts = append(parts, Entitlement{g.origin, patterns{group}, patterns{version}, resource, g.list, terms})
			}
		}
	}
	return parts
}

// intersect returns what both entitlements allow.
func (e Entitlement) intersect(bound Entitlement) (parts []Entitlement) {
	if e.resource == "*" {
		e.resource = bound.resource
	}
	e.group, e.version, e.list = e.group.and(bound.group), e.version.and(bound.version), e.list && bound.list
	if e.group == nil || e.version == nil || (bound.resource != "*" && bound.resource != e.resource) {
		return nil
	}
	for _, e.terms = range product([]conjunction{e.terms}, []conjunction{bound.terms}) {
		parts = append(parts, e)
	}
	return parts
}

// covers reports whether e provably allows everything that other does.
func (e Entitlement) covers(other Entitlement) bool {
	return (e.resource == "*" || e.resource == other.resource) && (e.list || !other.list) &&
		other.terms.implies(e.terms) && e.group.cover(other.group) && e.version.cover(other.version)
}

// Beyond returns the entitlements that others do not cover, without redundant ones.
func Beyond(entitlements, others []Entitlement) []Entitlement {
	known := indexEntitlements(others)
	return reduce(slices.DeleteFunc(slices.Clone(entitlements), func(e Entitlement) bool {
		return slices.ContainsFunc(known.candidates(e), func(i int) bool { return others[i].covers(e) })
	}))
}

// reduce drops each entitlement that another covers. Of equal ones the first stays.
func reduce(entitlements []Entitlement) []Entitlement {
	if len(entitlements) < 2 {
		return entitlements
	}
	var kept []Entitlement
	known := indexEntitlements(entitlements)
	for i, e := range entitlements {
		if !slices.ContainsFunc(known.candidates(e), func(j int) bool {
			return j != i && entitlements[j].covers(e) && (j < i || !e.covers(entitlements[j]))
		}) {
			kept = append(kept, e)
		}
	}
	return kept
}

// entitlementIndex avoids comparing every pair when a subject has grants in thousands of Tenants. Each position is indexed by its
// rarest exact term, or by "" if it has none.
type entitlementIndex map[string][]int

func indexEntitlements(entitlements []Entitlement) entitlementIndex {
	index := entitlementIndex{}
	for i, e := range entitlements {
		key := ""
		for _, t := range e.terms {
			if t.exact && (key == "" || len(index[t.text]) < len(index[key])) {
				key = t.text
			}
		}
		index[key] = append(index[key], i)
	}
	return index
}

// candidates returns the positions of all that could cover an entitlement.
func (index entitlementIndex) candidates(e Entitlement) []int {
	positions := slices.Clip(index[""])
	for _, t := range e.terms {
		positions = append(positions, index[t.text]...)
	}
	return positions
}

// String is a phrase such as "list storageclasses.storage.k8s.io with tier=fast".
func (e Entitlement) String() string {
	group := e.group.String()
	verb, what := Get, strings.TrimSuffix(e.resource+"."+group, ".")
	if e.list {
		verb = List
	}
	switch {
	case e.resource == "*" && group == "*":
		what = "any cluster-scoped object"
	case e.resource == "*":
		what = "any cluster-scoped object of " + cmp.Or(group, "the core group")
	}
	if version := e.version.String(); version != "*" {
		what += " at " + version
	}
	if len(e.terms) == 0 {
		return verb + " " + what
	}
	return verb + " " + what + " with " + e.terms.String()
}
