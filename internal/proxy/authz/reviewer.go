package authz

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/tenure-project/tenure/internal/proxy/authn"
	"github.com/tenure-project/tenure/internal/proxy/metrics"
	"github.com/tenure-project/tenure/internal/proxy/reply"
)

const (
	reviewTTL       = 10 * time.Second
	reviewTimeout   = 10 * time.Second
	parallelReviews = 16
)

// Reviewer runs access reviews, and caches each result for reviewTTL or until the principal's RBAC changes.
type Reviewer struct {
	client   authorizationclient.AuthorizationV1Interface
	timeline *Timeline
	uncached bool

	// results needs no size limit: it holds only what the API server can answer in one reviewTTL.
	results *cache.Expiring
	flights singleflight.Group
}

// NewReviewer returns a reviewer. An uncached one asks every time.
func NewReviewer(client authorizationclient.AuthorizationV1Interface, timeline *Timeline, uncached bool) *Reviewer {
	return &Reviewer{client: client, timeline: timeline, uncached: uncached, results: cache.NewExpiring()}
}

// Allows reports whether the principal's own rights cover an action.
func (r *Reviewer) Allows(ctx context.Context, who *authn.Principal, action authorizationv1.ResourceAttributes) (bool, error) {
	state := r.timeline.stateOf(who.Caller())
	if r.uncached || !state.settled {
		// The API server's authorizer may not have seen the last change yet.
		return r.AllowsNow(ctx, who, action)
	}
	encoded, err := action.Marshal()
	if err != nil {
		return false, err
	}
	metrics.CacheLookups.WithLabelValues("access").Inc()
	return r.cached(ctx, fmt.Sprintf("%s %d %s", who.Key, state.revision, encoded), func(ctx context.Context) (bool, error) {
		return r.review(ctx, who, action)
	})
}

// AllowsNow is Allows without the cache.
func (r *Reviewer) AllowsNow(ctx context.Context, who *authn.Principal, action authorizationv1.ResourceAttributes) (bool, error) {
	metrics.CacheLookups.WithLabelValues("access").Inc()
	return r.review(ctx, who, action)
}

// AllowsPath is AllowsNow for a request that is about no resource.
func (r *Reviewer) AllowsPath(ctx context.Context, who *authn.Principal, action authorizationv1.NonResourceAttributes) (bool, error) {
	return r.ask(ctx, who, authorizationv1.SubjectAccessReviewSpec{NonResourceAttributes: &action})
}

// AllowedIn returns those of the namespaces in which the action is allowed.
func (r *Reviewer) AllowedIn(
	ctx context.Context, who *authn.Principal, action authorizationv1.ResourceAttributes, namespaces []string,
) ([]string, error) {
	allowed := make([]string, len(namespaces))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReviews)
	for i, namespace := range namespaces {
		there := action
		there.Namespace = namespace
		group.Go(func() error {
			allows, err := r.Allows(ctx, who, there)
			if allows {
				allowed[i] = namespace
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(allowed, func(namespace string) bool { return namespace == "" }), nil
}

// RBACDecides reports whether the model's copy of RBAC can replace access reviews. It cannot if another authorizer, such as a
// webhook, could overrule RBAC. A rules review is incomplete in that case.
func (r *Reviewer) RBACDecides(ctx context.Context) (bool, error) {
	if r.uncached {
		return false, nil
	}
	return r.cached(ctx, "RBAC decides", func(ctx context.Context) (bool, error) {
		request := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: metav1.NamespaceDefault}}
		answer, err := r.client.SelfSubjectRulesReviews().Create(ctx, request, metav1.CreateOptions{})
		if err != nil {
			return false, reply.Internal("asking which authorizers are in use", err)
		}
		return !answer.Status.Incomplete, nil
	})
}

// cached merges concurrent calls for a key, and caches results but not errors.
func (r *Reviewer) cached(ctx context.Context, key string, ask func(context.Context) (bool, error)) (bool, error) {
	// Hash the key, because the caller controls its size.
	digest := sha256.Sum256([]byte(key))
	if allowed, known := r.results.Get(digest); known {
		return allowed == true, nil
	}
	flight := r.flights.DoChan(key, func() (any, error) {
		// Others may still be waiting when the first caller cancels.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reviewTimeout)
		defer cancel()
		asked := time.Now()
		allowed, err := ask(ctx)
		if err == nil {
			r.results.Set(digest, allowed, reviewTTL-time.Since(asked))
		}
		return allowed, err
	})
	select {
	case result := <-flight:
		return result.Val == true, result.Err
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (r *Reviewer) review(ctx context.Context, who *authn.Principal, action authorizationv1.ResourceAttributes) (bool, error) {
	metrics.CacheMisses.WithLabelValues("access").Inc()
	return r.ask(ctx, who, authorizationv1.SubjectAccessReviewSpec{ResourceAttributes: &action})
}

func (r *Reviewer) ask(ctx context.Context, who *authn.Principal, spec authorizationv1.SubjectAccessReviewSpec) (bool, error) {
	spec.User, spec.UID, spec.Groups, spec.Extra = who.Name, who.UID, who.Groups, map[string]authorizationv1.ExtraValue{}
	for key, values := range who.Extra {
		spec.Extra[key] = values
	}
	answer, err := r.client.SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	if err != nil {
		return false, reply.Internal("reviewing access", err)
	}
	return answer.Status.Allowed, nil
}
