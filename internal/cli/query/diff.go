package query

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Fact is one piece of access, in the one spelling that it has however it was declared.
type Fact struct {
	// Subject is empty for what concerns everyone in the Tenant.
	Subject v1beta2.Subject `json:"subject,omitzero"`
	// With neither Tenant nor Namespace, it holds cluster-wide.
	Tenant    string `json:"tenant,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Kind is standing, role, rule, grant, object, namespace, cordon, limit, request or network.
	Kind   string `json:"kind"`
	Access string `json:"access"`
}

// IsOwnership reports whether the fact is that its subject owns its Tenant.
func (f Fact) IsOwnership() bool { return f.Kind == standingKind && f.Access == ownership }

// The kinds of fact.
const (
	standingKind  = "standing"
	roleKind      = "role"
	ruleKind      = "rule"
	grantKind     = "grant"
	objectKind    = "object"
	namespaceKind = "namespace"
	networkKind   = "network"
	cordonKind    = "cordon"
	limitKind     = "limit"
)

// Change is a fact that holds on one side only.
type Change struct {
	Fact
	// Source is a declaration behind the difference.
	Source string `json:"source,omitempty"`
}

// Difference is what a change of manifests does to access.
type Difference struct {
	Added   []Change `json:"added"`
	Removed []Change `json:"removed"`
}

// Diff compares two snapshots, now and at each moment at which a right expires on only one side.
func Diff(before, after *snapshot.Snapshot) Difference {
	all, said := diffNow(before, after), sets.New[Fact]()
	for _, change := range slices.Concat(all.Added, all.Removed) {
		said.Insert(change.Fact)
	}
	unsaid := func(changes []Change, suffix string) (fresh []Change) {
		for _, change := range changes {
			if !said.Has(change.Fact) {
				said.Insert(change.Fact)
				change.Access += suffix
				fresh = append(fresh, change)
			}
		}
		return fresh
	}
	for _, moment := range unequalExpiries(before, after) {
		later := diffNow(together(func() *snapshot.Snapshot { return before.At(moment) }, func() *snapshot.Snapshot { return after.At(moment) }))
		suffix := ", from " + moment.Format(time.RFC3339) + " on"
		all.Added, all.Removed = append(all.Added, unsaid(later.Added, suffix)...), append(all.Removed, unsaid(later.Removed, suffix)...)
	}
	return all
}

func unequalExpiries(before, after *snapshot.Snapshot) (moments []time.Time) {
	for expiry := range sets.New(before.Expiries()...).SymmetricDifference(sets.New(after.Expiries()...)) {
		moments = append(moments, expiry.ExpiresAt.Time)
	}
	slices.SortFunc(moments, time.Time.Compare)
	return slices.CompactFunc(moments, time.Time.Equal)
}

func diffNow(before, after *snapshot.Snapshot) Difference {
	old, updated := together(func() side { return collect(before) }, func() side { return collect(after) })
	lost, gained := old.rolesBeyond(updated), updated.rolesBeyond(old)
	added, removed := together(
		func() []Change { return updated.beyond(old, gained.worthSaying(lost)) },
		func() []Change { return old.beyond(updated, lost.worthSaying(gained)) })
	return Difference{Added: withoutImpliedSight(added), Removed: withoutImpliedSight(removed)}
}

// withoutImpliedSight leaves out the sight of namespaces beside the role that brings it.
func withoutImpliedSight(changes []Change) []Change {
	bound := map[Fact]bool{}
	for _, change := range changes {
		if change.Kind == roleKind {
			bound[Fact{Subject: change.Subject, Tenant: change.Tenant}] = true
		}
	}
	return slices.DeleteFunc(changes, func(change Change) bool {
		each := change.Subject
		if home := tenancy.HomeOf(each); home != "" {
			each.Name = strings.Replace(each.Name, ":"+home+":", ":"+eachNamespace+":", 1)
		}
		return change.Access == sight &&
			(bound[Fact{Subject: change.Subject, Tenant: change.Tenant}] || bound[Fact{Subject: each, Tenant: change.Tenant}])
	})
}

// together runs two functions at once.
func together[T any](first, second func() T) (a, b T) {
	var running sync.WaitGroup
	running.Go(func() { a = first() })
	b = second()
	running.Wait()
	return a, b
}

// beyond returns the access that this side has and the other lacks.
func (s side) beyond(other side, roles []Change) []Change {
	changes := append([]Change{}, slices.Concat(roles, s.grantsBeyond(other), s.objectsBeyond(other), s.offeredRulesBeyond(other))...)
	for fact, source := range s.facts {
		if !other.has(fact) && !s.goesWithoutSaying(fact, other) {
			changes = append(changes, Change{fact, source})
		}
	}
	for fact, source := range other.denied {
		if s.hasPlace(fact) && !s.denies(fact) {
			changes = append(changes, Change{fact, source})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Or(CompareFacts(a.Fact, b.Fact), cmp.Compare(a.Source, b.Source)) })
	return slices.CompactFunc(changes, func(a, b Change) bool { return a.Fact == b.Fact })
}

// CompareFacts orders facts by subject, then by place.
func CompareFacts(a, b Fact) int {
	return cmp.Or(tenancy.CompareSubjects(a.Subject, b.Subject), cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.Namespace, b.Namespace),
		cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Access, b.Access))
}

func (s side) has(fact Fact) bool {
	_, holds := s.facts[fact]
	return holds
}

// denies reports whether a declaration stops a fact, in its namespace or in the whole Tenant.
func (s side) denies(fact Fact) bool {
	_, here := s.denied[fact]
	fact.Namespace = ""
	_, throughout := s.denied[fact]
	return here || throughout
}

// hasPlace is false if this side lacks the fact's Tenant or namespace, whose limits are then beside the point.
func (s side) hasPlace(fact Fact) bool {
	if fact.Namespace != "" {
		tenant := s.TenantOf(fact.Namespace)
		return tenant != nil && tenant.Name == fact.Tenant
	}
	return fact.Tenant == "" || s.Tenant(fact.Tenant) != nil
}

// goesWithoutSaying is true of a new owner's membership, and of a new administrator's ownership.
func (s side) goesWithoutSaying(fact Fact, other side) bool {
	switch fact.Access {
	case sight:
		// A member sees them all.
		fact.Access = membership
		return other.has(fact)
	case membership:
		fact.Access = ownership
	case ownership:
		fact.Tenant, fact.Access = "", administration
	default:
		return false
	}
	return s.has(fact) && !other.has(fact)
}
