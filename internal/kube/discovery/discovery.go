// Package discovery follows which resources the API server serves, and watches their objects' metadata while it does.
package discovery

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/tenure-project/tenure/internal/core/served"
)

const (
	// Aggregated APIs come and go without any CRD changing.
	pollInterval = 30 * time.Second
	// Discovery shows a CRD a moment after the CRD's last event.
	discoveryLag = 500 * time.Millisecond
	// Requests for unknown resources cannot cause more refreshes than this allows.
	minRefreshGap = 100 * time.Millisecond
)

// Snapshot is the served resources at one moment.
type Snapshot struct {
	served.Resources
	// Outdated closes when a different snapshot replaces this one.
	Outdated chan struct{}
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

// New returns a Discovery with a first snapshot. Start keeps it current.
func New(ctx context.Context, config *rest.Config, informers cache.Informers) (*Discovery, error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("making a discovery client: %w", err)
	}
	d := &Discovery{discovery: client, notified: make(chan struct{}, 1), refreshing: make(chan struct{}, 1)}
	d.current.Store(&Snapshot{Outdated: make(chan struct{})})
	if err := d.Refresh(ctx); err != nil {
		return nil, err
	}

	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	informer, err := informers.GetInformer(ctx, crd, cache.BlockUntilSynced(false))
	if err == nil {
		_, err = informer.AddEventHandler(onChange(func(_, _ *metav1.ObjectMeta) { notify(d.notified) }))
	}
	if err != nil {
		return nil, fmt.Errorf("watching CRDs: %w", err)
	}
	return d, nil
}

// Snapshot returns the current snapshot.
func (d *Discovery) Snapshot() *Snapshot { return d.current.Load() }

// Follow calls changed at once, and then whenever the cluster serves other resources, until the context ends.
func (d *Discovery) Follow(ctx context.Context, changed func()) {
	for ctx.Err() == nil {
		outdated := d.Snapshot().Outdated
		changed()
		select {
		case <-outdated:
		case <-ctx.Done():
		}
	}
}

// Lookup finds a resource. On a miss it asks the API server again, so a resource is found as soon as a
// client could have discovered it.
func (d *Discovery) Lookup(ctx context.Context, key served.Key) (resource metav1.APIResource, found bool, err error) {
	return d.LookupSince(ctx, key, time.Now())
}

// LookupSince is Lookup for a batch of work that began at since. All of its misses together cause at most one refresh.
func (d *Discovery) LookupSince(ctx context.Context, key served.Key, since time.Time) (resource metav1.APIResource, found bool, err error) {
	if !d.Snapshot().Has(key) {
		err = d.refresh(ctx, since)
	}
	resource, found = d.Snapshot().Find(key)
	return resource, found, err
}

// NeedLeaderElection is false: every replica has its own snapshot.
func (d *Discovery) NeedLeaderElection() bool { return false }

// Start refreshes the snapshot until the context ends.
func (d *Discovery) Start(ctx context.Context) error {
	for {
		select {
		case <-d.notified:
			time.Sleep(discoveryLag)
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return nil
		}
		if err := d.Refresh(ctx); err != nil && ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Could not refresh discovery")
		}
	}
}

// Refresh returns once a discovery that began after the call has finished.
func (d *Discovery) Refresh(ctx context.Context) error { return d.refresh(ctx, time.Now()) }

func (d *Discovery) refresh(ctx context.Context, since time.Time) error {
	select {
	case d.refreshing <- struct{}{}:
		defer func() { <-d.refreshing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if d.refreshed.After(since) {
		return nil
	}
	time.Sleep(time.Until(d.refreshed.Add(minRefreshGap)))

	began, previous := time.Now(), d.Snapshot()
	next, err := Discover(d.discovery, previous.All())
	if err != nil {
		return err
	}
	d.refreshed = began
	if !sameResources(previous.Resources, next) {
		d.current.Store(&Snapshot{Resources: next, Outdated: make(chan struct{})})
		close(previous.Outdated)
	}
	return nil
}

// Discover returns the served resources once, with the preferred version of each first.
func Discover(client discovery.ServerResourcesInterface, previous []metav1.APIResource) (served.Resources, error) {
	groups, lists, err := client.ServerGroupsAndResources()
	partial := &discovery.ErrGroupDiscoveryFailed{}
	if err != nil && !errors.As(err, &partial) {
		return served.Resources{}, fmt.Errorf("discovering resources: %w", err)
	}
	listed := map[string][]metav1.APIResource{}
	for _, list := range lists {
		listed[list.GroupVersion] = list.APIResources
	}

	var all []metav1.APIResource
	for _, group := range groups {
		for _, version := range append([]metav1.GroupVersionForDiscovery{group.PreferredVersion}, group.Versions...) {
			for _, resource := range listed[version.GroupVersion] {
				resource.Group, resource.Version = group.Name, version.Version
				all = append(all, resource)
			}
		}
	}
	// A failing group keeps what was known of it, so that its callers get its error and not ours.
	for _, resource := range previous {
		if partial.Groups[served.NameOf(resource).GroupVersion()] != nil {
			all = append(all, resource)
		}
	}
	return served.New(all), nil
}

// sameResources ignores their order, which the API server does not keep.
func sameResources(a, b served.Resources) bool {
	return len(a.All()) == len(b.All()) && !slices.ContainsFunc(a.All(), func(resource metav1.APIResource) bool {
		other, _ := b.Find(served.ByVersionedResource(served.NameOf(resource)))
		return !reflect.DeepEqual(resource, other)
	})
}
