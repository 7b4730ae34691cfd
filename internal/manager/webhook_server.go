package manager

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/go-logr/logr"

	"github.com/tenure-project/tenure/internal/kube/serve"
)

// webhookServer replaces controller-runtime's server, which stops after the caches do and cancels the requests in flight.
type webhookServer struct {
	handler     http.Handler
	certificate func(context.Context) (*tls.Certificate, error)
	leaving     serve.Leaving
}

// serve answers requests until the context is cancelled and the delay has passed. It then finishes the requests in flight.
func (s *webhookServer) serve(ctx context.Context, listener net.Listener, delay time.Duration) error {
	uncancelled := context.WithoutCancel(ctx)
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.leaving.Announce(w, r)
			s.handler.ServeHTTP(w, r)
		}),
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			return s.certificate(hello.Context())
		}},
		ReadHeaderTimeout: serve.ReadHeaderLimit, IdleTimeout: serve.IdleLimit,
		BaseContext: func(net.Listener) context.Context { return uncancelled },
		ErrorLog:    slog.NewLogLogger(logr.ToSlogHandler(logr.FromContextOrDiscard(ctx)), slog.LevelInfo),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.ServeTLS(listener, "", "") }()
	select {
	case err := <-failed:
		return fmt.Errorf("serving the webhooks: %w", err)
	case <-ctx.Done():
	}
	s.leaving.Begin()
	time.Sleep(delay)
	drainCtx, cancel := context.WithTimeout(uncancelled, serve.DrainLimit)
	defer cancel()
	return serve.Drain(drainCtx, server)
}

func listenForWebhooks(ctx context.Context, options Options) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(options.WebhookHost, strconv.Itoa(options.WebhookPort)))
	if err != nil {
		return nil, fmt.Errorf("serving the webhooks: %w", err)
	}
	return listener, nil
}
