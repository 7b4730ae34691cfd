package tenancy

import (
	"maps"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

type label struct{ key, value string }

// ownerIndex finds TenantOwners by their labels, so that a Tenant does not try every one.
type ownerIndex struct {
	byLabel Relation[label, string]
	byKey   Relation[string, string]
}

func (x ownerIndex) add(owner *v1beta2.TenantOwner) {
	for key, value := range owner.Labels {
		x.byLabel.Add(label{key, value}, owner.Name)
		x.byKey.Add(key, owner.Name)
	}
}

func (x ownerIndex) remove(owner *v1beta2.TenantOwner) {
	for key, value := range owner.Labels {
		x.byLabel.Remove(label{key, value}, owner.Name)
		x.byKey.Remove(key, owner.Name)
	}
}

// narrow returns the TenantOwners that meet the selector's rarest term. It fails if every term is negative.
func (x ownerIndex) narrow(selector labels.Selector) (groups []sets.Set[string], narrowed bool) {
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
				meeting = append(meeting, x.byLabel[label{term.Key(), value}])
			}
		case selection.Exists:
			meeting = append(meeting, x.byKey[term.Key()])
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
	names := m.labelled.byLabel[label{v1beta2.TenantObjectLabel, tenant.Name}].Clone()
	for _, selector := range tenant.matchOwners {
		groups, narrowed := m.labelled.narrow(selector)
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
