package budget

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// This file tells how a change of a namespace's labels takes it into or out of what is shared by selector.

const poolKind = "ResourcePool"

// SetPool records which namespaces a ResourcePool selects. A pool that is gone selects none.
func (r *Registry) SetPool(name string, selectors []labels.Selector) {
	r.pools[name] = selectors
	if len(selectors) == 0 {
		delete(r.pools, name)
	}
}

// Crossing is a namespace's joining or leaving of a budget or a pool.
type Crossing struct {
	Kind string
	// Keys are those of the labels that bring it about.
	Keys  []string
	Joins bool
	// WithinTenant says that the selector also asks for the namespace's Tenant, and so was written for that.
	WithinTenant bool
}

// Crossings returns those of a namespace whose labels change within its Tenant, sorted.
func (r *Registry) Crossings(before, after labels.Set) (crossings []Crossing) {
	examine := func(kind string, selectors []labels.Selector) {
		matching := func(set labels.Set) []labels.Selector {
			return slices.DeleteFunc(slices.Clone(selectors), func(selector labels.Selector) bool { return !selector.Matches(set) })
		}
		was, is := matching(before), matching(after)
		if (len(was) > 0) == (len(is) > 0) {
			return
		}
		deciding := slices.Concat(was, is)
		crossings = append(crossings, Crossing{
			Kind: kind, Joins: len(is) > 0,
			Keys: slices.DeleteFunc(policy.KeysOf(deciding...), func(key string) bool {
				return before.Has(key) == after.Has(key) && before[key] == after[key]
			}),
			WithinTenant: slices.ContainsFunc(deciding, func(selector labels.Selector) bool {
				_, named := selector.RequiresExactMatch(v1beta2.TenantLabel)
				return named
			}),
		})
	}
	if maps.Equal(before, after) {
		return nil
	}
	for _, at := range []home{{}, {tenant: after[v1beta2.TenantLabel]}} {
		for _, d := range r.homes[at] {
			examine(d.Ref.Kind, d.Scope.Selectors)
		}
	}
	for _, selectors := range r.pools {
		examine(poolKind, selectors)
	}
	slices.SortFunc(crossings, func(a, b Crossing) int { return cmp.Or(slices.Compare(a.Keys, b.Keys), cmp.Compare(a.Kind, b.Kind)) })
	return crossings
}
