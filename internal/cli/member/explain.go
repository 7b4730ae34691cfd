package member

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/self"
	"github.com/tenure-project/tenure/internal/core/served"
)

// explainer has the servers themselves decide, so it needs to read nothing and never has to guess.
type explainer struct {
	*Client
	query.Question
	query.Explanation
	report *self.Report
	// denied says that admission denies it, so that no right is missing.
	denied bool
}

// Explain says whether the caller can make a request, and why. Without a proxy, the report has only the user.
func (c *Client) Explain(ctx context.Context, report *self.Report, q query.Question) (query.Explanation, error) {
	e := &explainer{Client: c, Question: q, report: report}
	for _, tenant := range report.Tenants {
		e.because("%s is %s of the Tenant %s", report.User, map[bool]string{true: "an owner", false: "a member"}[tenant.Owner], tenant.Name)
	}
	err := e.decide(ctx)
	e.Allowed = e.Access != query.None
	if err == nil && !e.Allowed && !e.denied && e.Path == "" {
		e.NearestMiss, err = e.nearestMiss(ctx)
	}
	return e.Explanation, err
}

func (e *explainer) because(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !slices.Contains(e.Reasons, reason) {
		e.Reasons = append(e.Reasons, reason)
	}
}

func (e *explainer) aboutNamespaces() bool {
	return served.NameOf(e.Resource).GroupResource() == access.Namespaces
}

// aboutANamespace reports whether the request's path names a namespace, whose own RoleBindings then count.
func (e *explainer) aboutANamespace() bool {
	return e.aboutNamespaces() && !slices.Contains([]string{access.List, access.Watch, "create", "deletecollection"}, e.Verb)
}

// places returns the namespaces to ask about, with "" for the whole cluster.
func (e *explainer) places() []string {
	switch {
	case e.aboutANamespace() && e.Name+e.Namespace != "":
		return []string{cmp.Or(e.Name, e.Namespace)}
	case e.aboutANamespace() && len(namespacesOf(e.report, "")) > 0, e.Resource.Namespaced && e.Tenant != "":
		return namespacesOf(e.report, e.Tenant)
	case e.Resource.Namespaced:
		return []string{e.Namespace}
	}
	return []string{""}
}

func (e *explainer) decide(ctx context.Context) (err error) {
	places := e.places()
	if len(places) == 1 && e.Tenant == "" && (e.Name+e.Namespace != "" || !e.aboutANamespace()) {
		e.Access, err = e.in(ctx, places[0])
		return err
	}
	e.Access = query.None
	whole := e.Tenant != ""
	for _, place := range places {
		level, err := e.in(ctx, place)
		if err != nil {
			return err
		}
		if whole = whole && level == query.Full; level != query.None {
			e.Access, e.Namespaces = query.Filtered, append(e.Namespaces, place)
		}
	}
	e.Namespaces = slices.DeleteFunc(e.Namespaces, func(name string) bool { return name == "" })
	switch {
	case len(places) == 0:
		e.because("you see no namespace of the Tenant")
	case whole:
		e.Access, e.Namespaces = query.Full, nil
	}
	return nil
}

func (e *explainer) ask(ctx context.Context, verb, namespace string) (Review, error) {
	if e.Path != "" {
		path := &authorizationv1.NonResourceAttributes{Verb: verb, Path: e.Path}
		return e.review(ctx, authorizationv1.SelfSubjectAccessReviewSpec{NonResourceAttributes: path})
	}
	action := authorizationv1.ResourceAttributes{
		Verb: verb, Group: e.Resource.Group, Version: e.Resource.Version, Resource: e.Resource.Name, Subresource: e.Subresource,
		Namespace: namespace, Name: e.nameIn(namespace),
	}
	if e.Subresource == "" && (verb == "create" || verb == "deletecollection") {
		// The path has no name, and no authorizer looks into the body.
		action.Name = ""
	}
	return e.May(ctx, action)
}

func (e *explainer) nameIn(namespace string) string {
	if e.aboutANamespace() {
		return namespace
	}
	return e.Name
}

func (e *explainer) in(ctx context.Context, namespace string) (query.Level, error) {
	where := "cluster-wide"
	if namespace != "" {
		where = "in " + namespace
	}
	review, err := e.ask(ctx, e.Verb, namespace)
	switch {
	case err != nil:
		return query.None, err
	case review.Filtered():
		return e.byProxy(ctx, namespace)
	case !review.Allowed:
		e.because("no role of yours allows it %s%s", where, detail(review))
		return query.None, nil
	}
	e.because("the API server allows it %s%s", where, detail(review))
	refusal, err := e.admit(ctx, namespace)
	if refusal != "" {
		e.because("but %s", refusal)
		e.denied = true
		return query.None, err
	}
	return query.Full, err
}

func detail(review Review) string {
	if review.Reason == "" {
		return ""
	}
	return ": " + strings.TrimPrefix(review.Reason, "RBAC: ")
}

// byProxy finds what a filtered answer holds, since a review allows even a list that is bound to be empty.
func (e *explainer) byProxy(ctx context.Context, namespace string) (_ query.Level, err error) {
	switch {
	case e.Resource.Namespaced && namespace != "":
		e.because("there is no namespace %s, so the proxy answers with an empty list", namespace)
		return query.None, nil
	case e.Verb == access.Get:
		e.because("the proxy shows it to you")
		return query.Filtered, nil
	case e.Resource.Namespaced:
		if e.Namespaces, err = e.allowedIn(ctx); err != nil || len(e.Namespaces) > 0 {
			e.because("the proxy includes the namespaces where a role of yours allows it: %s", policy.Enumerate(e.Namespaces))
			return query.Filtered, err
		}
	}
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(served.KindOf(e.Resource))
	if err := e.List(ctx, &list, client.Limit(1)); err != nil {
		return query.None, fmt.Errorf("listing %s: %w", e.Resource.Name, err)
	}
	if len(list.Items) == 0 {
		e.because("none is open to you, so the proxy answers with an empty list")
		return query.None, nil
	}
	e.because("the proxy shows the ones that are open to you")
	return query.Filtered, nil
}

// allowedIn returns those of the caller's namespaces in which its own rights allow the request.
func (e *explainer) allowedIn(ctx context.Context) (allowed []string, _ error) {
	for _, namespace := range namespacesOf(e.report, "") {
		review, err := e.ask(ctx, e.Verb, namespace)
		if err != nil {
			return nil, err
		}
		if review.Whole() {
			allowed = append(allowed, namespace)
		}
	}
	return allowed, nil
}

func (e *explainer) nearestMiss(ctx context.Context) (string, error) {
	if e.aboutNamespaces() && e.Verb == "create" {
		return e.report.Advice, nil
	} else if !e.Resource.Namespaced {
		return "", nil
	}
	allowed, err := e.allowedIn(ctx)
	if len(allowed) > 0 {
		return "a role of yours allows it in " + policy.Enumerate(allowed), err
	}
	if _, namespace := e.find(e.Namespace); len(namespace.Roles) > 0 {
		return fmt.Sprintf("in %s the Tenant gives you only %s", namespace.Name, policy.Enumerate(namespace.Roles)), err
	}
	return "", err
}

// find returns zero values for a namespace that the caller does not see.
func (e *explainer) find(name string) (self.Tenant, self.Namespace) {
	for _, tenant := range e.report.Tenants {
		for _, namespace := range tenant.Namespaces {
			if namespace.Name == name {
				return tenant, namespace
			}
		}
	}
	return self.Tenant{}, self.Namespace{}
}
