package serve_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/kube/serve"
)

func TestAwaitOutlastsRefusalsAndMissingKinds(t *testing.T) {
	tenants := model.KindOf(&v1beta2.Tenant{})
	version := metav1.GroupVersionForDiscovery{GroupVersion: tenants.GroupVersion().String(), Version: tenants.Version}
	var attempts atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch installed := attempts.Load() > 2; {
		case r.URL.Path == "/api/v1/namespaces/default" && attempts.Add(1) == 1:
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Path == "/apis" && installed:
			group := metav1.APIGroup{Name: tenants.Group, Versions: []metav1.GroupVersionForDiscovery{version}}
			_ = json.NewEncoder(w).Encode(metav1.APIGroupList{Groups: []metav1.APIGroup{group}})
		case r.URL.Path == "/apis/"+version.GroupVersion && installed:
			_ = json.NewEncoder(w).Encode(metav1.APIResourceList{APIResources: []metav1.APIResource{{Name: tenants.Resource, Kind: tenants.Kind}}})
		case r.URL.Path == "/apis/"+version.GroupVersion:
			w.WriteHeader(http.StatusNotFound)
		default:
			_, _ = io.WriteString(w, "{}")
		}
	}))
	defer server.Close()

	mapper, err := serve.Await(t.Context(), &rest.Config{Host: server.URL}, "0", func(kind *model.Kind) bool { return kind == tenants }, nil)
	if err != nil || attempts.Load() != 3 {
		t.Fatalf("got %v after %d attempts, want a mapper after 3", err, attempts.Load())
	}
	server.Close()
	if _, err := mapper.RESTMapping(tenants.GroupKind(), tenants.Version); err != nil {
		t.Errorf("the mapper has to ask again: %v", err)
	}
}
