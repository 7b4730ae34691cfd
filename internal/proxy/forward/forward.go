// Package forward passes a request to the API server with the caller's rights and no others.
package forward

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/tenure-project/tenure/internal/proxy/authn"
	"github.com/tenure-project/tenure/internal/proxy/metrics"
)

// Forwarder forwards requests.
type Forwarder struct {
	server  *url.URL
	headers Headers
	// anonymous adds no credential, and privileged the proxy's own.
	anonymous, privileged transports
	buffers               bufferPool
}

// Upgrades need HTTP/1.1, and everything else shares HTTP/2 connections.
type transports struct{ plain, upgrade http.RoundTripper }

// New returns a forwarder to the API server of the proxy's own config.
func New(config *rest.Config, headers Headers) (*Forwarder, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("finding the API server: %w", err)
	}
	f := &Forwarder{server: server, headers: headers}
	if f.anonymous, err = newTransports(rest.AnonymousClientConfig(config)); err == nil {
		f.privileged, err = newTransports(rest.CopyConfig(config))
	}
	return f, err
}

func newTransports(config *rest.Config) (t transports, err error) {
	// Bodies pass as they are, and a caller without a User-Agent gets none.
	config.DisableCompression, config.UserAgent = true, ""
	if t.plain, err = rest.TransportFor(config); err == nil {
		config.NextProtos = []string{"http/1.1"}
		t.upgrade, err = rest.TransportFor(config)
	}
	return t, err
}

// Forward relays a request and its response. The caller must send a returned error to the client. inspect may be nil.
func (f *Forwarder) Forward(w http.ResponseWriter, r *http.Request, who *authn.Identity, inspect Inspector) (failure error) {
	route := f.privileged
	if who.Token != "" {
		route = f.anonymous
	}
	transport := route.plain
	if httpstream.IsUpgradeRequest(r) {
		transport = route.upgrade
	}
	metrics.UpstreamRequests.WithLabelValues("forwarded").Inc()
	(&httputil.ReverseProxy{
		// Hop-by-hop headers are gone by now, so a client's Connection header cannot remove what is set here.
		Rewrite: func(request *httputil.ProxyRequest) {
			f.setURL(request)
			f.headers.rewrite(request, who)
		},
		Transport:      transport,
		BufferPool:     &f.buffers,
		ModifyResponse: inspect,
		ErrorHandler:   func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
		// It reports only streams that broke, which the client sees for itself.
		ErrorLog: silent,
	}).ServeHTTP(w, r)
	return failure
}

var silent = log.New(io.Discard, "", 0)

// setURL points the request at the API server, and keeps the path and query byte for byte.
func (f *Forwarder) setURL(request *httputil.ProxyRequest) {
	in, target := request.In.URL, *f.server
	target.RawPath = strings.TrimSuffix(f.server.EscapedPath(), "/") + in.EscapedPath()
	target.Path = strings.TrimSuffix(f.server.Path, "/") + in.Path
	// One character such as "|" makes Go encode the whole path anew, which turns %2F into a slash.
	// An opaque path is sent as it is, unless it starts like a host or would split the request line.
	if raw := in.RawPath; strings.HasPrefix(raw, "/") && !strings.HasPrefix(raw, "//") {
		target.Opaque = strings.TrimSuffix(f.server.EscapedPath(), "/") + strings.ReplaceAll(raw, " ", "%20")
	}
	target.RawQuery, target.ForceQuery = in.RawQuery, in.ForceQuery
	request.Out.URL, request.Out.Host = &target, ""
}

type bufferPool struct{ pool sync.Pool }

type buffer [32 << 10]byte

func (p *bufferPool) Get() []byte {
	if used, found := p.pool.Get().(*buffer); found {
		return used[:]
	}
	return new(buffer)[:]
}

func (p *bufferPool) Put(used []byte) { p.pool.Put((*buffer)(used)) }

// Inspector sees an answer before the client does, and may change it. An error discards the answer.
type Inspector func(*http.Response) error

// Peek returns the body of an answer that holds one object, and leaves it to be read again.
func Peek(response *http.Response) ([]byte, error) {
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	return body, err
}

// Until makes a watch end when a context does, as it would if the API server ended it, so that the client asks again.
// That waits until the stream has begun: a refusal that is still on its way must reach the client whole.
func Until(end context.Context, r *http.Request) (*http.Request, Inspector) {
	ctx, cancel := context.WithCancel(r.Context())
	return r.WithContext(ctx), func(response *http.Response) error {
		if response.StatusCode == http.StatusOK {
			response.Body = cleanEnd{response.Body, ctx.Err}
		}
		// This includes the upgrade to a WebSocket.
		if response.StatusCode < http.StatusBadRequest {
			context.AfterFunc(end, cancel)
		}
		return nil
	}
}

type cleanEnd struct {
	io.ReadCloser
	ended func() error
}

func (c cleanEnd) Read(buffer []byte) (int, error) {
	n, err := c.ReadCloser.Read(buffer)
	if errors.Is(c.ended(), context.Canceled) {
		return 0, io.EOF
	}
	return n, err
}
