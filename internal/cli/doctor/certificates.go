package doctor

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/cert"

	"github.com/tenure-project/tenure/internal/kube/pki"
)

const (
	day = 24 * time.Hour
	// A renewal is overdue with less than 30 days and less than a sixth of the lifetime left.
	// The manager renews 60 days ahead, and cert-manager with a third of the lifetime left.
	overdue      = 30 * day
	overdueShare = 6
	// authorityNotice leaves time to reach every user before the manager replaces the proxy's authority.
	authorityNotice = 180 * day
)

func checkCertificates(e *checker) string {
	known(e, "list the webhook configurations", e.Webhooks)
	known(e, "list Deployments", e.Deployments)
	var valid []string
	for _, configuration := range e.ownWebhooks() {
		key, address := configuration.secret(), configuration.Webhooks[0].Address
		pair, leaf := e.checkCertificate("The webhooks' certificate", key)
		if leaf == nil {
			continue
		}
		// Without a bundle, the API server uses its system's authorities, which are unknown here.
		if host := location(address).Hostname(); len(address.CABundle) > 0 && !pair.Serves(address.CABundle, e.Now, host) {
			e.report(Problem, CertificateUntrusted, fmt.Sprintf("The %s %s does not trust the certificate in the Secret %s for %s",
				configuration.Kind, configuration.Name, key, host),
				"The certificate must have that name, and the Secret its issuer as ca.crt, which the manager publishes. "+e.readLog())
		}
		valid = append(valid, "The webhooks' certificate is valid until "+date(leaf.NotAfter))
	}
	if key, mounted := e.proxySecret(); mounted {
		if _, leaf := e.checkCertificate("The proxy's certificate", key); leaf != nil {
			e.checkProxyAuthority(key)
			valid = append(valid, "The proxy's is valid until "+date(leaf.NotAfter))
		}
	}
	if len(valid) == 0 && len(e.findings) == 0 {
		e.report(Unchecked, Unreadable, "There are no webhooks and no proxy to have a certificate", "Fix those first")
	}
	return strings.Join(slices.Compact(valid), ". ")
}

// checkCertificate returns no leaf unless the Secret has a certificate that is valid now.
func (e *checker) checkCertificate(title string, key types.NamespacedName) (pki.KeyPair, *x509.Certificate) {
	secret, ok := known(e, "read the Secret "+key.String(), e.Secrets[key])
	if !ok {
		return pki.KeyPair{}, nil
	}
	title += ", in the Secret " + key.String() + ","
	fix := "If cert-manager or you issue it, renew it there. Otherwise the manager does. " + e.readLog()
	if secret == nil {
		e.report(Problem, CertificateMissing, title+" does not exist", fix)
		return pki.KeyPair{}, nil
	}
	pair := pki.KeyPair{Cert: secret.Data[corev1.TLSCertKey], Key: secret.Data[corev1.TLSPrivateKeyKey]}
	parsed, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		e.report(Problem, CertificateMissing, title+" is unusable: "+err.Error(), fix)
		return pair, nil
	}
	leaf := parsed.Leaf
	switch left := leaf.NotAfter.Sub(e.Now); {
	case left < 0 || e.Now.Before(leaf.NotBefore):
		e.report(Problem, CertificateExpired,
			fmt.Sprintf("%s is valid only from %s to %s", title, date(leaf.NotBefore), date(leaf.NotAfter)), fix)
		return pair, nil
	case left < min(overdue, leaf.NotAfter.Sub(leaf.NotBefore)/overdueShare):
		e.report(Warning, CertificateExpiring,
			fmt.Sprintf("%s expires on %s and should have been renewed by now", title, date(leaf.NotAfter)), fix)
	}
	return pair, leaf
}

func (e *checker) checkProxyAuthority(key types.NamespacedName) {
	// A certificate from a public issuer comes without a ca.crt.
	authorities, err := cert.ParseCertsPEM(e.Secrets[key].Value.Data["ca.crt"])
	if err != nil {
		return
	}
	last := slices.MaxFunc(authorities, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	if last.NotAfter.Sub(e.Now) < min(authorityNotice, last.NotAfter.Sub(last.NotBefore)/overdueShare) {
		e.report(Warning, AuthorityExpiring,
			fmt.Sprintf("The proxy's authority, in the Secret %s, expires on %s", key, date(last.NotAfter)),
			"Every user's kubeconfig will need the next one. "+
				"If the manager issues it, delete the Secret at a time of your choosing, and hand out the new ca.crt")
	}
}

func date(at time.Time) string { return at.UTC().Format(time.DateOnly) }
