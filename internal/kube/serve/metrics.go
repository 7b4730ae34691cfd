package serve

import (
	"context"
	"crypto/sha256"
	"net/http"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"golang.org/x/time/rate"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// MetricsOptions say where and to whom metrics are served. They name every Tenant and namespace.
type MetricsOptions struct {
	Addr   string
	Public bool
}

// DefaultMetricsOptions returns those of a server that is started without flags.
func DefaultMetricsOptions() MetricsOptions { return MetricsOptions{Addr: ":8080"} }

// AddFlags binds the options to flags, with the current values as defaults.
func (o *MetricsOptions) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Addr, "metrics-addr", o.Addr, `the address of /metrics, or "0" for none`)
	flags.BoolVar(&o.Public, "public-metrics", o.Public, "serve /metrics to anyone, and not only for a token that may get that path")
}

// Server returns the options as controller-runtime takes them.
func (o MetricsOptions) Server() metricsserver.Options {
	options := metricsserver.Options{BindAddress: o.Addr}
	if o.Public {
		return options
	}
	options.FilterProvider = func(config *rest.Config, httpClient *http.Client) (metricsserver.Filter, error) {
		clients, err := kubernetes.NewForConfigAndClient(config, httpClient)
		return func(_ logr.Logger, next http.Handler) (http.Handler, error) { return RequireToken(clients, next), nil }, err
	}
	return options
}

const (
	// scraperTTL is how long a token that passed is not reviewed again.
	scraperTTL = time.Minute
	// scraperMemory is how long it still passes while the API server cannot be asked, which is when metrics matter most.
	scraperMemory = time.Hour
	maxScrapers   = 64
	reviewTimeout = 2 * time.Second
	// reviewsPerSecond keeps a flood of tokens from reaching the API server.
	reviewsPerSecond = 10
)

// RequireToken passes on only the requests whose bearer token may get /metrics, as the API server sees it.
func RequireToken(clients kubernetes.Interface, next http.Handler) http.Handler {
	passed, limiter := cache.NewLRUExpireCache(maxScrapers), rate.NewLimiter(reviewsPerSecond, reviewsPerSecond)
	statusOf := func(r *http.Request) int {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || token == "" {
			return http.StatusUnauthorized
		}
		key := sha256.Sum256([]byte(token))
		at, known := passed.Get(key)
		switch {
		case known && time.Since(at.(time.Time)) < scraperTTL:
			return http.StatusOK
		case !known && !limiter.Allow():
			return http.StatusTooManyRequests
		}
		status, err := reviewScraper(r.Context(), clients, token)
		switch {
		case err != nil && known:
			return http.StatusOK
		case err != nil:
			return http.StatusServiceUnavailable
		case status == http.StatusOK:
			passed.Add(key, time.Now(), scraperMemory)
		default:
			passed.Remove(key)
		}
		return status
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status := statusOf(r); status != http.StatusOK {
			http.Error(w, http.StatusText(status)+": metrics need a bearer token that may get the path /metrics", status)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func reviewScraper(ctx context.Context, clients kubernetes.Interface, token string) (status int, _ error) {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	who, err := clients.AuthenticationV1().TokenReviews().Create(ctx,
		&authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
	if err != nil || !who.Status.Authenticated {
		return http.StatusUnauthorized, err
	}
	review := AccessReview(who.Status.User)
	review.Spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: "get", Path: "/metrics"}
	review, err = clients.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	if err != nil || !review.Status.Allowed {
		return http.StatusForbidden, err
	}
	return http.StatusOK, nil
}

// AccessReview returns a review for a user, that still lacks its question.
func AccessReview(user authenticationv1.UserInfo) *authorizationv1.SubjectAccessReview {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
	}}
	for key, values := range user.Extra {
		review.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	return review
}
