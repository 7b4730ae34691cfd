package discovery

import (
	"context"
	"errors"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/tenure-project/tenure/internal/core/served"
)

// WatchHooks connect Watches to a controller. None may block.
type WatchHooks struct {
	// Slim drops the metadata that is not worth its memory.
	Slim func(*metav1.ObjectMeta)
	// Changed is told of each change. old is nil for a new object, and updated for one that is gone.
	Changed func(resource schema.GroupResource, old, updated *metav1.ObjectMeta)
	// Loaded is told the Tenants that need a resource, once its objects are known anew.
	Loaded func(tenants ...string)
	// ClusterScoped has such resources watched too.
	ClusterScoped bool
	// Inform, if set, makes the informers in place of Slim and Changed, for a user that needs more than metadata.
	Inform func(metav1.APIResource) (toolscache.SharedIndexInformer, error)
}

// Watches caches the metadata of a resource only while someone needs it and the cluster serves it.
type Watches struct {
	client    metadata.Interface
	discovery *Discovery
	hooks     WatchHooks
	notified  chan struct{}

	mu      sync.RWMutex
	needs   map[string][]schema.GroupResource
	running map[schema.GroupResource]*watch
}

// watch has no informer if its resource is not served.
type watch struct {
	version  string
	informer toolscache.SharedIndexInformer
	stop     context.CancelFunc
}

// NewWatches returns watches that run once they are started.
func NewWatches(client metadata.Interface, resources *Discovery, hooks WatchHooks) *Watches {
	return &Watches{
		client: client, discovery: resources, hooks: hooks, notified: make(chan struct{}, 1),
		needs: map[string][]schema.GroupResource{}, running: map[schema.GroupResource]*watch{},
	}
}

// Need replaces the resources that a Tenant needs.
func (w *Watches) Need(tenant string, resources ...schema.GroupResource) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if slices.Equal(w.needs[tenant], resources) {
		return
	}
	w.needs[tenant] = resources
	if len(resources) == 0 {
		delete(w.needs, tenant)
	}
	notify(w.notified)
}

// Objects returns the objects in the namespaces, which must not be changed. A resource that the
// cluster does not serve is loaded, and has none.
func (w *Watches) Objects(resource schema.GroupResource, namespaces []string) (objects []*metav1.ObjectMeta, loaded bool) {
	w.mu.RLock()
	found := w.running[resource]
	w.mu.RUnlock()
	if found == nil || found.informer == nil {
		return nil, found != nil
	}
	if !found.informer.HasSynced() {
		return nil, false
	}
	for _, namespace := range namespaces {
		// Only an unknown index is an error.
		items, _ := found.informer.GetIndexer().ByIndex(toolscache.NamespaceIndex, namespace)
		for _, item := range items {
			objects = append(objects, metadataOf(item))
		}
	}
	return objects, true
}

// Indexed returns the items of all watched resources that are under a key of an index, which Inform gave the informers.
func (w *Watches) Indexed(index, key string) (items []any, loaded bool) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	for _, running := range w.running {
		if running.informer == nil {
			continue
		}
		if !running.informer.HasSynced() {
			return nil, false
		}
		// Only an unknown index is an error.
		found, _ := running.informer.GetIndexer().ByIndex(index, key)
		items = append(items, found...)
	}
	return items, len(w.running) > 0
}

// Cached returns a cluster-scoped object, or nil if it does not exist or has not arrived yet.
func (w *Watches) Cached(resource schema.GroupResource, name string) *metav1.ObjectMeta {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if found := w.running[resource]; found != nil && found.informer != nil {
		if item, exists, _ := found.informer.GetStore().GetByKey(name); exists {
			return metadataOf(item)
		}
	}
	return nil
}

// NeedLeaderElection is false: a replica watches whatever it needs.
func (w *Watches) NeedLeaderElection() bool { return false }

// Start follows the needs and discovery until the context ends.
func (w *Watches) Start(ctx context.Context) error {
	for {
		snapshot := w.discovery.Snapshot()
		if err := w.adjust(ctx, snapshot.Resources); err != nil {
			return err
		}
		select {
		case <-w.notified:
		case <-snapshot.Outdated:
		case <-ctx.Done():
			return nil
		}
	}
}

func (w *Watches) adjust(ctx context.Context, available served.Resources) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	versions := map[schema.GroupResource]string{}
	for _, resources := range w.needs {
		for _, resource := range resources {
			versions[resource] = ""
			found, _ := available.Find(served.ByResource(resource))
			if (found.Namespaced || w.hooks.ClusterScoped) && sets.New(found.Verbs...).HasAll("list", "watch") {
				versions[resource] = found.Version
			}
		}
	}
	for resource, running := range w.running {
		if version, needed := versions[resource]; !needed || version != running.version {
			running.stop()
			delete(w.running, resource)
		}
	}
	for resource, version := range versions {
		if w.running[resource] == nil {
			found, _ := available.Find(served.ByResource(resource))
			if err := w.start(ctx, resource, version, found); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Watches) start(ctx context.Context, resource schema.GroupResource, version string, found metav1.APIResource) (err error) {
	started := &watch{version: version}
	ctx, started.stop = context.WithCancel(ctx)
	w.running[resource] = started
	if version == "" {
		go w.announce(resource)
		return nil
	}

	inform := w.hooks.Inform
	if inform == nil {
		inform = w.informOfMetadata
	}
	if started.informer, err = inform(found); err != nil {
		return err
	}
	go started.informer.RunWithContext(ctx)
	go func() {
		if toolscache.WaitForCacheSync(ctx.Done(), started.informer.HasSynced) {
			w.announce(resource)
		}
	}()
	return nil
}

func (w *Watches) informOfMetadata(resource metav1.APIResource) (toolscache.SharedIndexInformer, error) {
	name, byNamespace := served.NameOf(resource), toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc}
	informer := metadatainformer.NewFilteredMetadataInformer(w.client, name, "", 0, byNamespace, nil).Informer()
	_, err := informer.AddEventHandler(onChange(func(old, updated *metav1.ObjectMeta) { w.hooks.Changed(name.GroupResource(), old, updated) }))
	return informer, errors.Join(err, informer.SetTransform(w.slim))
}

func (w *Watches) announce(resource schema.GroupResource) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	for tenant, resources := range w.needs {
		if slices.Contains(resources, resource) {
			w.hooks.Loaded(tenant)
		}
	}
}

func (w *Watches) slim(item any) (any, error) {
	object := metadataOf(item)
	object.ManagedFields, object.OwnerReferences = nil, nil
	w.hooks.Slim(object)
	return item, nil
}

// onChange returns a handler for an informer of metadata. old is nil for a new object, and updated for one that is gone.
func onChange(changed func(old, updated *metav1.ObjectMeta)) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { changed(nil, metadataOf(item)) },
		UpdateFunc: func(old, item any) { changed(metadataOf(old), metadataOf(item)) },
		DeleteFunc: func(item any) { changed(metadataOf(item), nil) },
	}
}

// notify does not block: one pending notice stands for any number.
func notify(notified chan<- struct{}) {
	select {
	case notified <- struct{}{}:
	default:
	}
}

func metadataOf(item any) *metav1.ObjectMeta {
	if tombstone, missed := item.(toolscache.DeletedFinalStateUnknown); missed {
		item = tombstone.Obj
	}
	if object, typed := item.(*metav1.PartialObjectMetadata); typed {
		return &object.ObjectMeta
	}
	return &metav1.ObjectMeta{}
}
