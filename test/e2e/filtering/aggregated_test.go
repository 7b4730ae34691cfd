package filtering

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path"
	"slices"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/test/harness"
)

var (
	nodeMetrics = kind{group: "metrics.k8s.io", version: "v1beta1", resource: "nodes", name: "NodeMetrics"}
	podMetrics  = kind{group: "metrics.k8s.io", version: "v1beta1", resource: "pods", name: "PodMetrics", namespaced: true}
	apiServices = kind{group: "apiregistration.k8s.io", version: "v1", resource: "apiservices", name: "APIService"}
)

// metricsServer is a fake. Like the real one, it has no watch, no pages and no versions.
type metricsServer struct {
	keys   map[kind][]string
	broken atomic.Bool
}

type sample struct {
	metav1.PartialObjectMetadata

	Window string `json:"window"`
	Usage  pairs  `json:"usage,omitempty"`
}

func (s *metricsServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.broken.Load() {
		http.Error(w, "broken", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", jsonType)
	answer := json.NewEncoder(w)
	discovery := metav1.APIResourceList{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: nodeMetrics.groupVersion().String(),
	}
	for k, keys := range s.keys {
		discovery.APIResources = append(discovery.APIResources,
			metav1.APIResource{Name: k.resource, Kind: k.name, Namespaced: k.namespaced, Verbs: []string{"get", "list"}})
		samples := []sample{}
		for _, key := range keys {
			item := sample{Window: "1m", Usage: pairs{"cpu": "250m", "memory": "1Gi"}}
			item.APIVersion, item.Kind = discovery.GroupVersion, k.name
			item.Namespace, item.Name = splitKey(key)
			if r.URL.Path == k.named(key) {
				_ = answer.Encode(item)
				return
			}
			if r.URL.Path == k.all() || r.URL.Path == k.in(item.Namespace) {
				samples = append(samples, item)
			}
		}
		if isList, _ := path.Match(k.in("*"), r.URL.Path); isList || r.URL.Path == k.all() {
			_ = answer.Encode(struct {
				metav1.TypeMeta

				Metadata metav1.ListMeta `json:"metadata"`
				Items    []sample        `json:"items"`
			}{TypeMeta: metav1.TypeMeta{APIVersion: discovery.GroupVersion, Kind: k.name + "List"}, Items: samples})
			return
		}
	}
	if r.URL.Path != nodeMetrics.root() {
		http.NotFound(w, r)
		return
	}
	_ = answer.Encode(discovery)
}

// register serves on loopback, as an aggregated API, until the test ends.
func (s *metricsServer) register(t *testing.T) {
	t.Helper()
	server := httptest.NewUnstartedServer(s)
	// The API server probes side by side, and drops all connections but the first to answer.
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	address := netip.MustParseAddrPort(server.Listener.Addr().String())
	service := &corev1.Service{
		ObjectMeta: harness.NamedIn(metav1.NamespaceDefault, harness.UniqueName("metrics")),
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: address.Addr().String()},
	}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), service))

	registration := apiServices
	registration.required = fmt.Sprintf(`{"spec":{"group":%q,"version":%q,"groupPriorityMinimum":100,"versionPriority":100,
		"insecureSkipTLSVerify":true,"service":{"namespace":%q,"name":%q,"port":%d}}}`,
		nodeMetrics.group, nodeMetrics.version, service.Namespace, service.Name, address.Port())
	name := registration.createAs(t, harness.Named(nodeMetrics.version+"."+nodeMetrics.group))
	t.Cleanup(func() {
		answer, err := request{method: http.MethodDelete, target: apiServices.named(name)}.do(context.WithoutCancel(t.Context()),
			cluster.ClusterAdmin)
		harness.Must(t, errors.Join(err, answer.is(http.StatusOK)))
	})
	awaitStatus(t, cluster.ClusterAdmin, nodeMetrics.all(), http.StatusOK)
}

// Not parallel: a broken API makes kubectl complain, and stalls the deletion of namespaces.
func TestAggregatedAPI(t *testing.T) {
	labels := uniqueLabels()
	shown, hidden := nodes.create(t, "", labels), nodes.create(t, "", nil)
	team := newTeam(t, 2, withNodeSelector(labels))
	bind(t, team.namespaces[0], team.owner.Subject, reading(podMetrics))
	readablePod := team.namespaces[0] + "/web"
	server := &metricsServer{keys: map[kind][]string{
		nodeMetrics: {shown, hidden, "no-such-node"},
		podMetrics:  {"default/web", readablePod, team.namespaces[1] + "/web"},
	}}
	server.register(t)

	t.Run("node metrics follow the node", func(t *testing.T) {
		team.owner.awaitView(t, nodeMetrics.all(), shown)
		harness.WantEqual(t, firstColumn(t, team.owner.User, "top", "nodes"), []string{shown})
		harness.WantContains(t, string(get(t, team.owner.User, nodeMetrics.named(shown)).body), "250m")
		get(t, team.owner.User, nodeMetrics.named(hidden)).failure(t, http.StatusNotFound)
		for name, want := range map[string]bool{shown: true, hidden: false} {
			allowed, err := canI(t.Context(), team.owner.User, "get", nodeMetrics, name)
			harness.Must(t, err)
			harness.WantEqual(t, allowed, want)
		}
	})

	t.Run("pod metrics are listed across namespaces", func(t *testing.T) {
		team.owner.awaitView(t, podMetrics.all(), readablePod)
	})

	t.Run("when broken it affects only itself", func(t *testing.T) {
		server.broken.Store(true)
		// Any change makes the API server look at it again.
		apiServices.patch(t, nodeMetrics.version+"."+nodeMetrics.group, `{"spec":{"versionPriority":99}}`)
		harness.Eventually(t, func() error {
			return harness.Contains(string(send(t, cluster.ClusterAdmin, request{
				target: "/apis", accept: jsonType + ";g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList",
			}).body), `"freshness":"Stale"`)
		})
		startedSince := team.owner.direct.Via(t, cluster.StartProxy(t))
		for _, replica := range append(slices.Clone(team.owner.replicas), startedSince) {
			harness.WantEqual(t, listKeys(t, replica, nodes.all()), []string{shown})
			harness.WantEqual(t, listKeys(t, replica, namespaces.all()), team.namespaces)
			if answer := get(t, replica, nodeMetrics.all()); answer.code == http.StatusOK {
				t.Errorf("a broken API gave: %s", answer.body)
			}
		}

		server.broken.Store(false)
		apiServices.patch(t, nodeMetrics.version+"."+nodeMetrics.group, `{"spec":{"versionPriority":98}}`)
		awaitKeys(t, startedSince, nodeMetrics.all(), shown)
	})
}
