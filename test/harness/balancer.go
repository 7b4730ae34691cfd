package harness

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
)

// startBalancer simulates the webhook Service. Unlike a Service it picks a manager for each
// request, so that consecutive requests meet different replicas.
func (c *Cluster) startBalancer() (webhookURL string, err error) {
	listener, port, err := loopback.Port(0).Listen()
	if err != nil {
		return "", err
	}
	// A write calls one path and then another, so a single counter would send each path always to one replica.
	var lock sync.Mutex
	turns := map[string]int{}
	transport := &http.Transport{DialTLSContext: c.dialManager, MaxIdleConnsPerHost: 32}
	quiet := log.New(io.Discard, "", 0)
	server := &http.Server{
		Handler: &httputil.ReverseProxy{
			Rewrite: func(request *httputil.ProxyRequest) {
				lock.Lock()
				turn := turns[request.In.URL.Path]
				turns[request.In.URL.Path]++
				lock.Unlock()
				manager := c.readyManager(request.In.Context(), turn)
				request.SetURL(&url.URL{Scheme: "https", Host: manager.Port.Address()})
			},
			Transport: transport,
			ErrorLog:  quiet,
		},
		TLSConfig: &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			secret, err := c.webhookSecret(hello.Context())
			if err != nil {
				return nil, err
			}
			pair, err := tls.X509KeyPair(secret[corev1.TLSCertKey], secret[corev1.TLSPrivateKeyKey])
			return &pair, err
		}},
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          quiet,
	}
	go func() { _ = server.ServeTLS(listener, "", "") }()
	c.stops = append(c.stops, func() { _ = server.Close() })
	return port.HTTPS(), nil
}

// readyManager skips replicas that are not ready, unless none is.
func (c *Cluster) readyManager(ctx context.Context, turn int) *Replica {
	for offset := range c.Managers {
		if manager := c.Managers[(turn+offset)%len(c.Managers)]; manager.ProbePort.CheckReady(ctx) == nil {
			return manager
		}
	}
	return c.Managers[turn%len(c.Managers)]
}

func (c *Cluster) dialManager(ctx context.Context, network, address string) (net.Conn, error) {
	secret, err := c.webhookSecret(ctx)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(secret["ca.crt"])
	return (&tls.Dialer{Config: &tls.Config{RootCAs: roots}}).DialContext(ctx, network, address)
}

func (c *Cluster) webhookSecret(ctx context.Context) (map[string][]byte, error) {
	var secret corev1.Secret
	err := c.ClusterAdmin.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: "capsule-tls"}, &secret)
	return secret.Data, err
}
