package proxy

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure-project/tenure/internal/kube/serve"
)

const (
	// Up to here, a request that is too large gets a Status. Beyond, the HTTP server refuses it.
	maxReadHeaderBytes = 1 << 20
	// maxStreams lets one connection carry all the informers of a large controller.
	maxStreams = 1000
)

// newEndpoints returns the endpoint for NetBird peers, the one for callers with Kubernetes credentials, or both.
func newEndpoints(ctx context.Context, mgr ctrl.Manager, h *handler, options Options) (endpoints []serve.Endpoint, err error) {
	if options.Overlay.Interface != "" {
		peers, err := overlayEndpoint(ctx, mgr, h, options.Overlay)
		if err != nil {
			return nil, err
		}
		endpoints = append(endpoints, peers)
	}
	if options.overlayOnly() {
		return endpoints, nil
	}
	ordinary, err := credentialEndpoint(ctx, mgr, h, options)
	return append(endpoints, ordinary), err
}

// newEndpoint serves plain HTTP if config is nil.
func newEndpoint(ctx context.Context, listener net.Listener, config *tls.Config, h http.Handler, open *streams) serve.Endpoint {
	// The server's own errors are failed handshakes, which any port scan causes.
	e := serve.NewEndpoint(ctx, listener, config, h, slog.LevelDebug)
	e.MaxHeaderBytes = maxReadHeaderBytes
	e.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: maxStreams, SendPingTimeout: serve.IdleLimit, WriteByteTimeout: serve.ReadHeaderLimit}
	// Clients hear that the connection is closing before their watches end, and so resume elsewhere.
	e.RegisterOnShutdown(open.stop)
	return e
}

func credentialEndpoint(ctx context.Context, mgr ctrl.Manager, h *handler, options Options) (serve.Endpoint, error) {
	var config *tls.Config
	if options.TLS {
		certificate, err := certwatcher.New(options.CertFile, options.KeyFile)
		if err != nil {
			return serve.Endpoint{}, fmt.Errorf("loading --ssl-cert-path and --ssl-key-path: %w", err)
		}
		if err := mgr.Add(certificate); err != nil {
			return serve.Endpoint{}, err
		}
		// A client certificate is verified with each request, so that a bad one gets a Status and a new CA counts at once.
		config = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: certificate.GetCertificate}
		if options.accepts(certificateMethod) {
			config.ClientAuth = tls.RequestClientCert
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(options.ListenHost, strconv.Itoa(options.ListenPort)))
	return newEndpoint(ctx, listener, config, h, h.streams), err
}

// streams ends the requests that would otherwise outlast a shutdown.
type streams struct {
	stopping context.Context //nolint:containedctx // It is the server's lifetime, not a call's.
	stop     context.CancelFunc
	// open is held for reading by each stream. The HTTP server does not wait for upgraded ones.
	open sync.RWMutex
}

func (s *streams) untilShutdown(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(s.stopping, cancel)
	s.open.RLock()
	return ctx, func() {
		forget()
		cancel()
		s.open.RUnlock()
	}
}

// await returns once every stream has ended, or the context has.
func (s *streams) await(ctx context.Context) {
	ended := make(chan struct{})
	go func() {
		s.open.Lock()
		defer s.open.Unlock()
		close(ended)
	}()
	select {
	case <-ended:
	case <-ctx.Done():
	}
}
