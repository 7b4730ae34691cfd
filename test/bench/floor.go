package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/process"
	"github.com/tenure-project/tenure/internal/kube/await"
	"github.com/tenure-project/tenure/internal/kube/pki"
)

// The floor is a process of its own, like Tenure's: a reverse proxy and a webhook that do nothing.
const (
	floorFlag      = "floor"
	floorNamespace = "floor"
	floorWebhook   = "/admit"
)

func (c *cluster) startFloor(ctx context.Context) error {
	var port loopback.Port
	self, err := os.Executable()
	if err := errors.Join(err, loopback.Assign(&port)); err != nil {
		return err
	}
	floor, err := process.Start(exec.Command(self, "-"+floorFlag, c.dir, port.Address()), c.path("floor.log"))
	if err != nil {
		return err
	}
	c.stops = append(c.stops, floor.Kill)
	c.floor, err = c.newServer(port.HTTPS())
	if err != nil {
		return err
	}
	if err := await.Success(ctx, "the proxy that does nothing", c.floor.get(admin, "/version").do); err != nil {
		return err
	}
	return c.api.create(admin, "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
		&registration.ValidatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: "floor"},
			Webhooks: []registration.ValidatingWebhook{{
				Name:              "floor.bench.example.com",
				ClientConfig:      registration.WebhookClientConfig{URL: new(port.HTTPS() + floorWebhook), CABundle: c.plane.CA.Cert},
				NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/metadata.name": floorNamespace}},
				Rules: []registration.RuleWithOperations{{
					Operations: []registration.OperationType{registration.Create},
					Rule:       registration.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
				}},
				SideEffects: new(registration.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			}},
		}).do(ctx)
}

func serveFloor(ctx context.Context, dir, address string) error {
	config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(dir, "admin.kubeconfig"))
	if err != nil {
		return err
	}
	config = rest.AnonymousClientConfig(config)
	config.DisableCompression = true
	transport, transportErr := rest.TransportFor(config)
	target, err := url.Parse(config.Host)
	if err := errors.Join(transportErr, err); err != nil {
		return err
	}

	routes := http.NewServeMux()
	routes.Handle("/", &httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) { request.SetURL(target) }, Transport: transport,
	})
	routes.HandleFunc(floorWebhook, admitAll)
	server, serving := &http.Server{Addr: address, Handler: routes, ReadHeaderTimeout: time.Minute},
		pki.Files(filepath.Join(dir, "serving"))
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return server.ListenAndServeTLS(serving.Cert(), serving.Key())
}

func admitAll(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "that is no admission review", http.StatusBadRequest)
		return
	}
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}
