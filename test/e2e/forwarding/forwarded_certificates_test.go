package forwarding

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenure-project/tenure/internal/kube/pki"
	"github.com/tenure-project/tenure/test/harness"
)

const (
	certificateHeader = "X-Forwarded-Client-Cert"
	loopbackRange     = "127.0.0.0/8"
	// foreignRange is reserved for documentation, so that no test's connection comes from it.
	foreignRange = "192.0.2.0/24"
)

func expired(certificate *x509.Certificate)   { certificate.NotAfter = time.Now().Add(-time.Minute) }
func premature(certificate *x509.Certificate) { certificate.NotBefore = time.Now().Add(time.Hour) }
func nameless(certificate *x509.Certificate) {
	certificate.RawSubject, certificate.Subject.CommonName = nil, ""
}

// issueChanged returns a client certificate that would be good but for the change.
func issueChanged(t *testing.T, authority pki.KeyPair, change func(*x509.Certificate)) pki.KeyPair {
	t.Helper()
	pair := issue(t, authority, "erin", "testers")
	leaf, issuer := parse(t, pair).Leaf, parse(t, authority)
	change(leaf)
	signed, err := x509.CreateCertificate(rand.Reader, leaf, issuer.Leaf, leaf.PublicKey, issuer.PrivateKey)
	harness.Must(t, err)
	return pki.KeyPair{Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), Key: pair.Key}
}

func parse(t *testing.T, pair pki.KeyPair) tls.Certificate {
	t.Helper()
	parsed, err := tls.X509KeyPair(pair.Cert, pair.Key)
	harness.Must(t, err)
	return parsed
}

func certField(content []byte) string { return `Cert="` + url.PathEscape(string(content)) + `"` }

func hashOf(t *testing.T, pair pki.KeyPair) string {
	t.Helper()
	sum := sha256.Sum256(parse(t, pair).Leaf.Raw)
	return hex.EncodeToString(sum[:])
}

func TestForwardedCertificates(t *testing.T) {
	t.Parallel()
	authority, relay := newAuthority(t), cluster.StartRelay(t)
	gateway := anonymous(t, cluster.StartProxy(t, relay.Flag, "--auth-preferred-types=XForwardedClientCert",
		"--trusted-proxy-cidrs="+foreignRange+","+loopbackRange, "--xfcc-ca-file="+writeFile(t, authority.Cert)))
	erin, frank := issue(t, authority, "erin", "testers"), issue(t, authority, "frank")
	good := certField(erin.Cert)

	for name, value := range map[string]string{
		"a certificate alone":  good,
		"its hash":             "Hash=" + hashOf(t, erin) + ";" + good,
		"its hash in capitals": good + ";Hash=" + strings.ToUpper(hashOf(t, erin)),
		"a quoted field":       `By=spiffe://example.com/gateway;Subject="CN=frank,O=\"a;b\"";` + good,
	} {
		t.Run("admits "+name, func(t *testing.T) {
			identity := whoAmI(http.Header{certificateHeader: {value}}).as(t, gateway).identity(t)
			harness.WantEqual(t, identity.Username, "erin")
			harness.WantEqual(t, identity.Groups, []string{authenticated, "testers"})
		})
	}
	for name, values := range map[string][]string{
		"no header":             nil,
		"two headers":           {good, good},
		"two elements":          {good + "," + certField(frank.Cert)},
		"two certificates":      {certField(slices.Concat(erin.Cert, frank.Cert))},
		"a subject alone":       {`Subject="CN=erin";Hash=` + hashOf(t, erin)},
		"another's hash":        {"Hash=" + hashOf(t, frank) + ";" + good},
		"an open quote":         {strings.TrimSuffix(good, `"`)},
		"an expired one":        {certField(issueChanged(t, authority, expired).Cert)},
		"one not yet valid":     {certField(issueChanged(t, authority, premature).Cert)},
		"one without a name":    {certField(issueChanged(t, authority, nameless).Cert)},
		"one of another issuer": {certField(issue(t, cluster.ControlPlane.CA, "erin").Cert)},
	} {
		t.Run("rejects "+name, func(t *testing.T) {
			wantRejected(t, gateway, http.Header{certificateHeader: values}, http.StatusUnauthorized)
		})
	}
	t.Run("keeps the header from the API server", func(t *testing.T) {
		path := uniquePath()
		get(path, http.Header{certificateHeader: {good}}).as(t, gateway).wantStatus(t, http.StatusForbidden)
		harness.WantEqual(t, relay.Requests(path)[0].Header.Values(certificateHeader), nil)
	})
}

func TestForwardedCertificatesWithoutAnAuthority(t *testing.T) {
	t.Parallel()
	const header = "X-Gateway-Cert"
	gateway := anonymous(t, cluster.StartProxy(t, "--auth-preferred-types=XForwardedClientCert",
		"--trusted-proxy-cidrs="+loopbackRange, "--client-ca-file=", "--xfcc-header-name="+header))
	authority := newAuthority(t)
	good := certField(issue(t, authority, "erin").Cert)

	harness.WantEqual(t, whoAmI(http.Header{header: {good}}).as(t, gateway).identity(t).Username, "erin")
	wantRejected(t, gateway, http.Header{certificateHeader: {good}}, http.StatusUnauthorized)
	wantRejected(t, gateway, http.Header{header: {certField(issueChanged(t, authority, expired).Cert)}}, http.StatusUnauthorized)
	wantRejected(t, gateway, http.Header{header: {certField(issueChanged(t, authority, premature).Cert)}}, http.StatusUnauthorized)
}

func TestForwardedCertificatesAreOffByDefault(t *testing.T) {
	t.Parallel()
	header := http.Header{certificateHeader: {certField(issue(t, cluster.ControlPlane.CA, "erin").Cert)}}
	wantRejected(t, anonymous(t, cluster.Proxies[0]), header, http.StatusUnauthorized)
}

func TestPeerOutsideTheTrustedRanges(t *testing.T) {
	t.Parallel()
	proxy := cluster.StartProxy(t, "--trusted-proxy-cidrs="+foreignRange,
		"--auth-preferred-types=TLSCertificate,BearerToken,XForwardedClientCert")
	visitor := anonymous(t, proxy)
	erin := issue(t, cluster.ControlPlane.CA, "erin")

	wantRejected(t, visitor, nil, http.StatusForbidden)
	wantRejected(t, visitor, bearer(danaToken), http.StatusForbidden)
	wantRejected(t, visitor, http.Header{certificateHeader: {certField(erin.Cert)}}, http.StatusForbidden)
	wantRejected(t, withCertificate(t, visitor, erin), http.Header{"X-Forwarded-For": {"192.0.2.1"}, "X-Real-Ip": {"192.0.2.1"}},
		http.StatusForbidden)
	harness.WantEqual(t, get("/_healthz", nil).as(t, visitor).want(t, http.StatusOK).body, "ok")
}
