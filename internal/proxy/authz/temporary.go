package authz

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/temporary"
	"github.com/tenure-project/tenure/internal/proxy/authn"
	"github.com/tenure-project/tenure/internal/proxy/reply"
)

// This file is about the rights that end by themselves, and the groups by which the proxy lends them.

// Loan is who a caller is for one action.
type Loan struct {
	*authn.Identity

	// Requests name the AccessRequests whose groups it has. Withheld names those that would count, were the action another.
	Requests, Withheld []string
	// AsParty says that it has the group which may write AccessRequests.
	AsParty bool
}

func forbidden(format string, args ...any) error {
	return reply.Refusal(http.StatusForbidden, metav1.StatusReasonForbidden, format, args...)
}

func requestOf(action authorizationv1.ResourceAttributes) access.Request {
	resource := strings.TrimSuffix(action.Resource+"/"+action.Subresource, "/")
	return access.Request{Verb: action.Verb, Resource: schema.GroupResource{Group: action.Group, Resource: resource}, Name: action.Name}
}

// Lend returns the caller with the reserved groups that it has for an action, or a refusal.
func (d *Decider) Lend(ctx context.Context, who *authn.Identity, action authorizationv1.ResourceAttributes) (Loan, error) {
	loan, wanted := Loan{Identity: who}, requestOf(action)
	if slices.ContainsFunc(who.Groups, temporary.IsReserved) || slices.ContainsFunc(who.Sender.Groups, temporary.IsReserved) {
		return loan, forbidden("the groups system:tenure:access* are reserved to the proxy; no credential or impersonation may carry one")
	}
	if wanted.Resource == temporary.Requests && slices.Contains([]string{"create", "update", "patch"}, action.Verb) {
		return d.lendToParty(ctx, who, action.Name)
	}
	if d.Ignores(who.Principal) {
		return loan, nil
	}
	var groups []string
	for _, request := range d.Held(who) {
		switch namespace := request.Spec.Namespace; {
		case namespace != action.Namespace && !d.spansNamespaces(action):
		case temporary.Withholds(action.Verb, wanted.Resource):
			loan.Withheld = append(loan.Withheld, request.Name)
		default:
			loan.Requests, groups = append(loan.Requests, request.Name), append(groups, temporary.GroupOf(request))
		}
	}
	if len(groups) > 0 {
		lent, possible := who.InGroups(groups...)
		if !possible {
			return loan, errUnfit
		}
		loan.Identity = lent
	}
	if d.Expired(loan.Principal, action) {
		return loan, forbidden("the role by which %q could do this in %q has expired", who.Name, action.Namespace)
	}
	return loan, nil
}

var errUnfit = forbidden("the user's name or groups have control characters or surrounding spaces, so the proxy cannot act for it")

// Held returns the requests in force for a caller. An impersonated one has none, and a stale view may have missed a revocation.
func (d *Decider) Held(who *authn.Identity) []*tenure.AccessRequest {
	held := model.Ask(d.Model, func(m *model.Model) []*tenure.AccessRequest { return m.RequestsHeldBy(who.Caller()) })
	if len(held) == 0 || who.Impersonated() || !d.Model.Synced() {
		return nil
	}
	return held
}

func (d *Decider) spansNamespaces(action authorizationv1.ResourceAttributes) bool {
	if action.Namespace != "" || action.Subresource != "" || !access.IsReadVerb(action.Verb) {
		return false
	}
	name := requestOf(action).Resource
	resource, _ := d.Discovery.Snapshot().Find(served.ByResource(name))
	return resource.Namespaced || name == access.Namespaces
}

// partyPatience is how long a write of an AccessRequest waits for this replica to see that.
const partyPatience = 2 * time.Second

// lendToParty lends nothing for another's request, since the error of a patch can tell what is in an object.
func (d *Decider) lendToParty(ctx context.Context, who *authn.Identity, name string) (Loan, error) {
	loan := Loan{Identity: who}
	if who.Impersonated() {
		return loan, forbidden("an AccessRequest records who acted, so it cannot be written while impersonating")
	}
	if name != "" {
		ctx, cancel := context.WithTimeout(ctx, partyPatience)
		defer cancel()
		stored, err := d.Metadata.Resource(temporary.Requests.WithVersion(tenure.GroupVersion.Version)).Get(ctx, name, metav1.GetOptions{})
		party := apierrors.IsNotFound(err)
		if err == nil {
			err = d.Model.Await(ctx, func(m *model.Model) bool {
				request := m.AccessRequest(name)
				party = request != nil && m.IsPartyTo(who.Caller(), request)
				return request != nil && request.UID == stored.UID
			})
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return loan, ErrStale
		} else if !party {
			return loan, nil
		}
	}
	lent, possible := who.InGroups(temporary.Parties)
	if !possible {
		return loan, errUnfit
	}
	return Loan{Identity: lent, AsParty: true}, nil
}

// Expired reports whether the API server would allow an action only by a RoleBinding whose time is up.
func (d *Decider) Expired(who *authn.Principal, action authorizationv1.ResourceAttributes) bool {
	return action.Namespace != "" &&
		model.Ask(d.Model, func(m *model.Model) bool { return m.Expired(who.Caller(), action.Namespace, requestOf(action)) })
}

// Allows is the Reviewer's answer, less what has expired.
func (d *Decider) Allows(ctx context.Context, who *authn.Principal, action authorizationv1.ResourceAttributes) (bool, error) {
	if d.Expired(who, action) {
		return false, nil
	}
	return d.Reviewer.Allows(ctx, who, action)
}
