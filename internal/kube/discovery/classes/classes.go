// Package classes caches the metadata of every kind of class that a Tenant can restrict.
package classes

import (
	"context"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/discovery"
)

// Watcher watches each kind of class for as long as the cluster serves it.
type Watcher struct {
	Client    metadata.Interface
	Discovery *discovery.Discovery
	// Changed is called when any class comes, goes or changes.
	Changed func()

	mu sync.RWMutex
	// watches is nil until the first look at the catalog.
	watches map[schema.GroupResource]classWatch
}

type classWatch struct {
	version  string
	informer toolscache.SharedIndexInformer
	stop     context.CancelFunc
}

// NeedLeaderElection is false, since every replica answers webhooks.
func (c *Watcher) NeedLeaderElection() bool { return false }

// Cached returns a class, or nil if it does not exist or has not arrived yet.
func (c *Watcher) Cached(resource schema.GroupResource, name string) *metav1.ObjectMeta {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if watch, served := c.watches[resource]; served {
		item, _, _ := watch.informer.GetStore().GetByKey(name)
		if class, found := item.(*metav1.PartialObjectMetadata); found {
			return &class.ObjectMeta
		}
	}
	return nil
}

// Start follows the catalog until the context ends.
func (c *Watcher) Start(ctx context.Context) error {
	for {
		snapshot := c.Discovery.Snapshot()
		if err := c.watchServed(ctx, snapshot.Preferred); err != nil {
			return err
		}
		c.Changed()
		select {
		case <-snapshot.Outdated:
		case <-ctx.Done():
			return nil
		}
	}
}

func (c *Watcher) watchServed(ctx context.Context, served map[schema.GroupResource]metav1.APIResource) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watches == nil {
		c.watches = map[schema.GroupResource]classWatch{}
	}
	for _, kind := range policy.ClassKinds {
		version, watch := served[kind.Resource].Version, c.watches[kind.Resource]
		if version == watch.version {
			continue
		}
		if watch.stop != nil {
			watch.stop()
			delete(c.watches, kind.Resource)
		}
		if version == "" {
			continue
		}
		informer := metadatainformer.NewFilteredMetadataInformer(c.Client, kind.Resource.WithVersion(version), "", 0, nil, nil).Informer()
		if _, err := informer.AddEventHandler(discovery.OnAnyEvent(c.Changed)); err != nil {
			return err
		}
		watching, stop := context.WithCancel(ctx)
		c.watches[kind.Resource] = classWatch{version: version, informer: informer, stop: stop}
		go informer.RunWithContext(watching)
		go func() {
			if toolscache.WaitForCacheSync(watching.Done(), informer.HasSynced) {
				c.Changed()
			}
		}()
	}
	return nil
}

// Report lists the classes that a Tenant may use. A kind that is still loading keeps its list.
func (c *Watcher) Report(status *v1beta2.ClassesStatus, tenant *tenancy.Tenant) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, kind := range policy.ClassKinds {
		watch, served := c.watches[kind.Resource]
		if kind.Status == nil || c.watches == nil || (served && !watch.informer.HasSynced()) {
			continue
		}
		var names []string
		if served {
			for _, item := range watch.informer.GetStore().List() {
				if class, typed := item.(*metav1.PartialObjectMetadata); typed && tenant.Classes[kind.Resource].Allows(class.Name, class.Labels) {
					names = append(names, class.Name)
				}
			}
		}
		slices.Sort(names)
		*kind.Status(status) = names
	}
}
