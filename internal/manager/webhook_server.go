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

	"github.com/tenure-project/tenure/internal/kube/serve"
)

// webhookServer replaces controller-runtime's server, which stops after the caches do and cancels the requests in flight.
type webhookServer struct {
	handler     http.Handler
	certificate func(context.Context) (*tls.Certificate, error)
}

// serve answers requests until the context is cancelled and the delay has passed. It then finishes the requests in flight.
func (s *webhookServer) serve(ctx context.Context, listener net.Listener, delay time.Duration) error {
	config := &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		return s.certificate(hello.Context())
	}}
	endpoint := serve.NewEndpoint(ctx, listener, config, s.handler, slog.LevelInfo)
	return serve.Run(ctx, "serving the webhooks", delay, func(context.Context) {}, endpoint)
}

func listenForWebhooks(ctx context.Context, options Options) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(options.WebhookHost, strconv.Itoa(options.WebhookPort)))
	if err != nil {
		return nil, fmt.Errorf("serving the webhooks: %w", err)
	}
	return listener, nil
}
