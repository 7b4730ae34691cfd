package replication

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

// sourceDelay gathers a burst of changes, and slows replications that feed each other.
const sourceDelay = 200 * time.Millisecond

// sources brings a reconcile when an object changes that a replication has read. A reader is a
// replication's namespace and name.
type sources struct {
	watches *discovery.Watches
	trigger reconciler.Trigger

	mu      sync.RWMutex
	queries map[string]map[replication.Query]labels.Selector
	readers tenancy.Relation[place, string]
}

// place has no namespace for a query across all of them.
type place struct {
	resource  schema.GroupResource
	namespace string
}

func placeOf(query replication.Query) place {
	return place{query.Resource.GroupResource(), query.Namespace}
}

func newSources(client metadata.Interface, resources *discovery.Discovery) *sources {
	s := &sources{
		trigger: reconciler.Trigger{Delay: sourceDelay},
		queries: map[string]map[replication.Query]labels.Selector{}, readers: tenancy.Relation[place, string]{},
	}
	s.watches = discovery.NewWatches(client, resources, discovery.WatchHooks{
		Slim: func(object *metav1.ObjectMeta) { object.Annotations = nil }, Changed: s.notice, Loaded: s.trigger.Add,
	})
	return s
}

// follow must come before the read, so that no change falls between the two.
func (s *sources) follow(reader string, query replication.Query) error {
	selector, err := labels.Parse(query.Selector)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queries[reader] == nil {
		s.queries[reader] = map[replication.Query]labels.Selector{}
	}
	s.queries[reader][query] = selector
	s.readers.Add(placeOf(query), reader)
	return nil
}

// settle stops following all but the queries given, and starts the watches that those need.
func (s *sources) settle(reader string, keep ...replication.Query) {
	s.mu.Lock()
	followed, kept, resources := s.queries[reader], map[replication.Query]labels.Selector{}, map[schema.GroupResource]bool{}
	for query := range followed {
		s.readers.Remove(placeOf(query), reader)
	}
	for _, query := range keep {
		kept[query], resources[query.Resource.GroupResource()] = followed[query], true
		s.readers.Add(placeOf(query), reader)
	}
	s.queries[reader] = kept
	if len(kept) == 0 {
		delete(s.queries, reader)
	}
	s.mu.Unlock()
	byName := func(a, b schema.GroupResource) int { return cmp.Compare(a.String(), b.String()) }
	s.watches.Need(reader, slices.SortedFunc(maps.Keys(resources), byName)...)
}

func (s *sources) notice(resource schema.GroupResource, old, updated *metav1.ObjectMeta) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, at := range []place{{resource, cmp.Or(updated, old).Namespace}, {resource, ""}} {
		for reader := range s.readers[at] {
			for query, selector := range s.queries[reader] {
				if placeOf(query) == at && (matches(query, selector, old) || matches(query, selector, updated)) {
					s.trigger.Add(reader)
					break
				}
			}
		}
	}
}

// matches overlooks replicated objects in a template's context: one that reads its own output and
// prints the time would never come to rest.
func matches(query replication.Query, selector labels.Selector, object *metav1.ObjectMeta) bool {
	return object != nil && (query.Name == "" || query.Name == object.Name) && selector.Matches(labels.Set(object.Labels)) &&
		(!query.ForContext || object.Labels[v1beta2.ManagedByLabel] != v1beta2.ByReplications)
}
