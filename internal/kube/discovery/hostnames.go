package discovery

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/tenure-project/tenure/internal/core/hostname"
	"github.com/tenure-project/tenure/internal/core/served"
)

const (
	hostIndex        = "host"
	loadPollInterval = 20 * time.Millisecond
)

// Hostnames follows the hostnames in every Ingress, Gateway and route, and keeps nothing else of them.
type Hostnames struct{ *Watches }

// namedHosts is what is cached of one object.
type namedHosts struct {
	metav1.ObjectMeta
	uses []hostname.Use
}

// NewHostnames returns an index that runs once it is started.
func NewHostnames(client dynamic.Interface, resources *Discovery) *Hostnames {
	watches := NewWatches(nil, resources, WatchHooks{
		Loaded: func(...string) {},
		Inform: func(resource metav1.APIResource) (toolscache.SharedIndexInformer, error) {
			indexes := toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc, hostIndex: hostKeys}
			informer := dynamicinformer.NewFilteredDynamicInformer(client, served.NameOf(resource), "", 0, indexes, nil).Informer()
			return informer, informer.SetTransform(keepHosts)
		},
	})
	var all []schema.GroupResource
	for _, kind := range hostname.Kinds {
		all = append(all, schema.GroupResource{Group: kind.Group, Resource: kind.Resource})
	}
	watches.Need("", all...)
	return &Hostnames{watches}
}

func keepHosts(item any) (any, error) {
	object, whole := item.(*unstructured.Unstructured)
	if !whole {
		return item, nil
	}
	encoded, err := object.MarshalJSON()
	return &namedHosts{
		ObjectMeta: metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), ResourceVersion: object.GetResourceVersion()},
		uses:       hostname.UsesOf(object.GroupVersionKind(), encoded),
	}, err
}

func hostKeys(item any) (keys []string, _ error) {
	for _, use := range item.(*namedHosts).uses {
		keys = append(keys, hostname.IndexKeys(use.Text)...)
	}
	return keys, nil
}

// Overlapping returns the uses that a hostname overlaps.
func (h *Hostnames) Overlapping(ctx context.Context, host string) ([]hostname.Use, error) {
	uses, err := h.find(ctx, hostIndex, hostname.SearchKeys(host)...)
	return slices.DeleteFunc(uses, func(use hostname.Use) bool { return !hostname.Overlaps(host, use.Text) }), err
}

// In returns the uses in a namespace.
func (h *Hostnames) In(ctx context.Context, namespace string) ([]hostname.Use, error) {
	return h.find(ctx, toolscache.NamespaceIndex, namespace)
}

// find waits until every served kind has been loaded.
func (h *Hostnames) find(ctx context.Context, index string, keys ...string) (uses []hostname.Use, _ error) {
	for _, key := range keys {
		err := wait.PollUntilContextCancel(ctx, loadPollInterval, true, func(context.Context) (bool, error) {
			items, loaded := h.Indexed(index, key)
			for _, item := range items {
				uses = append(uses, item.(*namedHosts).uses...)
			}
			return loaded, nil
		})
		if err != nil {
			return nil, fmt.Errorf("the cluster's Ingresses, Gateways and routes have not all been read: %w", err)
		}
	}
	return uses, nil
}
