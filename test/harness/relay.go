package harness

import (
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure-project/tenure/internal/kubeconfig"
	"github.com/tenure-project/tenure/internal/sandbox/loopback"
)

// Relay stands between a proxy and the API server, to show what the proxy sends and to play an outage.
type Relay struct {
	// Flag makes a proxy use the relay.
	Flag string

	cluster  *Cluster
	upstream http.Handler
	port     loopback.Port
	stop     func()

	lock     sync.Mutex
	requests []RelayedRequest
}

// RelayedRequest is a request as the proxy sent it.
type RelayedRequest struct {
	// URI is the path and query, byte for byte.
	URI      string
	Protocol string
	Header   http.Header
}

// StartRelay runs a relay until the test ends.
func (c *Cluster) StartRelay(t *testing.T) *Relay {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", c.path("proxy.kubeconfig"))
	Must(t, err)
	apiServer, err := url.Parse(config.Host)
	Must(t, err)
	settings, err := rest.TLSConfigFor(config)
	Must(t, err)
	r := &Relay{cluster: c, upstream: &httputil.ReverseProxy{
		Rewrite:       func(request *httputil.ProxyRequest) { request.SetURL(apiServer) },
		Transport:     &http.Transport{TLSClientConfig: settings, DisableCompression: true, MaxIdleConnsPerHost: 32},
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	}}
	r.Restore(t)

	config.Host = r.port.HTTPS()
	file := c.path(UniqueName("relay") + ".kubeconfig")
	Must(t, kubeconfig.Write(file, config))
	r.Flag = "--kubeconfig=" + file
	return r
}

// Cut drops the open connections and refuses new ones.
func (r *Relay) Cut() { r.stop() }

// Restore ends a Cut.
func (r *Relay) Restore(t *testing.T) {
	t.Helper()
	r.port, r.stop = serveTLS(t, r.port, r.cluster.servingTLS(t), http.HandlerFunc(r.pass))
}

// Requests returns those so far whose URI contains the text, oldest first.
func (r *Relay) Requests(text string) []RelayedRequest {
	r.lock.Lock()
	defer r.lock.Unlock()
	return slices.DeleteFunc(slices.Clone(r.requests), func(request RelayedRequest) bool { return !strings.Contains(request.URI, text) })
}

func (r *Relay) pass(w http.ResponseWriter, request *http.Request) {
	r.lock.Lock()
	r.requests = append(r.requests, RelayedRequest{URI: request.RequestURI, Protocol: request.Proto, Header: request.Header.Clone()})
	r.lock.Unlock()
	r.upstream.ServeHTTP(w, request)
}
