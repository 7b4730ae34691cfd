package authn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/filters/impersonation"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/kubernetes/scheme"
)

// ImpersonationPrefix starts the name of every impersonation header.
const ImpersonationPrefix = "Impersonate-"

// Impersonation decides whom a sender may impersonate.
type Impersonation struct {
	// Allows runs an access review for the sender.
	Allows func(context.Context, *Principal, authorizationv1.ResourceAttributes) (bool, error)
	// AllowsPath does so for a request that is about no resource.
	AllowsPath func(context.Context, *Principal, authorizationv1.NonResourceAttributes) (bool, error)
	// Constrained, if set, reports whether the API server also lets a sender impersonate for some requests only.
	Constrained func() bool
	// Unreviewed lets any sender impersonate anyone.
	Unreviewed bool
	// Groups, if set, limits the requested groups. IgnoredGroups then removes some.
	Groups        *regexp.Regexp
	IgnoredGroups []*regexp.Regexp
}

// apply replaces the caller by the one that the request asks for, if any.
func (i *Impersonation) apply(r *http.Request, who *Identity) error {
	requested := i.requested(r.Header)
	if requested == nil {
		return nil
	}
	if requested.Get(authenticationv1.ImpersonateUserHeader) == "" {
		return apierrors.NewBadRequest("impersonating a group, a UID or extras needs a user too")
	}

	// The unconstrained right comes first, since most senders have that and its denial is the one to show.
	caller, denial := i.try(r, who.Sender, requested, impersonation.WithImpersonation)
	if apierrors.IsForbidden(denial) && i.Constrained != nil && i.Constrained() {
		if constrained, err := i.try(r, who.Sender, requested, impersonation.WithConstrainedImpersonation); !apierrors.IsForbidden(err) {
			caller, denial = constrained, err
		}
	}
	if denial != nil {
		return denial
	}

	info := user.DefaultInfo{Name: caller.GetName(), UID: caller.GetUID(), Groups: caller.GetGroups(), Extra: caller.GetExtra()}
	who.Principal, who.Impersonation = newPrincipal(info, who.Sender.Expires), requested
	if i.Unreviewed {
		// With the sender's token, the API server would review the impersonation itself.
		who.Token = ""
	}
	return nil
}

// filter is one of the API server's own, which know the rights that each header needs and the groups that follow.
type filter func(http.Handler, authorizer.UnconditionalAuthorizer, runtime.NegotiatedSerializer) http.Handler

func (i *Impersonation) try(r *http.Request, sender *Principal, requested http.Header, with filter) (caller user.Info, _ error) {
	var denial error = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("the impersonation headers are not acceptable"))
	accept := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { caller, _ = request.UserFrom(r.Context()) })
	review := authorizer.AuthorizerFunc(func(ctx context.Context, wanted authorizer.Attributes) (authorizer.Decision, string, error) {
		err := i.review(ctx, sender, wanted)
		if err == nil {
			return authorizer.DecisionAllow, "", nil
		}
		// A review that failed takes precedence, because it might have allowed the request.
		if apierrors.IsForbidden(denial) {
			denial = err
		}
		return authorizer.DecisionDeny, "", err
	})
	// The error is for a path that names no resource.
	info, _ := RequestInfos.NewRequestInfo(r)
	probe := r.WithContext(request.WithRequestInfo(request.WithUser(r.Context(), sender), info))
	probe.Header = requested.Clone()
	with(accept, review, scheme.Codecs).ServeHTTP(discard{}, probe)
	if caller == nil {
		return nil, denial
	}
	return caller, nil
}

// RequestInfos reads a request as the API server does.
var RequestInfos = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// HonoursConstraints reports whether an API server of that version has constrained impersonation on by default.
func HonoursConstraints(info *version.Info) bool {
	minor, _ := strconv.Atoi(strings.TrimSuffix(cmp.Or(info.EmulationMinor, info.Minor), "+"))
	return minor >= 36
}

// requested returns the impersonation headers that count, or nil.
func (i *Impersonation) requested(header http.Header) http.Header {
	var requested http.Header
	for name, values := range header {
		if !strings.HasPrefix(name, ImpersonationPrefix) {
			continue
		}
		switch {
		case name == authenticationv1.ImpersonateGroupHeader:
			values = slices.DeleteFunc(slices.Clone(values), i.drops)
		case name == authenticationv1.ImpersonateUserHeader, name == authenticationv1.ImpersonateUIDHeader:
			values = values[:1]
			if values[0] == "" {
				continue
			}
		case !strings.HasPrefix(name, authenticationv1.ImpersonateUserExtraHeaderPrefix):
			continue
		}
		if requested == nil {
			requested = http.Header{}
		}
		if len(values) > 0 {
			requested[name] = values
		}
	}
	return requested
}

func (i *Impersonation) drops(group string) bool {
	return (i.Groups != nil && !i.Groups.MatchString(group)) ||
		slices.ContainsFunc(i.IgnoredGroups, func(ignored *regexp.Regexp) bool { return ignored.MatchString(group) })
}

func (i *Impersonation) review(ctx context.Context, sender *Principal, wanted authorizer.Attributes) error {
	if i.Unreviewed {
		return nil
	}
	if !wanted.IsResourceRequest() {
		allowed, err := i.AllowsPath(ctx, sender, authorizationv1.NonResourceAttributes{Verb: wanted.GetVerb(), Path: wanted.GetPath()})
		if allowed || err != nil {
			return err
		}
		return apierrors.NewForbidden(schema.GroupResource{}, "", fmt.Errorf("%q cannot %s %q", sender.Name, wanted.GetVerb(), wanted.GetPath()))
	}
	right := authorizationv1.ResourceAttributes{
		Verb: wanted.GetVerb(), Group: wanted.GetAPIGroup(), Version: wanted.GetAPIVersion(),
		Resource: wanted.GetResource(), Subresource: wanted.GetSubresource(), Namespace: wanted.GetNamespace(),
	}
	// Ask about all groups first, to save a review for each. If the sender has a token, the API server checks each again.
	if right.Resource == "groups" {
		if allowed, err := i.Allows(ctx, sender, right); allowed || err != nil {
			return err
		}
	}
	right.Name = wanted.GetName()
	if allowed, err := i.Allows(ctx, sender, right); allowed || err != nil {
		return err
	}
	resource := strings.TrimSuffix(right.Resource+"/"+right.Subresource, "/")
	return apierrors.NewForbidden(schema.GroupResource{Group: right.Group, Resource: right.Resource}, right.Name,
		//nolint:staticcheck // The API server's words.
		fmt.Errorf("User %q cannot impersonate resource %q in API group %q", sender.Name, resource, right.Group))
}

// discard drops the response that the impersonation filter writes on a denial.
type discard struct{}

func (discard) Header() http.Header            { return http.Header{} }
func (discard) WriteHeader(int)                {}
func (discard) Write(body []byte) (int, error) { return len(body), nil }
