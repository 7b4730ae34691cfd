package install

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/doctor"
	"github.com/tenure-project/tenure/internal/kube/pki"
	"github.com/tenure-project/tenure/internal/proxy/address"
	"github.com/tenure-project/tenure/test/harness"
)

// server is a component that serves the certificate of a Secret on a named port.
type server struct{ component, port, secret, host string }

var servers = []server{
	{"manager", "webhooks", "tenure-webhooks-tls", "tenure-webhooks.tenure-system.svc"},
	{"proxy", "https", "tenure-proxy-tls", "127.0.0.1"},
}

// issueAged returns a certificate with 20 days left.
func issueAged(t *testing.T, authority pki.KeyPair, host string) (pair pki.KeyPair) {
	t.Helper()
	then := time.Now().AddDate(0, 0, -345)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(then))
		var err error
		pair, err = authority.IssueServer(host)
		harness.Must(t, err)
	})
	return pair
}

// forbidRestarts fails the test if it ends with other processes than it has now.
func forbidRestarts(t *testing.T) {
	t.Helper()
	starts := func() map[string]int {
		counts := map[string]int{}
		for _, pod := range slices.Concat(cluster.Pods("manager"), cluster.Pods("proxy")) {
			counts[pod.Name] = pod.Starts()
		}
		return counts
	}
	before := starts()
	t.Cleanup(func() { harness.Must(t, harness.Equal(starts(), before)) })
}

// awaitServed waits until every Pod presents the certificate of a Secret.
func (s server) awaitServed(t *testing.T, from *corev1.Secret) {
	t.Helper()
	want, err := tls.X509KeyPair(from.Data[corev1.TLSCertKey], from.Data[corev1.TLSPrivateKeyKey])
	harness.Must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(from.Data["ca.crt"])
	for _, pod := range cluster.Pods(s.component) {
		harness.Eventually(t, func() error {
			conn, err := tls.Dial("tcp", pod.Port(s.port).Address(), &tls.Config{RootCAs: roots, ServerName: s.host})
			if err != nil {
				return err
			}
			defer conn.Close()
			return harness.Equal(conn.ConnectionState().PeerCertificates[0].SerialNumber.String(), want.Leaf.SerialNumber.String())
		})
	}
}

func (r *release) testRenewal(t *testing.T) {
	forbidRestarts(t)
	before := cluster.ViaService(t, r.owner)
	for _, s := range servers {
		object := secret(t, s.secret)
		authority := pki.KeyPair{Cert: object.Data["ca.crt"], Key: object.Data["ca.key"]}
		aged := issueAged(t, authority, s.host)
		harness.Must(t, cluster.ClusterAdmin.Edit(t, object, func() {
			object.Data[corev1.TLSCertKey], object.Data[corev1.TLSPrivateKeyKey] = aged.Cert, aged.Key
		}))
		harness.Eventually(t, func() error {
			data := secret(t, s.secret).Data
			if renewed := (pki.KeyPair{Cert: data[corev1.TLSCertKey], Key: data[corev1.TLSPrivateKeyKey]}); !renewed.Serves(authority.Cert,
				time.Now().AddDate(0, 11, 0), s.host) {
				return fmt.Errorf("%s was not renewed by the same authority", s.secret)
			}
			return nil
		})
		s.awaitServed(t, secret(t, s.secret))
	}
	// Its connection is new, and its kubeconfig is not.
	harness.Must(t, errors.Join(r.seesOwnNamespace(t, before), r.isConfined(t)))

	published := address.ConfigMap()
	harness.Must(t, r.owner.Get(t.Context(), client.ObjectKeyFromObject(published), published))
	harness.WantEqual(t, published.Data["ca.crt"], string(secret(t, "tenure-proxy-tls").Data["ca.crt"]))
	harness.WantContains(t, published.Data["server"], "https://")

	for _, pod := range cluster.Pods("proxy") {
		if slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
			isAuthorityKey := func(item corev1.KeyToPath) bool { return item.Key == "ca.key" }
			return volume.Secret != nil && (len(volume.Secret.Items) == 0 || slices.ContainsFunc(volume.Secret.Items, isAuthorityKey))
		}) {
			t.Errorf("%s mounts the key of its authority", pod.Name)
		}
	}
}

// testOtherIssuer plays cert-manager, which the release has been told to use.
func (r *release) testOtherIssuer(t *testing.T) {
	forbidRestarts(t)
	authority, err := pki.NewAuthority("another")
	harness.Must(t, err)
	issued := map[string]*corev1.Secret{}
	for _, s := range servers {
		object, aged := secret(t, s.secret), issueAged(t, authority, s.host)
		harness.Must(t, cluster.ClusterAdmin.Edit(t, object, func() {
			object.Data = map[string][]byte{"ca.crt": authority.Cert, corev1.TLSCertKey: aged.Cert, corev1.TLSPrivateKeyKey: aged.Key}
		}))
		issued[s.secret] = object
	}
	for _, s := range servers {
		s.awaitServed(t, issued[s.secret])
	}
	harness.Eventually(t, func() error {
		webhooks := &registration.MutatingWebhookConfiguration{ObjectMeta: harness.Named(webhookName)}
		harness.Must(t, cluster.Refresh(t, webhooks))
		if !bytes.Equal(webhooks.Webhooks[0].ClientConfig.CABundle, authority.Cert) {
			return errors.New("the webhooks do not trust the new authority")
		}
		return errors.Join(r.isConfined(t), r.seesOwnNamespace(t, cluster.ViaService(t, r.owner)))
	})

	// They are due for renewal, but the manager must leave them to their issuer.
	awaitDiagnosis(t, 0, doctor.CertificateExpiring)
	for name, object := range issued {
		harness.Must(t, harness.Equal(secret(t, name).ResourceVersion, object.ResourceVersion))
	}
}
