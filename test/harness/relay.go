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
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
)

// Relay stands between a replica and the API server, to show what the replica sends and to simulate an outage.
type Relay struct {
	// Flag makes a proxy use the relay, and ManagerFlag a manager.
	Flag, ManagerFlag string

	cluster  *Cluster
	upstream http.Handler
	port     loopback.Port
	stop     func()

	lock     sync.Mutex
	requests []RelayedRequest
	hold     atomic.Pointer[hold]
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

	r.Flag, r.ManagerFlag = r.flagFor(t, "proxy"), r.flagFor(t, "manager")
	return r
}

func (r *Relay) flagFor(t *testing.T, role string) string {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", r.cluster.path(role+".kubeconfig"))
	Must(t, err)
	config.Host = r.port.HTTPS()
	file := r.cluster.path(UniqueName("relay") + ".kubeconfig")
	Must(t, sandbox.WriteKubeconfig(file, config))
	return "--kubeconfig=" + file
}

// Hold makes the answers to some requests hang after their headers, open ones included, until release is called.
func (r *Relay) Hold(matches func(*http.Request) bool) (release func()) {
	h := &hold{matches, make(chan struct{})}
	r.hold.Store(h)
	return sync.OnceFunc(func() { close(h.released) })
}

type hold struct {
	matches  func(*http.Request) bool
	released chan struct{}
}

// heldWriter calls wait before each part of a body.
type heldWriter struct {
	http.ResponseWriter
	wait func()
}

func (w heldWriter) Write(part []byte) (int, error) {
	w.wait()
	return w.ResponseWriter.Write(part)
}

func (w heldWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Cut drops the open connections and refuses new ones.
func (r *Relay) Cut() { r.stop() }

// Restore ends a Cut.
func (r *Relay) Restore(t *testing.T) {
	t.Helper()
	r.port, r.stop = serveTLS(t, r.port, r.cluster.servingTLS(t), http.HandlerFunc(r.forward))
}

// Requests returns those so far whose URI contains the text, oldest first.
func (r *Relay) Requests(text string) []RelayedRequest {
	r.lock.Lock()
	defer r.lock.Unlock()
	return slices.DeleteFunc(slices.Clone(r.requests), func(request RelayedRequest) bool { return !strings.Contains(request.URI, text) })
}

func (r *Relay) forward(w http.ResponseWriter, request *http.Request) {
	r.lock.Lock()
	r.requests = append(r.requests, RelayedRequest{URI: request.RequestURI, Protocol: request.Proto, Header: request.Header.Clone()})
	r.lock.Unlock()
	wait := func() {
		if h := r.hold.Load(); h != nil && h.matches(request) {
			select {
			case <-h.released:
			case <-request.Context().Done():
			}
		}
	}
	r.upstream.ServeHTTP(heldWriter{w, wait}, request)
	wait()
}
