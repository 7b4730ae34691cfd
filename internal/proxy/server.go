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
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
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

// endpoint is a listener with what serves it.
type endpoint struct {
	http     *http.Server
	listener net.Listener
}

// newEndpoint serves plain HTTP if config is nil.
func newEndpoint(listener net.Listener, config *tls.Config, h http.Handler, log logr.Logger) endpoint {
	return endpoint{listener: listener, http: &http.Server{
		Handler: h, TLSConfig: config, MaxHeaderBytes: maxReadHeaderBytes, ReadHeaderTimeout: serve.ReadHeaderLimit, IdleTimeout: serve.IdleLimit,
		HTTP2:       &http.HTTP2Config{MaxConcurrentStreams: maxStreams, SendPingTimeout: serve.IdleLimit, WriteByteTimeout: serve.ReadHeaderLimit},
		BaseContext: func(net.Listener) context.Context { return logr.NewContext(context.Background(), log) },
		// These are failed handshakes, which any port scan causes.
		ErrorLog: slog.NewLogLogger(logr.ToSlogHandler(log), slog.LevelDebug),
	}}
}

func (e endpoint) serve() error {
	if e.http.TLSConfig != nil {
		return e.http.ServeTLS(e.listener, "", "")
	}
	return e.http.Serve(e.listener)
}

// credentialEndpoint returns the endpoint for callers with Kubernetes credentials.
func credentialEndpoint(ctx context.Context, mgr ctrl.Manager, h *handler, options Options) (endpoint, error) {
	var config *tls.Config
	if options.TLS {
		certificate, err := certwatcher.New(options.CertFile, options.KeyFile)
		if err != nil {
			return endpoint{}, fmt.Errorf("loading --ssl-cert-path and --ssl-key-path: %w", err)
		}
		if err := mgr.Add(certificate); err != nil {
			return endpoint{}, err
		}
		// A client certificate is verified with each request, so that a bad one gets a Status and a new CA counts at once.
		config = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: certificate.GetCertificate}
		if options.accepts(certificateMethod) {
			config.ClientAuth = tls.RequestClientCert
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(options.ListenHost, strconv.Itoa(options.ListenPort)))
	return newEndpoint(listener, config, h, h.log), err
}

// server is the listening side of a replica.
type server struct {
	endpoints []endpoint
	streams   *streams
	delay     time.Duration
}

func newServer(ctx context.Context, mgr ctrl.Manager, h *handler, options Options) (*server, error) {
	s := &server{streams: h.streams, delay: options.ShutdownDelay}
	if options.Overlay.Interface != "" {
		peers, err := overlayEndpoint(mgr, h, options.Overlay)
		if err != nil {
			return nil, err
		}
		s.endpoints = append(s.endpoints, peers)
	}
	if !options.overlayOnly() {
		ordinary, err := credentialEndpoint(ctx, mgr, h, options)
		if err != nil {
			return nil, err
		}
		s.endpoints = append(s.endpoints, ordinary)
	}
	return s, nil
}

// serve answers requests until the context ends, and then finishes those in flight.
func (s *server) serve(ctx context.Context) error {
	failed := make(chan error, len(s.endpoints))
	for _, e := range s.endpoints {
		go func() { failed <- e.serve() }()
	}
	select {
	case err := <-failed:
		return fmt.Errorf("serving: %w", err)
	case <-ctx.Done():
	}

	time.Sleep(s.delay)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), serve.DrainLimit)
	defer cancel()
	endStreams := sync.OnceFunc(func() { close(s.streams.stopping) })
	var draining errgroup.Group
	for _, e := range s.endpoints {
		// Clients hear that the connection is closing before their watches end, and so resume elsewhere.
		e.http.RegisterOnShutdown(endStreams)
		draining.Go(func() error { return serve.Drain(ctx, e.http) })
	}
	err := draining.Wait()
	s.streams.await(ctx)
	return err
}
