package filter

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/apis/audit"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/tenure-project/tenure/internal/proxy/metrics"
	"github.com/tenure-project/tenure/internal/proxy/reply"
	"github.com/tenure-project/tenure/internal/proxy/wire"
)

const maxStatusBytes, windowBytes = 1 << 20, 64 << 10

// relayedHeaders are the only API server headers that reach the client.
var relayedHeaders = []string{"Warning", "X-Kubernetes-Pf-Flowschema-Uid", "X-Kubernetes-Pf-Prioritylevel-Uid"}

// upstream is the API server, reached with the proxy's rights. A bare transport follows no redirect.
type upstream struct {
	server *url.URL
	// Watches use one transport, gets and lists the other.
	watches, reads http.RoundTripper
}

func newUpstream(config *rest.Config) (upstream, error) {
	config = rest.CopyConfig(config)
	config.DisableCompression = true
	server, _, serverErr := rest.DefaultServerUrlFor(config)
	narrow := rest.CopyConfig(config)
	// client-go reuses a transport for equal settings, and the window must not reach forwarded requests.
	narrow.NextProtos = []string{"h2"}
	narrow.WrapTransport = transport.Wrappers(narrowWindow, config.WrapTransport)
	shared, sharedErr := rest.TransportFor(narrow)
	config.NextProtos = []string{"http/1.1"}
	own, err := rest.TransportFor(config)
	return upstream{server: server, watches: shared, reads: newConnectionPool(own, shared)}, cmp.Or(serverErr, sharedErr, err)
}

// narrowWindow bounds what the API server may send ahead of a reader. Go's default is 4 MiB for each request.
func narrowWindow(outer http.RoundTripper) http.RoundTripper {
	switch inner := outer.(type) {
	case *http.Transport:
		if inner.HTTP2 == nil {
			inner.HTTP2 = &http.HTTP2Config{MaxReceiveBufferPerStream: windowBytes}
		}
	case utilnet.RoundTripperWrapper:
		narrowWindow(inner.WrappedRoundTripper())
	}
	return outer
}

// fetch makes a GET with the proxy's rights, and copies none of the client's headers. It returns the body of a 200 in the current
// format.
func (r *read) fetch(ctx context.Context, path string, query url.Values, list bool) (io.ReadCloser, error) {
	return r.fetchAs(ctx, r.format, path, query, list)
}

func (r *read) fetchAs(ctx context.Context, format wire.Format, path string, query url.Values, list bool) (io.ReadCloser, error) {
	target := *r.upstream.server
	target.Path, target.RawPath, target.RawQuery = strings.TrimSuffix(target.Path, "/")+path, "", query.Encode()
	request := &http.Request{Method: http.MethodGet, URL: &target, Header: http.Header{}}
	request.Header.Set("Accept", format.Accept(list))
	request.Header.Set(audit.HeaderAuditID, r.auditID)

	metrics.UpstreamRequests.WithLabelValues("filtered").Inc()
	route := r.upstream.reads
	if query.Has(watchParameter) {
		route = r.upstream.watches
	}
	response, err := route.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	r.relayed.Do(func() { r.relay(response.Header) })
	if response.StatusCode == http.StatusOK && format.Matches(response.Header.Get("Content-Type")) {
		return response.Body, nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return nil, errNotAcceptable
	}
	return nil, r.clientError(statusIn(response))
}

// The decoders read in small pieces, and HTTP/2 would acknowledge each with a write of its own.
var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 64<<10) }}

// scanList reads a body to its end, and closes it.
func (r *read) scanList(ctx context.Context, body io.ReadCloser, envelope *wire.Envelope, visit func(*wire.Item) error) error {
	defer body.Close()
	buffered, _ := readers.Get().(*bufio.Reader)
	defer readers.Put(buffered)
	defer buffered.Reset(nil)
	buffered.Reset(body)
	// The decoder keeps its buffer, so the largest item is charged until the end.
	largest := &hold{share: r.share}
	defer largest.release()
	items := r.metered(ctx, buffered, largest)
	err := r.format.Codec().ScanList(items, envelope, func(item *wire.Item) error {
		items.read = 0
		return visit(item)
	})
	return cmp.Or(items.refusal, err)
}

func (r *read) relay(header http.Header) {
	r.w.Header().Set(audit.HeaderAuditID, r.auditID)
	for _, name := range relayedHeaders {
		for _, value := range header[name] {
			r.w.Header().Add(name, value)
		}
	}
}

func statusIn(response *http.Response) *metav1.Status {
	status := &metav1.Status{}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxStatusBytes))
	if err == nil {
		_, _, err = scheme.Codecs.UniversalDeserializer().Decode(body, nil, status)
	}
	if err != nil || status.Code != int32(response.StatusCode) {
		retryAfter, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		generic := apierrors.NewGenericServerResponse(response.StatusCode, http.MethodGet, schema.GroupResource{}, "", "", retryAfter, false)
		*status = generic.Status()
	}
	return status
}

// clientError returns the part of an API server error that the caller may see.
func (r *read) clientError(status *metav1.Status) error {
	switch status.Code {
	case http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusGone,
		http.StatusUnprocessableEntity, http.StatusTooManyRequests, http.StatusGatewayTimeout:
		// The continue token contains an object's key, which may be hidden.
		sanitized := &apierrors.StatusError{ErrStatus: *status}
		sanitized.ErrStatus.ListMeta = metav1.ListMeta{}
		return sanitized
	case http.StatusNotAcceptable:
		return errNotAcceptable
	case http.StatusInternalServerError:
		// A failure to decode or convert names the object.
		r.log.Info("The API server failed an elevated read", "auditID", r.auditID, "message", status.Message)
		return reply.Refusal(status.Code, metav1.StatusReasonInternalError,
			"the API server failed; the proxy's log has the cause under audit ID %s", r.auditID)
	}
	return fmt.Errorf("the API server answered an elevated read with %d: %s", status.Code, status.Message)
}

const (
	maxConnections = parallelSegments
	// connectionTimeout is longer than the API server's 60s request timeout. HTTP/1.1 has no ping to detect a dead connection.
	connectionTimeout = 70 * time.Second
)

// connectionPool sends a few gets and lists at a time over dedicated HTTP/1.1 connections. That costs both ends less CPU than
// HTTP/2, and a long list does not delay watch events. When all are busy, requests share the HTTP/2 connection.
type connectionPool struct {
	own, shared http.RoundTripper
	busy        chan struct{}
}

func newConnectionPool(own, shared http.RoundTripper) *connectionPool {
	return &connectionPool{own: own, shared: shared, busy: make(chan struct{}, maxConnections)}
}

// RoundTrip holds a connection until the body is closed or the request's context ends.
func (l *connectionPool) RoundTrip(request *http.Request) (*http.Response, error) {
	select {
	case l.busy <- struct{}{}:
	default:
		return l.shared.RoundTrip(request)
	}
	ctx, cancel := context.WithTimeout(request.Context(), connectionTimeout)
	free := sync.OnceFunc(func() { <-l.busy })
	forget := context.AfterFunc(ctx, free)
	leave := func() { forget(); cancel(); free() }

	response, err := l.own.RoundTrip(request.WithContext(ctx))
	if err != nil {
		leave()
		return nil, err
	}
	response.Body = pooledBody{response.Body, leave}
	return response, nil
}

type pooledBody struct {
	io.ReadCloser
	leave func()
}

func (b pooledBody) Close() error {
	defer b.leave()
	return b.ReadCloser.Close()
}
