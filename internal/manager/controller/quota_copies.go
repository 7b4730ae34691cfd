package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tenure-project/tenure/internal/core/desired"
)

const nameIndex = "name"

// QuotaCopies keeps the ResourceQuotas by which a pool or a GlobalResourceQuota limits its namespaces. The copies of one
// owner have one name.
type QuotaCopies struct {
	env   Env
	cache cache.Cache
}

// NewQuotaCopies caches the ResourceQuotas that carry a label. The manager's own cache has only those of Tenants, since
// a selector cannot say "or".
func NewQuotaCopies(ctx context.Context, mgr manager.Manager, env Env, label string) (*QuotaCopies, error) {
	labelled, err := labels.Parse(label)
	if err != nil {
		return nil, err
	}
	quotas, err := cluster.New(mgr.GetConfig(), func(options *cluster.Options) {
		options.Scheme, options.HTTPClient, options.Logger = mgr.GetScheme(), mgr.GetHTTPClient(), mgr.GetLogger()
		options.MapperProvider = func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return mgr.GetRESTMapper(), nil }
		options.Cache = cache.Options{DefaultLabelSelector: labelled, DefaultTransform: cache.TransformStripManagedFields()}
		options.Client.Cache = &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}
	})
	if err != nil {
		return nil, fmt.Errorf("caching ResourceQuotas: %w", err)
	}
	env.Client = quotas.GetClient()
	byName := func(object client.Object) []string { return []string{object.GetName()} }
	return &QuotaCopies{env, quotas.GetCache()},
		errors.Join(quotas.GetFieldIndexer().IndexField(ctx, &corev1.ResourceQuota{}, nameIndex, byName), mgr.Add(quotas))
}

// Changes returns a source of the copies' events.
func (q *QuotaCopies) Changes(events handler.EventHandler) source.Source {
	return source.Kind[client.Object](q.cache, &corev1.ResourceQuota{}, events)
}

// Stored returns the copies of one name, by namespace. They must not be changed.
func (q *QuotaCopies) Stored(ctx context.Context, name string) (map[string]*corev1.ResourceQuota, error) {
	var list corev1.ResourceQuotaList
	if err := q.env.Client.List(ctx, &list, client.MatchingFields{nameIndex: name}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the ResourceQuotas: %w", err)
	}
	stored := map[string]*corev1.ResourceQuota{}
	for i := range list.Items {
		stored[list.Items[i].Namespace] = &list.Items[i]
	}
	return stored, nil
}

// Sync writes the wanted copies, and then deletes the other stored ones. One failure holds nothing else back.
func (q *QuotaCopies) Sync(ctx context.Context, wanted, stored map[string]*corev1.ResourceQuota) Failures {
	failed := Failures{}
	for namespace, quota := range wanted {
		var current desired.Object
		if stored[namespace] != nil {
			current = stored[namespace]
		}
		failed.Add(namespace, "writing the ResourceQuota", q.env.Ensure(ctx, desired.ResourceQuota, namespace, quota, current))
	}
	for namespace, quota := range stored {
		if wanted[namespace] == nil && quota.DeletionTimestamp == nil {
			failed.Add(namespace, "deleting the ResourceQuota", q.env.Remove(ctx, quota))
		}
	}
	return failed
}

// Failures holds what failed, by namespace.
type Failures map[string]error

// Add records an error, unless it is nil.
func (f Failures) Add(namespace, action string, err error) {
	if err != nil {
		f[namespace] = errors.Join(f[namespace], fmt.Errorf("%s: %w", action, err))
	}
}

// Err joins the failures, in the order of their namespaces.
func (f Failures) Err() error {
	var all []error
	for _, namespace := range slices.Sorted(maps.Keys(f)) {
		all = append(all, fmt.Errorf("namespace %s: %w", namespace, f[namespace]))
	}
	return errors.Join(all...)
}
