package tenancy

import (
	"maps"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// label is a key of the index that finds TenantOwners, so that a Tenant does not try every one.
type label struct{ key, value string }

// anyValue stands for every value of a label's key.
const anyValue = "*"

// indexLabels adds a TenantOwner to the index, or removes it.
func indexLabels(owner *v1beta2.TenantOwner, update func(label, string)) {
	for key, value := range owner.Labels {
		update(label{key, value}, owner.Name)
		update(label{key, anyValue}, owner.Name)
	}
}

// narrow returns the TenantOwners that meet the selector's rarest term. It fails if every term is negative.
func (m *Model) narrow(selector labels.Selector) (groups []sets.Set[string], narrowed bool) {
	terms, selectable := selector.Requirements()
	if !selectable {
		return nil, true
	}
	fewest := 0
	for _, term := range terms {
		var meeting []sets.Set[string]
		switch term.Operator() {
		case selection.Equals, selection.In:
			for _, value := range term.ValuesUnsorted() {
				meeting = append(meeting, m.labelled[label{term.Key(), value}])
			}
		case selection.Exists:
			meeting = append(meeting, m.labelled[label{term.Key(), anyValue}])
		default:
			continue
		}
		count := 0
		for _, group := range meeting {
			count += len(group)
		}
		if !narrowed || count < fewest {
			groups, fewest, narrowed = meeting, count, true
		}
	}
	return groups, narrowed
}

// joining returns the names of the TenantOwners that join a Tenant, sorted.
func (m *Model) joining(tenant *Tenant) []string {
	names := m.labelled[label{v1beta2.TenantObjectLabel, tenant.Name}].Clone()
	for _, selector := range tenant.matchOwners {
		groups, narrowed := m.narrow(selector)
		if !narrowed {
			groups = append(groups, sets.KeySet(m.tenantOwners))
		}
		for _, group := range groups {
			maps.Copy(names, group)
		}
	}
	maps.DeleteFunc(names, func(name string, _ sets.Empty) bool { return !tenant.admits(m.tenantOwners[name]) })
	return sets.List(names)
}
