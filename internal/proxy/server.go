package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"
)

const (
	// Up to here, a request that is too large gets a Status. Beyond, the HTTP server refuses it.
	maxReadHeaderBytes = 1 << 20
	readHeaderLimit    = 30 * time.Second
	idleLimit          = 90 * time.Second
	// drainLimit stays below a Pod's default grace period.
	drainLimit = 20 * time.Second
	// maxStreams lets one connection carry all the informers of a large controller.
	maxStreams = 1000
)

// streams ends the requests that would otherwise outlast a shutdown.
type streams struct {
	stopping chan struct{}
	// open is held for reading by each stream. The HTTP server does not wait for upgraded ones.
	open sync.RWMutex
}

func (s *streams) untilShutdown(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-s.stopping:
			cancel()
		case <-ctx.Done():
		}
	}()
	s.open.RLock()
	return ctx, func() {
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

// server is the listening side of a replica.
type server struct {
	http     *http.Server
	listener net.Listener
	streams  *streams
	delay    time.Duration
}

func newServer(ctx context.Context, mgr ctrl.Manager, h *handler, options Options) (*server, error) {
	s := &server{streams: h.streams, delay: options.ShutdownDelay, http: &http.Server{
		Handler: h, MaxHeaderBytes: maxReadHeaderBytes, ReadHeaderTimeout: readHeaderLimit, IdleTimeout: idleLimit,
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: maxStreams, SendPingTimeout: idleLimit, WriteByteTimeout: readHeaderLimit},
		// These are failed handshakes, which any port scan causes.
		ErrorLog: slog.NewLogLogger(logr.ToSlogHandler(h.log), slog.LevelDebug),
	}}
	if options.TLS {
		certificate, err := certwatcher.New(options.CertFile, options.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("loading --ssl-cert-path and --ssl-key-path: %w", err)
		}
		if err := mgr.Add(certificate); err != nil {
			return nil, err
		}
		// A client certificate is verified with each request, so that a bad one gets a Status and a new CA counts at once.
		s.http.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: certificate.GetCertificate}
		if options.accepts(certificateMethod) {
			s.http.TLSConfig.ClientAuth = tls.RequestClientCert
		}
	}
	var err error
	s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(options.ListenHost, strconv.Itoa(options.ListenPort)))
	return s, err
}

// serve answers requests until the context ends, and then finishes those in flight.
func (s *server) serve(ctx context.Context) error {
	failed := make(chan error, 1)
	go func() {
		if s.http.TLSConfig != nil {
			failed <- s.http.ServeTLS(s.listener, "", "")
		} else {
			failed <- s.http.Serve(s.listener)
		}
	}()
	select {
	case err := <-failed:
		return fmt.Errorf("serving: %w", err)
	case <-ctx.Done():
	}

	time.Sleep(s.delay)
	// Clients hear that the connection is closing before their watches end, and so resume elsewhere.
	s.http.RegisterOnShutdown(func() { close(s.streams.stopping) })
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainLimit)
	defer cancel()
	if err := s.http.Shutdown(ctx); errors.Is(err, context.DeadlineExceeded) {
		return s.http.Close()
	}
	s.streams.await(ctx)
	return nil
}
