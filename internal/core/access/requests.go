package access

import (
	"cmp"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/temporary"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// temporaryAccess holds the AccessPolicies and AccessRequests. Whether a request is in force is never stored.
type temporaryAccess struct {
	policies map[string]*temporary.Policy
	requests map[string]*tenure.AccessRequest
	observer func(request string)

	byRequester tenancy.Relation[string, string]
	// These three have only the requests whose record has no end.
	byGroup          map[string]*tenure.AccessRequest
	byTenant, openOf tenancy.Relation[string, string]
}

func newTemporaryAccess() temporaryAccess {
	return temporaryAccess{
		policies: map[string]*temporary.Policy{}, requests: map[string]*tenure.AccessRequest{}, observer: func(string) {},
		byGroup: map[string]*tenure.AccessRequest{}, byRequester: tenancy.Relation[string, string]{},
		byTenant: tenancy.Relation[string, string]{}, openOf: tenancy.Relation[string, string]{},
	}
}

// ObserveRequests names a function that is told of each AccessRequest whose standing may have changed.
func (m *Model) ObserveRequests(observer func(request string)) { m.temporary.observer = observer }

// SetAccessPolicy adds or replaces an AccessPolicy.
func (m *Model) SetAccessPolicy(object *tenure.AccessPolicy) {
	if object.DeletionTimestamp != nil {
		m.RemoveAccessPolicy(object)
	} else if known := m.AccessPolicy(object.Name); known == nil || known.UID != object.UID ||
		!equality.Semantic.DeepEqual(known.Spec, object.Spec) {
		m.temporary.policies[object.Name] = temporary.Compile(object)
		m.policyChanged(object.Name, slices.Concat(object.Spec.Requesters, object.Spec.Approvers))
	}
}

// RemoveAccessPolicy forgets an AccessPolicy.
func (m *Model) RemoveAccessPolicy(object *tenure.AccessPolicy) {
	delete(m.temporary.policies, object.Name)
	m.policyChanged(object.Name, nil)
}

func (m *Model) policyChanged(name string, subjects []v1beta2.Subject) {
	m.SetReferences(tenancy.Referrer{Kind: temporary.PolicyKind, Name: name}, subjects)
	m.revisions.touchEveryone()
	for _, request := range m.temporary.requests {
		if request.Spec.Policy == name {
			m.temporary.observer(request.Name)
		}
	}
}

// SetAccessRequest adds or replaces an AccessRequest.
func (m *Model) SetAccessRequest(object *tenure.AccessRequest) {
	m.RemoveAccessRequest(object)
	t, status := &m.temporary, &object.Status
	t.requests[object.Name] = object
	t.byRequester.Add(status.Requested.By, object.Name)
	var times []*metav1.Time
	if status.Ended == nil {
		t.byGroup[temporary.GroupOf(object)] = object
		t.byTenant.Add(status.Tenant, object.Name)
		t.openOf.Add(status.Requested.By, object.Name)
		times = append(times, status.LapsesAt, status.ExpiresAt)
	}
	if status.Ended == nil && status.Approved != nil {
		times = append(times, &status.Approved.At)
	}
	m.SetTimer(tenancy.Referrer{Kind: temporary.RequestKind, Name: object.Name}, func() { m.touchRequest(object) }, nil, times...)
	m.touchRequest(object)
}

// RemoveAccessRequest forgets an AccessRequest.
func (m *Model) RemoveAccessRequest(object *tenure.AccessRequest) {
	t := &m.temporary
	if known := t.requests[object.Name]; known != nil {
		delete(t.requests, known.Name)
		delete(t.byGroup, temporary.GroupOf(known))
		t.byRequester.Remove(known.Status.Requested.By, known.Name)
		t.byTenant.Remove(known.Status.Tenant, known.Name)
		t.openOf.Remove(known.Status.Requested.By, known.Name)
		m.SetTimer(tenancy.Referrer{Kind: temporary.RequestKind, Name: known.Name}, nil, nil)
		m.touchRequest(known)
	}
}

func (m *Model) touchRequest(request *tenure.AccessRequest) {
	m.touch(tenancy.Account(request.Status.Requested.By), everyView)
	for _, approver := range m.AccessPolicy(request.Spec.Policy).Approvers(request.Status.Tenant) {
		m.touch(approver, everyView)
	}
	m.temporary.observer(request.Name)
}

// followRequests is for the labels by which policies select, and for namespaces that move.
func (m *Model) followRequests(change tenancy.Change) {
	for _, tenant := range change.Tenants {
		for name := range m.temporary.byTenant[tenant] {
			m.touchRequest(m.temporary.requests[name])
		}
	}
}

// AccessPolicy returns the one of that name, or nil.
func (m *Model) AccessPolicy(name string) *temporary.Policy { return m.temporary.policies[name] }

// AccessPolicies returns them all, sorted.
func (m *Model) AccessPolicies() []*temporary.Policy {
	return slices.SortedFunc(maps.Values(m.temporary.policies), func(a, b *temporary.Policy) int { return cmp.Compare(a.Name, b.Name) })
}

// AccessRequest returns the one of that name, or nil.
func (m *Model) AccessRequest(name string) *tenure.AccessRequest { return m.temporary.requests[name] }

// Circumstances returns what the model knows that bears on a request.
func (m *Model) Circumstances(request *tenure.AccessRequest) temporary.Circumstances {
	namespace := request.Spec.Namespace
	return temporary.Circumstances{
		Now: m.Now(), Policy: m.AccessPolicy(request.Spec.Policy), Tenant: m.TenantOf(namespace), Namespace: m.Namespace(namespace),
	}
}

// RequestsBy counts those that are stored for a username.
func (m *Model) RequestsBy(username string) int { return len(m.temporary.byRequester[username]) }

// RulesOf returns those of some ClusterRoles.
func (m *Model) RulesOf(roles []string) (rules []rbacv1.PolicyRule) {
	for _, role := range roles {
		rules = append(rules, m.RoleRules(types.NamespacedName{Name: role})...)
	}
	return rules
}

// HeldRequests returns those that are in force, sorted.
func (m *Model) HeldRequests() (held []*tenure.AccessRequest) {
	for _, name := range slices.Sorted(maps.Keys(m.temporary.requests)) {
		if request := m.temporary.requests[name]; m.Circumstances(request).InForce(request) {
			held = append(held, request)
		}
	}
	return held
}

// RequestsHeldBy returns those that are in force for a caller, whom their policies must still name, sorted.
func (m *Model) RequestsHeldBy(caller tenancy.Caller) (held []*tenure.AccessRequest) {
	for name := range m.temporary.openOf[caller.Name] {
		request := m.temporary.requests[name]
		if in := m.Circumstances(request); in.InForce(request) && slices.ContainsFunc(in.Policy.Requesters(in.Tenant.Name), caller.Is) {
			held = append(held, request)
		}
	}
	slices.SortFunc(held, func(a, b *tenure.AccessRequest) int { return cmp.Compare(a.Name, b.Name) })
	return held
}

// heldBy returns the request behind a reserved group while that is in force, and else nil.
func (m *Model) heldBy(group string) *tenure.AccessRequest {
	if request := m.temporary.byGroup[group]; request != nil && m.Circumstances(request).InForce(request) {
		return request
	}
	return nil
}

// lentNamespaces returns those in which the caller's reserved groups hold roles.
func (m *Model) lentNamespaces(caller tenancy.Caller) (namespaces []string) {
	for _, group := range caller.Groups {
		if request := m.heldBy(group); request != nil {
			namespaces = append(namespaces, request.Spec.Namespace)
		}
	}
	return namespaces
}

// IsPartyTo reports whether the caller made a request, or may decide on it.
func (m *Model) IsPartyTo(caller tenancy.Caller, request *tenure.AccessRequest) bool {
	return request.Status.Requested.By == caller.Name ||
		slices.ContainsFunc(m.AccessPolicy(request.Spec.Policy).Approvers(request.Status.Tenant), caller.Is)
}

// concerning returns the names of the requests or of the policies that concern a caller.
func (m *Model) concerning(caller tenancy.Caller, resource schema.GroupResource) (names []string) {
	if resource == temporary.Requests {
		for name, request := range m.temporary.requests {
			if m.IsPartyTo(caller, request) {
				names = append(names, name)
			}
		}
		return names
	}
	tenants := m.TenantNames()
	for name, policy := range m.temporary.policies {
		if slices.ContainsFunc(tenants, func(tenant string) bool {
			return policy.SelectsTenant(m.Tenant(tenant)) &&
				slices.ContainsFunc(slices.Concat(policy.Requesters(tenant), policy.Approvers(tenant)), caller.Is)
		}) {
			names = append(names, name)
		}
	}
	return names
}
