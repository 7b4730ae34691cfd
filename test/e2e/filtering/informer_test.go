package filtering

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/tenure-project/tenure/test/harness"
)

func TestInformersEqualAFreshList(t *testing.T) {
	t.Parallel()
	forEachSeed(t, "3,4", func(t *testing.T, seed uint64) {
		t.Helper()
		w := newFixture(t, seed, true)
		w.awaitManager(t)
		var traffic traffic
		// An informer waits twice as long before each new list, so each set of informers is interrupted only a few times.
		for range 2 {
			runGeneration(t, w, &traffic)
		}
		if traffic.lists.Load() == 0 || traffic.streams.Load() == 0 || traffic.resumes.Load() == 0 {
			t.Errorf("the informers made %d lists, %d streaming lists and %d resumes; want some of each",
				traffic.lists.Load(), traffic.streams.Load(), traffic.resumes.Load())
		}
	})
}

func runGeneration(t *testing.T, w *fixture, traffic *traffic) {
	t.Helper()
	ctx, stop := context.WithCancel(logr.NewContext(t.Context(), logr.Discard()))
	defer stop()
	wire := &link{replica: w.random.IntN(len(cluster.Proxies))}
	var informerPairs []informerPair
	for _, p := range w.people {
		config := rest.CopyConfig(p.Config)
		config.Dial = wire.dial
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return counter{next, traffic} })
		informerPairs = append(informerPairs, newInformerPairs(t, p, config)...)
	}
	for _, m := range informerPairs {
		for _, informer := range m.informers {
			go informer.RunWithContext(ctx)
		}
	}
	changeSome := func() {
		for range w.random.IntN(4) {
			w.change(t)
		}
	}

	awaitInformerPairs(t, w, informerPairs)
	for range 2 {
		w.change(t)
		changeSome()
		awaitInformerPairs(t, w, informerPairs)

		changeSome()
		wire.interrupt(w.random.IntN(3) > 0, changeSome)
		changeSome()
		awaitInformerPairs(t, w, informerPairs)
	}
}

// informerPair is one caller's stock informers for one kind, with and without streaming lists.
type informerPair struct {
	person    person
	kind      kind
	informers map[listStyle]cache.SharedIndexInformer
}

// An informer asks its client whether to use streaming lists.
type (
	typedClient struct {
		kubernetes.Interface
		listStyle
	}
	dynamicClient struct {
		dynamic.Interface
		listStyle
	}
	listStyle struct{ streaming bool }
)

func (s listStyle) IsWatchListSemanticsUnSupported() bool { return !s.streaming }

// newInformerPairs speaks protobuf for the built-in kinds, and JSON for the custom one.
func newInformerPairs(t *testing.T, p person, config *rest.Config) (informerPairs []informerPair) {
	t.Helper()
	typed, err := kubernetes.NewForConfig(config)
	harness.Must(t, err)
	untyped, err := dynamic.NewForConfig(config)
	harness.Must(t, err)
	for k, newInformer := range map[kind]func(listStyle) cache.SharedIndexInformer{
		namespaces: func(style listStyle) cache.SharedIndexInformer {
			return coreinformers.NewNamespaceInformer(typedClient{typed, style}, 0, nil)
		},
		configMaps: func(style listStyle) cache.SharedIndexInformer {
			return coreinformers.NewConfigMapInformer(typedClient{typed, style}, metav1.NamespaceAll, 0, nil)
		},
		gadgets: func(style listStyle) cache.SharedIndexInformer {
			resource := gadgets.groupVersion().WithResource(gadgets.resource)
			return dynamicinformer.NewFilteredDynamicInformer(dynamicClient{untyped, style}, resource, metav1.NamespaceAll, 0, nil,
				nil).Informer()
		},
	} {
		m := informerPair{p, k, map[listStyle]cache.SharedIndexInformer{}}
		for _, style := range []listStyle{{streaming: true}, {streaming: false}} {
			m.informers[style] = newInformer(style)
		}
		informerPairs = append(informerPairs, m)
	}
	return informerPairs
}

func awaitInformerPairs(t *testing.T, w *fixture, informerPairs []informerPair) {
	t.Helper()
	w.awaitManager(t)
	var checks []check
	for _, m := range informerPairs {
		checks = append(checks, check{
			fmt.Sprintf("%s, %s", m.person.Subject, m.kind), func(ctx context.Context) error { return m.compare(ctx, w) },
		})
	}
	awaitAll(t, checks)
}

// compare asks the oracle too, since a replica that lags would agree with its own informers.
func (m informerPair) compare(ctx context.Context, w *fixture) error {
	fresh, err := fetchList(ctx, m.person.User, m.kind.all())
	if err != nil {
		return err
	}
	listed := pairs{}
	for _, item := range fresh.Items {
		listed[keyOf(&item)] = item.ResourceVersion
	}
	for style, informer := range m.informers {
		if !informer.HasSynced() {
			return fmt.Errorf("the informer with %+v has not synced", style)
		}
		stored := pairs{}
		for _, item := range informer.GetStore().List() {
			object, _ := item.(metav1.Object)
			stored[keyOf(object)] = object.GetResourceVersion()
		}
		if err := harness.Equal(stored, listed); err != nil {
			return fmt.Errorf("the informer with %+v: %w", style, err)
		}
	}
	want, err := question{w, m.person, m.kind, "list"}.visible(ctx)
	return errors.Join(err, harness.Equal(keysOf(fresh.Items), want))
}

// link is a network path to one replica at a time.
type link struct {
	lock        sync.Mutex
	replica     int
	connections []net.Conn
}

func (l *link) dial(ctx context.Context, network, _ string) (net.Conn, error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	connection, err := new(net.Dialer).DialContext(ctx, network, cluster.Proxies[l.replica].Port.Address())
	if err == nil {
		l.connections = append(l.connections, connection)
	}
	return connection, err
}

// interrupt cuts every connection, and holds new ones back until meanwhile has returned.
func (l *link) interrupt(switchReplica bool, meanwhile func()) {
	l.lock.Lock()
	defer l.lock.Unlock()
	for _, connection := range l.connections {
		_ = connection.Close()
	}
	l.connections = nil
	meanwhile()
	if switchReplica {
		l.replica = (l.replica + 1) % len(cluster.Proxies)
	}
}

// traffic counts the informers' requests by type.
type traffic struct{ lists, streams, resumes atomic.Int64 }

type counter struct {
	next    http.RoundTripper
	traffic *traffic
}

func (c counter) RoundTrip(r *http.Request) (*http.Response, error) {
	switch query := r.URL.Query(); {
	case query.Has("sendInitialEvents"):
		c.traffic.streams.Add(1)
	case query.Has("watch"):
		c.traffic.resumes.Add(1)
	default:
		c.traffic.lists.Add(1)
	}
	return c.next.RoundTrip(r)
}
