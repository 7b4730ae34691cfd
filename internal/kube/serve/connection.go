// Package serve holds what the manager and the proxy do alike at their edges: how they reach the API server, how they
// wait for it, and how they let their own clients go.
package serve

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

const (
	attemptLimit = 5 * time.Second
	attemptGap   = 500 * time.Millisecond
	// logEvery counts attempts.
	logEvery = 20
)

// Config returns a copy of the config with Tenure's client defaults.
func Config(config *rest.Config, userAgent string) *rest.Config {
	config = rest.CopyConfig(config)
	config.UserAgent = userAgent
	config.WarningHandlerWithContext = rest.NoWarnings{}
	if config.QPS == 0 {
		// API Priority and Fairness does the limiting.
		config.QPS = -1
	}
	return config
}

// Await returns once the API server answers, or the context has ended. Meanwhile the probes say alive and unready: a
// replica that exited would be restarted ever more slowly, and come back minutes after the API server.
func Await(ctx context.Context, config *rest.Config, probeAddr string) error {
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return err
	}
	attempt := func() error {
		ctx, cancel := context.WithTimeout(ctx, attemptLimit)
		defer cancel()
		return core.RESTClient().Get().Resource("namespaces").Name(metav1.NamespaceDefault).MaxRetries(0).Do(ctx).Error()
	}
	// Any other failure is one of configuration, and is better worded where it matters.
	if err = attempt(); !isOutage(err) {
		return nil
	}
	stop, listenErr := serveProbes(ctx, probeAddr)
	if listenErr != nil {
		return listenErr
	}
	defer stop()
	// An API server that has just started refuses even those who have rights, so now every failure counts.
	for attempts := 0; err != nil && !apierrors.IsNotFound(err); attempts++ {
		if attempts%logEvery == 0 {
			logr.FromContextOrDiscard(ctx).Error(err, "Waiting for the API server")
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(attemptGap):
		}
		err = attempt()
	}
	return nil
}

func isOutage(err error) bool {
	var (
		answer  *apierrors.StatusError
		network *net.OpError
	)
	if errors.As(err, &answer) {
		return answer.ErrStatus.Code >= http.StatusInternalServerError || apierrors.IsTooManyRequests(err)
	}
	return (errors.As(err, &network) && network.Op == "dial") || utilnet.IsTimeout(err) || utilnet.IsProbableEOF(err)
}

func serveProbes(ctx context.Context, address string) (stop func(), err error) {
	if address == "" || address == "0" {
		return func() {}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	server := &http.Server{ReadHeaderTimeout: attemptLimit, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/healthz") {
			http.Error(w, "waiting for the API server", http.StatusServiceUnavailable)
		}
	})}
	go func() { _ = server.Serve(listener) }()
	return func() { _, _ = server.Close(), listener.Close() }, nil
}
