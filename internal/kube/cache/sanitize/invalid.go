package sanitize

import (
	"maps"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var unreadableObjects = prometheus.NewDesc("tenure_unreadable_objects",
	"Stored objects with a value that cannot be decoded.", []string{"kind"}, nil)

// InvalidObjects tracks the cached objects that have a Problem, and reports their number as a gauge.
type InvalidObjects struct {
	// Changed, if set, is called when an invalid object is added or updated. It must not block.
	Changed func()

	mu      sync.Mutex
	invalid map[key]client.Object
}

type key struct {
	kind schema.GroupVersionKind
	name client.ObjectKey
}

// Follow counts an informer's objects, if they are of Tenure's kinds.
func (c *InvalidObjects) Follow(informer toolscache.SharedInformer, example runtime.Object) {
	found, _, err := kinds.ObjectKinds(example)
	if err != nil || !slices.Contains(groups, found[0].Group) {
		return
	}
	record := func(event any, exists bool) {
		if tombstone, missed := event.(toolscache.DeletedFinalStateUnknown); missed {
			event = tombstone.Obj
		}
		if object, typed := event.(client.Object); typed {
			c.record(key{found[0], client.ObjectKeyFromObject(object)}, object, exists && Problem(object) != "")
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { record(object, true) },
		UpdateFunc: func(_, object any) { record(object, true) },
		DeleteFunc: func(object any) { record(object, false) },
	})
	// Only an informer that has stopped refuses a handler.
	utilruntime.HandleError(err)
}

func (c *InvalidObjects) record(at key, object client.Object, invalid bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.invalid, at)
	if !invalid {
		return
	}
	if c.invalid == nil {
		c.invalid = map[key]client.Object{}
	}
	c.invalid[at] = object
	if c.Changed != nil {
		c.Changed()
	}
}

// Objects returns the invalid objects, which must not be changed.
func (c *InvalidObjects) Objects() []client.Object {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.invalid))
}

// Describe implements prometheus.Collector.
func (c *InvalidObjects) Describe(out chan<- *prometheus.Desc) { out <- unreadableObjects }

// Collect implements prometheus.Collector.
func (c *InvalidObjects) Collect(out chan<- prometheus.Metric) {
	counts := map[string]float64{}
	c.mu.Lock()
	for at := range c.invalid {
		counts[at.kind.Kind]++
	}
	c.mu.Unlock()
	for kind, count := range counts {
		out <- prometheus.MustNewConstMetric(unreadableObjects, prometheus.GaugeValue, count, kind)
	}
}
