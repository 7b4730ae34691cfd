package access

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Entitlement is the smallest part of a grant: one pattern of resources and one set of terms. Two
// spellings of the same grant have entitlements that cover each other.
type Entitlement struct {
	// group and version may have wildcards, and resource may be one.
	group, version, resource string
	// list includes get.
	list  bool
	terms conjunction
}

// Versions lists the served versions of each API group.
type Versions map[string][]string

// VersionsOf indexes served resources.
func VersionsOf(served []metav1.APIResource) Versions {
	versions := Versions{}
	for _, resource := range served {
		if !slices.Contains(versions[resource.Group], resource.Version) {
			versions[resource.Group] = append(versions[resource.Group], resource.Version)
		}
	}
	return versions
}

// Entitlements takes a grant apart. A version that is its group's only one is the same as any version.
func (g Grant) Entitlements(served Versions) []Entitlement {
	parts := g.grant.entitlements(served)
	if !g.grant.confined {
		return parts
	}
	var confined []Entitlement
	for _, outer := range g.grant.within {
		for _, bound := range outer.entitlements(served) {
			for _, part := range parts {
				confined = append(confined, part.within(bound)...)
			}
		}
	}
	return Reduce(confined)
}

func (g grant) entitlements(served Versions) []Entitlement {
	var parts []Entitlement
	ways := g.filter.alternatives()
	for _, pattern := range g.groups {
		group, version, versioned := strings.Cut(pattern, "/")
		other := func(candidate string) bool { return !matchWildcard(version, candidate) }
		if !versioned || (len(served[group]) > 0 && !slices.ContainsFunc(served[group], other)) {
			version = "*"
		}
		for _, resource := range g.resources {
			for _, terms := range ways {
				parts = append(parts, Entitlement{group, version, resource, g.list, terms})
			}
		}
	}
	return parts
}

// within returns what both entitlements open.
func (e Entitlement) within(bound Entitlement) []Entitlement {
	overlap := true
	narrower := func(a, b string) string {
		if matchWildcard(a, b) {
			return b
		}
		// Of two wildcards that may overlap, one is kept, which overstates.
		overlap = overlap && (matchWildcard(b, a) || (strings.Contains(a, "*") && strings.Contains(b, "*")))
		return a
	}
	common := Entitlement{narrower(e.group, bound.group), narrower(e.version, bound.version), narrower(e.resource, bound.resource), e.list && bound.list, nil}
	if !overlap {
		return nil
	}
	var parts []Entitlement
	for _, common.terms = range product([]conjunction{e.terms}, []conjunction{bound.terms}) {
		parts = append(parts, common)
	}
	return parts
}

// Covers reports whether e plainly opens all that other does.
func (e Entitlement) Covers(other Entitlement) bool {
	return (e.resource == "*" || e.resource == other.resource) && (e.list || !other.list) &&
		matchWildcard(e.group, other.group) && matchWildcard(e.version, other.version) && other.terms.implies(e.terms)
}

// Reduce drops each entitlement that another covers.
func Reduce(entitlements []Entitlement) []Entitlement {
	var kept []Entitlement
	for _, e := range entitlements {
		if !slices.ContainsFunc(kept, func(other Entitlement) bool { return other.Covers(e) }) {
			kept = append(slices.DeleteFunc(kept, e.Covers), e)
		}
	}
	return kept
}

// String is a phrase such as "list storageclasses.storage.k8s.io with tier=fast".
func (e Entitlement) String() string {
	verb, what := Get, strings.TrimSuffix(e.resource+"."+e.group, ".")
	if e.list {
		verb = List
	}
	switch {
	case e.resource == "*" && e.group == "*":
		what = "any cluster-scoped object"
	case e.resource == "*":
		what = "any cluster-scoped object of " + cmp.Or(e.group, "the core group")
	}
	if e.version != "*" {
		what += " at " + e.version
	}
	if len(e.terms) == 0 {
		return verb + " " + what
	}
	return verb + " " + what + " with " + e.terms.String()
}
