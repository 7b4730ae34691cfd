package query

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/temporary"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// This file adds to the answers who holds access by an AccessRequest, and who could ask for it.

const viaRequest = "request"

// Offer is a role that a subject could ask for.
type Offer struct {
	Tenant  string          `json:"tenant"`
	Subject v1beta2.Subject `json:"subject"`
	Role    string          `json:"role"`
	// Everywhere says that the policy covers all of the Tenant's namespaces. Namespaces are those that it covers now.
	Everywhere  bool     `json:"everywhere"`
	Namespaces  []string `json:"namespaces"`
	Policy      string   `json:"policy"`
	MaxDuration string   `json:"maxDuration"`
	// Approvers is empty if approval is waived.
	Approvers []v1beta2.Subject `json:"approvers"`
}

// Terms words the conditions of the offer.
func (o Offer) Terms() string {
	if len(o.Approvers) == 0 {
		return "for up to " + o.MaxDuration + ", without approval"
	}
	var names []string
	for _, approver := range o.Approvers {
		names = append(names, approver.String())
	}
	return "for up to " + o.MaxDuration + ", if approved by " + strings.Join(names, " or ")
}

// Declaration names the policy.
func (o Offer) Declaration() string { return temporary.PolicyKind + "/" + o.Policy }

func timestamp(at metav1.Time) string { return at.UTC().Format(time.RFC3339) }

func offersIn(s *snapshot.Snapshot, tenant *tenancy.Tenant) (offers []Offer) {
	for _, p := range s.AccessPolicies() {
		if !p.SelectsTenant(tenant) {
			continue
		}
		offer := Offer{
			Tenant: tenant.Name, Policy: p.Name, MaxDuration: p.Spec.MaxDuration.Duration.String(), Approvers: []v1beta2.Subject{},
			Everywhere: p.NamespaceSelector().Empty(),
			Namespaces: slices.DeleteFunc(realMembers(s, tenant), func(name string) bool { return !p.Covers(tenant, s.Namespace(name)) }),
		}
		if !p.Spec.WaiveApproval {
			offer.Approvers = slices.Compact(slices.SortedFunc(slices.Values(p.Approvers(tenant.Name)), tenancy.CompareSubjects))
		}
		for _, offer.Subject = range p.Requesters(tenant.Name) {
			for _, offer.Role = range p.Spec.ClusterRoles {
				offers = append(offers, offer)
			}
		}
	}
	return offers
}

func describeRequest(request *tenure.AccessRequest) string {
	return fmt.Sprintf("%s/%s (until %s, through the proxy)", temporary.RequestKind, request.Name, timestamp(*request.Status.ExpiresAt))
}

func (h roleHolders) addRequests() {
	for _, request := range h.HeldRequests() {
		if request.Status.Tenant == h.tenant.Name {
			h.add(tenancy.Account(request.Status.Requested.By), Source{
				Kind: viaRequest, Declaration: describeRequest(request), ExpiresAt: timestamp(*request.Status.ExpiresAt),
				selected: true, namespaces: request.Spec.Namespace,
			}, request.Status.ClusterRoles...)
		}
	}
}

// lends reports whether a role allows the request when an AccessRequest gives it.
func (a *asker) lends(role string) bool {
	return a.placed() && !temporary.Withholds(a.Verb, a.request().Resource) && a.roleAllows(types.NamespacedName{Name: role})
}

func (a *asker) requestPermits(scope []string) (permits []Permit) {
	for _, request := range a.HeldRequests() {
		subject, namespace := tenancy.Account(request.Status.Requested.By), request.Spec.Namespace
		if inScope(scope, namespace) && slices.ContainsFunc(request.Status.ClusterRoles, a.lends) && !a.denies(callerOf(subject), namespace) {
			permits = append(permits, Permit{subject, Full, namespace, viaRequest, describeRequest(request), ""})
		}
	}
	return permits
}

// WhoCouldAsk returns the offers that would allow a request, each with only the namespaces that the question is about.
func WhoCouldAsk(s *snapshot.Snapshot, q Question) (offers []Offer) {
	a, scope := newAsker(s, q), q.scope(s)
	for _, name := range s.TenantNames() {
		if scope != nil && !slices.ContainsFunc(s.Members(s.Tenant(name)), func(member string) bool { return inScope(scope, member) }) {
			continue
		}
		for _, offer := range offersIn(s, s.Tenant(name)) {
			offer.Namespaces = slices.DeleteFunc(slices.Clone(offer.Namespaces), func(name string) bool { return !inScope(scope, name) })
			unknown := a.placed() && !s.KnowsRole(types.NamespacedName{Name: offer.Role})
			if (a.lends(offer.Role) || unknown) && (offer.Everywhere || len(offer.Namespaces) > 0) {
				offers = append(offers, offer)
			}
		}
	}
	return offers
}

// byRequest returns the namespaces in which one of the caller's requests allows it. namespace is one, or "" for any.
func (e *explainer) byRequest(namespace string) (namespaces []string) {
	for _, request := range e.RequestsHeldBy(e.caller) {
		if (namespace == "" || namespace == request.Spec.Namespace) && slices.ContainsFunc(request.Status.ClusterRoles, e.lends) {
			namespaces = append(namespaces, request.Spec.Namespace)
			e.because("%s allows it in %s", describeRequest(request), request.Spec.Namespace)
		}
	}
	return namespaces
}

// couldAsk says how a caller could get what it lacks.
func (e *explainer) couldAsk() {
	for _, offer := range WhoCouldAsk(e.Snapshot, e.Question) {
		if e.caller.Is(offer.Subject) {
			e.because("%s lets %s ask for %s in %s, %s", offer.Declaration(), offer.Subject, offer.Role, policy.Enumerate(offer.Namespaces),
				offer.Terms())
		}
	}
}

// collectOffers counts a role on request in the namespaces that its policy covers now, and in any that it would.
func (s side) collectOffers(tenant *tenancy.Tenant) {
	for _, offer := range offersIn(s.Snapshot, tenant) {
		places := []string{""}
		if !offer.Everywhere {
			places = slices.Clone(offer.Namespaces)
			for _, terms := range access.Spellings(s.AccessPolicy(offer.Policy).NamespaceSelector()) {
				places = append(places, tenant.Name+"/* with "+terms)
			}
		}
		role := roleKey{Name: offer.Role}
		for _, namespace := range places {
			text := fmt.Sprintf("may ask for %s %s", roleName(role), offer.Terms())
			s.facts[Fact{offer.Subject, tenant.Name, namespace, viaRequest, text}] = offer.Declaration()
		}
		s.offered[role] = offer.Declaration()
	}
}

// collectRequests adds those in force, which a change of their policy may end.
func (s side) collectRequests() {
	for _, request := range s.HeldRequests() {
		text := fmt.Sprintf("%s until %s", policy.Enumerate(request.Status.ClusterRoles), timestamp(*request.Status.ExpiresAt))
		s.facts[Fact{tenancy.Account(request.Status.Requested.By), request.Status.Tenant, request.Spec.Namespace, viaRequest, text}] =
			temporary.RequestKind + "/" + request.Name
	}
}

// offeredRulesBeyond returns what the roles that both sides offer allow only on this one.
func (s side) offeredRulesBeyond(other side) (changes []Change) {
	for role, source := range s.offered {
		if other.offered[role] == "" {
			continue
		}
		for _, rule := range uncoveredRules(other.RoleRules(role), s.RoleRules(role)) {
			changes = append(changes, Change{Fact{Kind: ruleKind, Access: rule + ", on request"}, roleName(role) + " by " + source})
		}
	}
	return changes
}
