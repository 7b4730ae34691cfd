// Package serve holds what the manager and the proxy do alike: how they reach the API server and wait for it, and how they
// serve their own clients and shut down.
package serve

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/kube/scheme"
)

const (
	attemptLimit = 5 * time.Second
	// discoveryLimit holds for as long as the mapper is used.
	discoveryLimit = time.Minute
	attemptGap     = 500 * time.Millisecond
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

// Precondition says why a replica may not start yet.
type Precondition func(context.Context, client.Reader) error

// Await returns a mapper that knows the wanted kinds, once the API server answers and serves them, or nil if the context
// ends first. Meanwhile the probes say alive and unready: a replica that exited would be restarted ever more slowly, and
// come back minutes after the API server. One that has just started refuses even those who have rights, so every failure
// is waited out. So is that of the precondition, which may be nil.
func Await(
	ctx context.Context, config *rest.Config, probeAddr string, wanted func(*model.Kind) bool, precondition Precondition,
) (meta.RESTMapper, error) {
	config = rest.CopyConfig(config)
	config.Timeout = discoveryLimit
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	core, coreErr := corev1client.NewForConfigAndClient(config, httpClient)
	mapper, err := apiutil.NewDynamicRESTMapper(config, httpClient)
	if err := errors.Join(coreErr, err); err != nil {
		return nil, err
	}
	live, err := client.New(config, client.Options{Scheme: scheme.New(), Mapper: mapper, HTTPClient: httpClient})
	if err != nil {
		return nil, err
	}
	attempt := func() error {
		err := core.RESTClient().Get().Resource("namespaces").Name(metav1.NamespaceDefault).MaxRetries(0).Timeout(attemptLimit).Do(ctx).Error()
		err = client.IgnoreNotFound(err)
		for _, kind := range model.Kinds {
			if err == nil && wanted(kind) {
				_, err = mapper.RESTMapping(kind.GroupKind(), kind.Version)
			}
		}
		return err
	}
	stop, err := serveProbes(ctx, probeAddr)
	if err != nil {
		return nil, err
	}
	defer stop()
	for attempts := 0; ; attempts++ {
		message, err := "Waiting for the API server, and for it to serve Tenure's CRDs", attempt()
		if err == nil && precondition != nil {
			message, err = "Standing by", precondition(ctx, live)
		}
		if err == nil {
			return mapper, nil
		}
		if attempts%logEvery == 0 {
			logr.FromContextOrDiscard(ctx).Error(err, message)
		}
		select {
		case <-ctx.Done():
			return nil, nil
		case <-time.After(attemptGap):
		}
	}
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
			http.Error(w, "waiting to start; the log says why", http.StatusServiceUnavailable)
		}
	})}
	go func() { _ = server.Serve(listener) }()
	return func() { _, _ = server.Close(), listener.Close() }, nil
}
