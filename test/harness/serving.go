package harness

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"testing"
	"time"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
)

// servingTLS returns the settings of a server that the cluster's clients trust.
func (c *Cluster) servingTLS(t *testing.T) *tls.Config {
	t.Helper()
	issued, err := c.ControlPlane.CA.IssueServer(loopback.Host)
	Must(t, err)
	pair, err := tls.X509KeyPair(issued.Cert, issued.Key)
	Must(t, err)
	return &tls.Config{Certificates: []tls.Certificate{pair}}
}

// serveTLS serves on the port, or a free one if it is zero, until stop is called or the test ends.
func serveTLS(t *testing.T, port loopback.Port, settings *tls.Config, handler http.Handler) (_ loopback.Port, stop func()) {
	t.Helper()
	listener, port, err := port.Listen()
	Must(t, err)
	server := &http.Server{
		Handler: handler, TLSConfig: settings, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() { _ = server.ServeTLS(listener, "", "") }()
	stop = func() { _ = server.Close() }
	t.Cleanup(stop)
	return port, stop
}
