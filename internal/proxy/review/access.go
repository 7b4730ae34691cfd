package review

import (
	"context"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/proxy/authn"
	"github.com/tenure-project/tenure/internal/proxy/authz"
)

// throughProxy corrects the API server's answer by what the proxy lends, refuses and filters.
func (s *Server) throughProxy(
	ctx context.Context, who *authn.Identity, action authorizationv1.ResourceAttributes, own authorizationv1.SubjectAccessReviewStatus,
) (authorizationv1.SubjectAccessReviewStatus, error) {
	loan, err := s.Decider.Lend(ctx, who, action)
	switch {
	case apierrors.IsForbidden(err):
		return authorizationv1.SubjectAccessReviewStatus{Reason: err.Error()}, nil
	case err != nil || own.Allowed:
		return own, err
	case loan.Identity != who:
		if allowed, err := s.Decider.Reviewer.Allows(ctx, loan.Principal, action); allowed || err != nil {
			reason := "the Tenure proxy lends this right"
			if len(loan.Requests) > 0 {
				reason += ", by the AccessRequest " + strings.Join(loan.Requests, ", ")
			}
			return authorizationv1.SubjectAccessReviewStatus{Allowed: allowed, Reason: reason}, err
		}
	}
	serves, err := s.wouldServe(ctx, loan.Principal, action)
	if serves {
		own = authorizationv1.SubjectAccessReviewStatus{Allowed: true, Reason: access.FilteredReason}
	}
	return own, err
}

// wouldServe reports whether the proxy would answer 200 to an action that the API server refuses.
// Without a version, any served one will do.
func (s *Server) wouldServe(ctx context.Context, who *authn.Principal, action authorizationv1.ResourceAttributes) (bool, error) {
	if !access.IsReadVerb(action.Verb) || action.Subresource != "" || len(content.IsPathSegmentName(action.Name)) > 0 {
		return false, nil
	}
	if action.Resource == "*" || action.Group == "*" {
		return false, nil
	}
	name := schema.GroupVersionResource{Group: action.Group, Version: action.Version, Resource: action.Resource}
	if name.Version == "*" {
		name.Version = ""
	}
	if _, found, _ := s.Decider.Discovery.Lookup(ctx, served.ByVersionedResource(name)); !found {
		// The API server's own answer stands, also if discovery fails.
		return false, nil
	}
	resources := s.Decider.Discovery.Snapshot()
	for _, version := range resources.Versions(name.GroupResource()) {
		resource, _ := resources.Find(served.ByVersionedResource(name.GroupResource().WithVersion(version)))
		if (name.Version != "" && name.Version != version) || !slices.Contains(resource.Verbs, action.Verb) {
			continue
		}
		if serves, err := s.serves(ctx, who, readOf(action, resource)); serves || err != nil {
			return serves, err
		}
	}
	return false, nil
}

// readOf returns the request that an action stands for. kubectl sends its current namespace even for a cluster-scoped resource.
func readOf(action authorizationv1.ResourceAttributes, resource metav1.APIResource) authz.Read {
	read := authz.Read{Verb: action.Verb, Resource: served.NameOf(resource), Name: action.Name}
	switch {
	case resource.Namespaced:
		read.Namespace = action.Namespace
	case read.Verb == access.Get && read.Resource.GroupResource() == access.Namespaces:
		read.Namespace = read.Name
	}
	return read
}

func (s *Server) serves(ctx context.Context, who *authn.Principal, read authz.Read) (bool, error) {
	if read.InNamespace() && read.Verb == access.List {
		_, empty := s.Decider.FindsNothing(ctx, who, read)
		return empty, nil
	}
	decision, err := s.Decider.Decide(ctx, who, read)
	switch {
	case err != nil:
		return false, err
	case decision.Route != authz.Filtered:
		return decision.Route == authz.Permitted, nil
	case read.Verb != access.Get:
		return true, nil
	case read.Name == "":
		return !decision.View.Empty(), nil
	}
	return s.Decider.Shows(ctx, decision.View, read)
}
