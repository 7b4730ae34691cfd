// Package metrics holds the proxy's series. None is labelled by user or by raw URL.
package metrics

import (
	"bufio"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	requests = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "capsule_proxy_requests_total", Help: "Requests answered, by route pattern and status.",
	}, []string{"path", "status"})
	responseTime = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "capsule_proxy_response_time_seconds", Help: "Time until the answer's headers, by route pattern.",
		Buckets: prometheus.ExponentialBuckets(0.001, 2.5, 12),
	}, []string{"path"})

	// OpenWatches has the label mode: filtered or forwarded.
	OpenWatches = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "tenure_proxy_open_watches", Help: "Watches that are open now.",
	}, []string{"mode"})
	// CacheLookups has the label cache: token or access.
	CacheLookups = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "tenure_proxy_cache_lookups_total", Help: "Questions about a token or a right, from the cache or not.",
	}, []string{"cache"})
	// CacheMisses is labelled like CacheLookups.
	CacheMisses = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "tenure_proxy_cache_misses_total", Help: "Questions about a token or a right that went to the API server.",
	}, []string{"cache"})
	// UpstreamRequests has the label mode: filtered or forwarded.
	UpstreamRequests = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "tenure_proxy_upstream_requests_total", Help: "Requests sent to the API server for callers, reviews aside.",
	}, []string{"mode"})
	// AuthenticationFailures counts the requests answered with 401.
	AuthenticationFailures = prometheus.NewCounter(prometheus.CounterOpts{
		Name: "tenure_proxy_authentication_failures_total", Help: "Requests without a valid credential.",
	})
)

// All returns every series, to be registered.
func All() []prometheus.Collector {
	return []prometheus.Collector{requests, responseTime, OpenWatches, CacheLookups, CacheMisses, UpstreamRequests, AuthenticationFailures}
}

// Response counts an answer when its headers go out, so that streams count while they are open.
type Response struct {
	http.ResponseWriter
	route string
	began time.Time
	code  int

	// OnBegin, if set, is told the status as it goes out.
	OnBegin func(code int)
}

// Observe starts the clock for a request.
func Observe(w http.ResponseWriter, route string) *Response {
	return &Response{ResponseWriter: w, route: route, began: time.Now()}
}

// Code returns the status, or 0 if none has been sent.
func (r *Response) Code() int { return r.code }

// WriteHeader implements http.ResponseWriter.
func (r *Response) WriteHeader(code int) {
	if code >= http.StatusOK {
		r.count(code)
	}
	r.ResponseWriter.WriteHeader(code)
}

func (r *Response) Write(body []byte) (int, error) {
	r.count(http.StatusOK)
	return r.ResponseWriter.Write(body)
}

// Hijack implements http.Hijacker.
func (r *Response) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(r.ResponseWriter).Hijack()
	if err == nil {
		r.count(http.StatusSwitchingProtocols)
	}
	return conn, buffered, err
}

// Unwrap lets an http.ResponseController flush and set deadlines.
func (r *Response) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r *Response) count(code int) {
	if r.code == 0 {
		if r.code = code; r.OnBegin != nil {
			r.OnBegin(code)
		}
		requests.WithLabelValues(r.route, strconv.Itoa(code)).Inc()
		responseTime.WithLabelValues(r.route).Observe(time.Since(r.began).Seconds())
	}
}
