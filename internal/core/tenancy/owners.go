package tenancy

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// Owner is one entry of a Tenant's owner set.
type Owner struct {
	v1beta2.Owner
	// Routes are the ways in which the subject came to be an owner.
	Routes []Route
}

// Route is one way of being an owner.
type Route struct {
	Kind RouteKind
	// TenantOwner names the object behind a route of the kind Joined.
	TenantOwner string
}

// RouteKind says where an owner was declared.
type RouteKind int

// The ways of being an owner.
const (
	Listed RouteKind = iota
	Promoted
	Administering
	Joined
)

// Owners returns a Tenant's owner set, sorted by kind and name.
func (m *Model) Owners(tenant string) []Owner { return m.owners[tenant] }

// OwnersIn returns the Owners of a namespace's Tenant.
func (m *Model) OwnersIn(namespace string) []Owner {
	if tenant := m.TenantOf(namespace); tenant != nil {
		return m.owners[tenant.Name]
	}
	return nil
}

// TenantsOwnedBy returns the names of the Tenants whose owner set has the subject, sorted.
func (m *Model) TenantsOwnedBy(subject v1beta2.Subject) []string { return sets.List(m.owned[subject]) }

// SoleTenantOf returns the Tenant that a ServiceAccount lives in, or else the only one that a caller owns, or "". Nothing that an
// owner can write makes another Tenant's caller count for theirs.
func (m *Model) SoleTenantOf(caller Caller) string {
	if home := m.TenantOf(caller.Home()); home != nil {
		return home.Name
	}
	if owned := m.ownedTenants(caller); len(owned) == 1 {
		return owned[0]
	}
	return ""
}

// TenantOwner returns the TenantOwner of that name, or nil.
func (m *Model) TenantOwner(name string) *v1beta2.TenantOwner { return m.tenantOwners[name] }

// TenantOwners returns every TenantOwner, in no order.
func (m *Model) TenantOwners() []*v1beta2.TenantOwner {
	return slices.Collect(maps.Values(m.tenantOwners))
}

// TenantOwnersOf returns the names of the TenantOwners that declare one of the subjects.
func (m *Model) TenantOwnersOf(subjects []v1beta2.Subject) []string {
	var names []string
	wanted := sets.New(subjects...)
	for name, owner := range m.tenantOwners {
		if wanted.Has(owner.Spec.Subject) || wanted.Has(Canonical(owner.Spec.Subject)) {
			names = append(names, name)
		}
	}
	return names
}

func (m *Model) owns(caller Caller, tenant *Tenant) bool {
	return m.ownsBy(caller, tenant, func(Route) bool { return true })
}

func (m *Model) ownsBy(caller Caller, tenant *Tenant, counts func(Route) bool) bool {
	return caller.Assumed == TenantUser || m.Classify(caller) == Administrator ||
		slices.ContainsFunc(m.owners[tenant.Name], func(owner Owner) bool {
			return caller.Is(owner.Subject) && slices.ContainsFunc(owner.Routes, counts)
		})
}

// ownedTenants returns the names of the Tenants that a tenant user owns, sorted.
func (m *Model) ownedTenants(caller Caller) []string {
	// As in Caller.Is, a username matches under either kind.
	names := sets.New[string]()
	for _, subject := range append(caller.Subjects(),
		v1beta2.Subject{Kind: v1beta2.UserOwner, Name: caller.Name}, v1beta2.Subject{Kind: v1beta2.ServiceAccountOwner, Name: caller.Name}) {
		maps.Copy(names, m.owned[subject])
	}
	return sets.List(names)
}

// AllowsPromotion reports whether both the configuration and the Tenant let ServiceAccounts be promoted.
func (m *Model) AllowsPromotion(tenant *Tenant) bool {
	return m.config.Spec.AllowServiceAccountPromotion && tenant.allowsPromotion()
}

func (m *Model) promotedIn(namespace string) []v1beta2.Subject {
	tenant := m.TenantOf(namespace)
	if tenant == nil || !m.AllowsPromotion(tenant) {
		return nil
	}
	var subjects []v1beta2.Subject
	for name, accountLabels := range m.accounts[namespace] {
		if accountLabels[v1beta2.OwnerPromotionLabel] == "true" {
			subjects = append(subjects, Account(serviceaccount.MakeUsername(namespace, name)))
		}
	}
	return subjects
}

// refreshOwners derives a Tenant's owner set anew, and returns the subjects that joined or left it.
func (m *Model) refreshOwners(name string) []v1beta2.Subject {
	before, after := sets.New[v1beta2.Subject](), sets.New[v1beta2.Subject]()
	for _, owner := range m.owners[name] {
		before.Insert(owner.Subject)
		m.owned.Remove(owner.Subject, name)
	}
	delete(m.owners, name)

	if tenant := m.tenants[name]; tenant != nil {
		m.owners[name] = m.deriveOwners(tenant)
		for _, owner := range m.owners[name] {
			after.Insert(owner.Subject)
			m.owned.Add(owner.Subject, name)
		}
	}
	return before.SymmetricDifference(after).UnsortedList()
}

func (m *Model) deriveOwners(tenant *Tenant) []Owner {
	bySubject := map[v1beta2.Subject]Owner{}
	add := func(subject v1beta2.Subject, roles []string, route Route) {
		earlier, merged := bySubject[subject]
		if merged {
			roles = sets.List(sets.New(roles...).Insert(earlier.ClusterRoles...))
		}
		// Never nil: the schema would fill an absent list with the default roles.
		roles = append([]string{}, roles...)
		bySubject[subject] = Owner{Owner: v1beta2.Owner{Subject: subject, ClusterRoles: roles}, Routes: append(earlier.Routes, route)}
	}

	for _, owner := range tenant.Spec.Owners {
		if !m.Passed(owner.ExpiresAt) {
			add(owner.Subject, owner.ClusterRoles, Route{Kind: Listed})
		}
	}
	if len(m.accounts) > 0 {
		for _, namespace := range m.Members(tenant) {
			for _, account := range m.promotedIn(namespace) {
				add(account, m.config.Spec.RBAC.PromotionClusterRoles, Route{Kind: Promoted})
			}
		}
	}
	for _, administrator := range m.config.Spec.Administrators {
		add(administrator, m.config.Spec.RBAC.AdministrationClusterRoles, Route{Kind: Administering})
	}
	for _, name := range m.joining(tenant) {
		if joined := m.tenantOwners[name].Spec; !m.Passed(joined.ExpiresAt) {
			add(joined.Subject, joined.ClusterRoles, Route{Kind: Joined, TenantOwner: name})
		}
	}
	return slices.SortedFunc(maps.Values(bySubject), func(a, b Owner) int { return CompareSubjects(a.Subject, b.Subject) })
}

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

// UnmatchedOwnerSelectors returns those of a Tenant's matchOwners that select none of the TenantOwners.
func (m *Model) UnmatchedOwnerSelectors(tenant *Tenant) []labels.Selector {
	joined := m.joining(tenant)
	return slices.DeleteFunc(slices.Clone(tenant.matchOwners), func(selector labels.Selector) bool {
		return slices.ContainsFunc(joined, func(name string) bool { return selector.Matches(labels.Set(m.tenantOwners[name].Labels)) })
	})
}
