package configuration

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/url"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/pki"
)

const (
	caCertKey = "ca.crt"
	caKeyKey  = "ca.key"

	renewBefore = 60 * 24 * time.Hour
)

// certificateSecret names the webhooks' Secret, and says whether the manager is to issue what is in it.
func (r *Reconciler) certificateSecret(config *tenancy.Configuration) (key client.ObjectKey, issued bool) {
	name, issued := config.Spec.Overrides.TLSSecretName, config.Spec.EnableTLSReconciler || r.WebhookURL != ""
	if r.Installation.WebhookSecret != "" {
		name, issued = r.Installation.WebhookSecret, false
	} else if r.Installation.WebhookService != "" {
		name, issued = r.Installation.WebhookService+"-tls", true
	}
	return client.ObjectKey{Namespace: r.Settings.Namespace, Name: name}, issued
}

// ensureCertificate returns the CA in the webhooks' Secret. If the manager is to issue the
// certificate, it does so first. Renewal keeps the CA, so no replica is ever untrusted meanwhile.
func (r *Reconciler) ensureCertificate(ctx context.Context, config *tenancy.Configuration, hosts []string) ([]byte, error) {
	key, issued := r.certificateSecret(config)
	if issued {
		return r.issue(ctx, key.Name, "tenure-webhooks", hosts)
	}
	var secret corev1.Secret
	switch err := r.Client.Get(ctx, key, &secret); {
	case !apierrors.IsNotFound(err):
		return secret.Data[caCertKey], err
	case r.Installation.WebhookSecret != "":
		return nil, fmt.Errorf("the webhooks have no certificate: the Secret %s, which --webhook-secret names, does not exist", key)
	}
	return nil, fmt.Errorf("the webhooks have no certificate: create the TLS Secret %s, or set spec.enableTLSReconciler", key)
}

// ensureProxyCertificate uses an authority of its own, since every user of the proxy must trust that one.
func (r *Reconciler) ensureProxyCertificate(ctx context.Context) (err error) {
	if r.Installation.ProxySecret != "" {
		_, err = r.issue(ctx, r.Installation.ProxySecret, "tenure-proxy", r.Installation.ProxyHosts)
	}
	return err
}

// issue writes a certificate to a Secret, unless that holds a good one, and returns its CA.
func (r *Reconciler) issue(ctx context.Context, name, authority string, hosts []string) ([]byte, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.Settings.Namespace, Name: name}}
	if _, err := controllerutil.CreateOrUpdate(ctx, r.Client, secret, func() error { return renew(secret, authority, hosts) }); err != nil {
		return nil, fmt.Errorf("writing the Secret %s/%s: %w", secret.Namespace, name, err)
	}
	return secret.Data[caCertKey], nil
}

func renew(secret *corev1.Secret, authority string, hosts []string) error {
	ca := pki.KeyPair{Cert: secret.Data[caCertKey], Key: secret.Data[caKeyKey]}
	serving := pki.KeyPair{Cert: secret.Data[corev1.TLSCertKey], Key: secret.Data[corev1.TLSPrivateKeyKey]}
	horizon := time.Now().Add(renewBefore)
	if serving.Serves(ca.Cert, horizon, hosts...) {
		return nil
	}

	serving, err := ca.IssueServer(hosts...)
	if err != nil || !serving.Serves(ca.Cert, horizon, hosts...) {
		if ca, err = pki.NewAuthority(authority); err != nil {
			return err
		}
		if serving, err = ca.IssueServer(hosts...); err != nil {
			return err
		}
	}
	if secret.ResourceVersion == "" {
		secret.Type = corev1.SecretTypeTLS
	}
	secret.Data = map[string][]byte{
		caCertKey: ca.Cert, caKeyKey: ca.Key, corev1.TLSCertKey: serving.Cert, corev1.TLSPrivateKeyKey: serving.Key,
	}
	return nil
}

func hostsOf(addresses ...registration.WebhookClientConfig) []string {
	hosts := sets.New[string]()
	for _, address := range addresses {
		if service := address.Service; service != nil {
			hosts.Insert(service.Name + "." + service.Namespace + ".svc")
		} else if parsed, err := url.Parse(*address.URL); err == nil {
			hosts.Insert(parsed.Hostname())
		}
	}
	return sets.List(hosts)
}

// Certificate returns the webhooks' current certificate, so that a new one is served without a restart.
func (r *Reconciler) Certificate(ctx context.Context) (*tls.Certificate, error) {
	var key client.ObjectKey
	r.Model.Read(func(m *model.Model) { key, _ = r.certificateSecret(m.Configuration()) })
	var secret corev1.Secret
	if err := r.Client.Get(ctx, key, &secret); err != nil {
		return nil, fmt.Errorf("reading the webhook certificate: %w", err)
	}
	certificate, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, fmt.Errorf("the Secret %s holds no usable certificate: %w", key, err)
	}
	return &certificate, nil
}
