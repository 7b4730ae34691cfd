// Package member asks a cluster about the caller, with no more than the rights of a Tenant's member.
package member

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientdiscovery "k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/provenance"
	"github.com/tenure-project/tenure/internal/core/self"
	"github.com/tenure-project/tenure/internal/kube/scheme"
)

// ErrNoProxy means that the server is not a Tenure proxy. No command goes to the proxy by itself, since that sends it the credential.
var ErrNoProxy = errors.New("this context does not go through the Tenure proxy; `tenure kubeconfig` adds one that does")

// Client has the caller's rights.
type Client struct {
	client.Client
	raw rest.Interface
}

// New makes no request.
func New(config *rest.Config) (*Client, error) {
	objects, err := client.New(config, client.Options{Scheme: scheme.New()})
	if err != nil {
		return nil, err
	}
	paths, err := clientdiscovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Client{objects, paths.RESTClient()}, nil
}

// Self returns what the proxy says about the caller.
func (c *Client) Self(ctx context.Context) (*self.Report, error) {
	report, err := get[self.Report](ctx, c.raw.Get().AbsPath(self.Path))
	// The API server refuses a path that it does not know, unless the caller may get every path.
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && c.isAPIServer(ctx) {
		return nil, ErrNoProxy
	}
	return report, err
}

// isAPIServer tells the two servers' refusals apart: only the proxy answers its health check to anyone.
func (c *Client) isAPIServer(ctx context.Context) bool {
	var code int
	c.raw.Get().AbsPath("/_healthz").Do(ctx).StatusCode(&code)
	return code != http.StatusOK
}

// Spec returns the effective spec of a Tenant that the caller owns.
func (c *Client) Spec(ctx context.Context, tenant string) (*provenance.Spec, error) {
	spec, err := get[provenance.Spec](ctx, c.raw.Get().AbsPath(self.SpecPath, tenant))
	if (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)) && c.isAPIServer(ctx) {
		return nil, ErrNoProxy
	}
	return spec, err
}

func get[T any](ctx context.Context, request *rest.Request) (*T, error) {
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, err := result.Raw()
	answer := new(T)
	return answer, errors.Join(err, json.Unmarshal(body, answer))
}

// WhoAmI returns the caller as the API server knows it.
func (c *Client) WhoAmI(ctx context.Context) (authenticationv1.UserInfo, error) {
	var review authenticationv1.SelfSubjectReview
	if err := c.Create(ctx, &review); err != nil {
		return authenticationv1.UserInfo{}, fmt.Errorf("asking who you are: %w", err)
	}
	return review.Status.UserInfo, nil
}

// Review is the answer to an access review.
type Review authorizationv1.SubjectAccessReviewStatus

// Filtered reports whether only the proxy allows the request, and so answers with a part.
func (r Review) Filtered() bool { return r.Allowed && r.Reason == access.FilteredReason }

// Whole reports whether the caller's own rights allow the request.
func (r Review) Whole() bool { return r.Allowed && !r.Filtered() }

// May reviews a request about a resource.
func (c *Client) May(ctx context.Context, action authorizationv1.ResourceAttributes) (Review, error) {
	return c.review(ctx, authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &action})
}

// ListsAll reports whether a list of the resource is neither refused nor filtered.
func (c *Client) ListsAll(ctx context.Context, resource schema.GroupResource) (bool, error) {
	review, err := c.May(ctx, authorizationv1.ResourceAttributes{Verb: access.List, Group: resource.Group, Resource: resource.Resource})
	return review.Whole(), err
}

func (c *Client) review(ctx context.Context, spec authorizationv1.SelfSubjectAccessReviewSpec) (Review, error) {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: spec}
	if err := c.Create(ctx, review); err != nil {
		return Review{}, fmt.Errorf("asking what you may do: %w", err)
	}
	return Review(review.Status), nil
}
