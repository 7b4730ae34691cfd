// Package discovery follows which resources the API server serves.
package discovery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

const (
	// Aggregated APIs come and go without any CRD changing.
	pollInterval = 30 * time.Second
	// Discovery shows a CRD a moment after the CRD's last event.
	discoveryLag = 500 * time.Millisecond
	// Requests for unknown resources cannot cause more refreshes than this allows.
	minRefreshGap = 100 * time.Millisecond
)

// Snapshot is the served resources at one moment, without subresources. Each has its Group and Version set.
type Snapshot struct {
	// All has every version of every resource, with the preferred version of each first.
	All []metav1.APIResource
	// Preferred has one version of each resource.
	Preferred map[schema.GroupResource]metav1.APIResource
	// Outdated closes when a different snapshot replaces this one.
	Outdated chan struct{}

	byVersion map[schema.GroupVersionResource]metav1.APIResource
}

// NameOf returns the group, version and plural of a resource.
func NameOf(resource metav1.APIResource) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: resource.Group, Version: resource.Version, Resource: resource.Name}
}

// Discovery holds the current snapshot.
type Discovery struct {
	discovery discovery.DiscoveryInterface
	current   atomic.Pointer[Snapshot]
	notified  chan struct{}

	// refreshing is a lock that can be given up on. It guards refreshed.
	refreshing chan struct{}
	refreshed  time.Time
}

// New returns a catalog with a first snapshot. Start keeps it current.
func New(ctx context.Context, config *rest.Config, informers cache.Informers) (*Discovery, error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("making a discovery client: %w", err)
	}
	c := &Discovery{discovery: client, notified: make(chan struct{}, 1), refreshing: make(chan struct{}, 1)}
	c.current.Store(&Snapshot{Outdated: make(chan struct{})})
	if err := c.Refresh(ctx); err != nil {
		return nil, err
	}

	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	informer, err := informers.GetInformer(ctx, crd, cache.BlockUntilSynced(false))
	if err == nil {
		_, err = informer.AddEventHandler(OnAnyEvent(c.notify))
	}
	if err != nil {
		return nil, fmt.Errorf("watching CRDs: %w", err)
	}
	return c, nil
}

// Discover returns the served resources once, in the order of Snapshot.All.
func Discover(config *rest.Config) ([]metav1.APIResource, error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("making a discovery client: %w", err)
	}
	snapshot, err := (&Discovery{discovery: client}).discover(&Snapshot{})
	if err != nil {
		return nil, err
	}
	return snapshot.All, nil
}

// OnAnyEvent returns an informer handler that calls notify whatever happened.
func OnAnyEvent(notify func()) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { notify() },
		UpdateFunc: func(_, _ any) { notify() },
		DeleteFunc: func(any) { notify() },
	}
}

// Snapshot returns the current snapshot.
func (c *Discovery) Snapshot() *Snapshot { return c.current.Load() }

// Lookup finds a resource. It asks the API server again before it calls one unknown, so a resource
// is found as soon as a client could have discovered it.
func (c *Discovery) Lookup(ctx context.Context, name schema.GroupVersionResource) (resource metav1.APIResource, served bool, err error) {
	if resource, served = c.Snapshot().byVersion[name]; served {
		return resource, true, nil
	}
	err = c.Refresh(ctx)
	resource, served = c.Snapshot().byVersion[name]
	return resource, served, err
}

// NeedLeaderElection is false: every replica has its own catalog.
func (c *Discovery) NeedLeaderElection() bool { return false }

// Start refreshes the catalog until the context ends.
func (c *Discovery) Start(ctx context.Context) error {
	for {
		select {
		case <-c.notified:
			time.Sleep(discoveryLag)
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return nil
		}
		if err := c.Refresh(ctx); err != nil && ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Could not refresh discovery")
		}
	}
}

func (c *Discovery) notify() {
	select {
	case c.notified <- struct{}{}:
	default:
	}
}

// Refresh returns once a discovery that began after the call has finished.
func (c *Discovery) Refresh(ctx context.Context) error {
	asked := time.Now()
	select {
	case c.refreshing <- struct{}{}:
		defer func() { <-c.refreshing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.refreshed.After(asked) {
		return nil
	}
	time.Sleep(time.Until(c.refreshed.Add(minRefreshGap)))

	began, previous := time.Now(), c.Snapshot()
	next, err := c.discover(previous)
	if err != nil {
		return err
	}
	c.refreshed = began
	if !maps.EqualFunc(previous.byVersion, next.byVersion, func(a, b metav1.APIResource) bool { return reflect.DeepEqual(a, b) }) {
		c.current.Store(next)
		close(previous.Outdated)
	}
	return nil
}

func (c *Discovery) discover(previous *Snapshot) (*Snapshot, error) {
	groups, lists, err := c.discovery.ServerGroupsAndResources()
	partial := &discovery.ErrGroupDiscoveryFailed{}
	if err != nil && !errors.As(err, &partial) {
		return nil, fmt.Errorf("discovering resources: %w", err)
	}
	listed := map[string][]metav1.APIResource{}
	for _, list := range lists {
		listed[list.GroupVersion] = list.APIResources
	}

	next := &Snapshot{
		Preferred: map[schema.GroupResource]metav1.APIResource{}, byVersion: map[schema.GroupVersionResource]metav1.APIResource{},
		Outdated: make(chan struct{}),
	}
	add := func(resource metav1.APIResource) {
		if _, known := next.byVersion[NameOf(resource)]; !known && !strings.Contains(resource.Name, "/") {
			next.byVersion[NameOf(resource)] = resource
			next.All = append(next.All, resource)
		}
	}
	for _, group := range groups {
		for _, version := range append([]metav1.GroupVersionForDiscovery{group.PreferredVersion}, group.Versions...) {
			for _, resource := range listed[version.GroupVersion] {
				resource.Group, resource.Version = group.Name, version.Version
				add(resource)
			}
		}
	}
	// A failing group keeps what was known of it, so that its callers get its error and not ours.
	for _, resource := range previous.All {
		if partial.Groups[NameOf(resource).GroupVersion()] != nil {
			add(resource)
		}
	}
	for _, resource := range slices.Backward(next.All) {
		next.Preferred[NameOf(resource).GroupResource()] = resource
	}
	return next, nil
}
