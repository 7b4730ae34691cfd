package forwarding

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/internal/kube/pki"
	"github.com/tenure-project/tenure/test/harness"
)

func TestProbesNeedNoCredentials(t *testing.T) {
	t.Parallel()
	probes := plainClient(t, cluster.Proxies[0].ProbePort)
	for _, path := range []string{"/healthz", "/healthz/", "/readyz", "/readyz/"} {
		harness.WantEqual(t, get(path, nil).as(t, probes).want(t, http.StatusOK).body, "ok")
	}
	get("/api", nil).as(t, probes).want(t, http.StatusNotFound)
	harness.WantEqual(t, get("/_healthz", nil).as(t, anonymous(t, cluster.Proxies[0])).want(t, http.StatusOK).body, "ok")
}

func TestOldTLSIsRejected(t *testing.T) {
	t.Parallel()
	handshake := func(version uint16) error {
		settings, err := rest.TLSConfigFor(cluster.ClusterAdmin.Config)
		harness.Must(t, err)
		settings.MinVersion, settings.MaxVersion = version, version
		connection, err := (&tls.Dialer{Config: settings}).DialContext(t.Context(), "tcp", cluster.Proxies[0].Port.Address())
		if err != nil {
			return err
		}
		return connection.Close()
	}
	harness.Must(t, handshake(tls.VersionTLS12))
	harness.WantContains(t, fmt.Sprint(handshake(tls.VersionTLS11)), "remote error", "protocol version")
}

func TestCertificatesAreReloaded(t *testing.T) {
	t.Parallel()
	serving, clientCAFile := pki.Files(filepath.Join(t.TempDir(), "serving")), filepath.Join(t.TempDir(), "clients.crt")
	serveWith := func(authority pki.KeyPair) {
		pair, err := authority.IssueServer(loopback.Host)
		harness.Must(t, err)
		harness.Must(t, serving.Save(pair))
	}
	older, newer := newAuthority(t), newAuthority(t)
	serveWith(older)
	harness.Must(t, os.WriteFile(clientCAFile, older.Cert, 0o600))
	visitor := anonymous(t, cluster.StartProxy(t, "--ssl-cert-path="+serving.Cert(), "--ssl-key-path="+serving.Key(),
		"--client-ca-file="+clientCAFile))

	// A new certificate each time brings a new connection.
	connect := func(trusted, issuer pki.KeyPair, code int) error {
		user := withCertificate(t, visitor, issue(t, issuer, "erin")).With(t, func(config *rest.Config) { config.CAData = trusted.Cert })
		got, err := whoAmI(nil).try(t, user)
		if err != nil {
			return err
		}
		return got.hasCode(code)
	}
	harness.Must(t, connect(older, older, http.StatusCreated))
	harness.Must(t, connect(older, newer, http.StatusUnauthorized))

	serveWith(newer)
	harness.Eventually(t, func() error { return connect(newer, older, http.StatusCreated) })

	connected := withCertificate(t, visitor, issue(t, older, "erin")).With(t, func(config *rest.Config) { config.CAData = newer.Cert })
	whoAmI(nil).as(t, connected).want(t, http.StatusCreated)
	harness.Must(t, os.WriteFile(clientCAFile, newer.Cert, 0o600))
	harness.Eventually(t, func() error { return connect(newer, newer, http.StatusCreated) })
	harness.Must(t, connect(newer, older, http.StatusUnauthorized))
	whoAmI(nil).as(t, connected).wantStatus(t, http.StatusUnauthorized)
}

func TestHeaderLimit(t *testing.T) {
	t.Parallel()
	padding := func(kibibytes int) http.Header {
		return http.Header{"X-Padding": slices.Repeat([]string{strings.Repeat("a", 1<<10)}, kibibytes)}
	}
	user := proxied(t, cluster.TenantUser(t))
	for _, caller := range []*harness.User{user, overHTTP1(t, user)} {
		whoAmI(padding(240)).as(t, caller).want(t, http.StatusCreated)
		wantRejected(t, caller, padding(257), http.StatusRequestHeaderFieldsTooLarge)
	}
}

func TestReviewBodyLimit(t *testing.T) {
	t.Parallel()
	const limit = 1 << 20
	team := cluster.NewTeam(t)
	owner := proxied(t, team.Owner)
	padded := func(body string, size int) string { return strings.Repeat(" ", size-len(body)) + body }

	for resource, body := range map[string]string{
		"selfsubjectaccessreviews": `{"apiVersion":"authorization.k8s.io/v1","kind":"SelfSubjectAccessReview",` +
			`"spec":{"resourceAttributes":{"verb":"list","resource":"namespaces"}}}`,
		"selfsubjectrulesreviews": `{"apiVersion":"authorization.k8s.io/v1","kind":"SelfSubjectRulesReview",` +
			`"spec":{"namespace":"default"}}`,
	} {
		path := "/apis/authorization.k8s.io/v1/" + resource
		post(path, padded(body, limit), nil).as(t, owner).want(t, http.StatusCreated)
		post(path, padded(body, limit+1), nil).as(t, owner).wantStatus(t, http.StatusRequestEntityTooLarge)
		ofUnknownLength := io.MultiReader(strings.NewReader(padded(body, limit+1)))
		call{method: http.MethodPost, path: path, body: ofUnknownLength}.as(t, owner).wantStatus(t, http.StatusRequestEntityTooLarge)
	}
	post(configMapsPath(team), padded(`{"metadata":{"name":"no-review"}}`, 2*limit), nil).as(t, owner).want(t, http.StatusCreated)
}

func TestUnreachableAPIServer(t *testing.T) {
	t.Parallel()
	team, relay := cluster.NewTeam(t), cluster.StartRelay(t)
	account, _ := newAccount(t, team, "view")
	proxy := cluster.StartProxy(t, relay.Flag)
	owner := team.Owner.Via(t, proxy)
	attempts := map[string]func() answer{
		"forwarded": func() answer { return get(configMapsPath(team), nil).as(t, owner) },
		"filtered":  func() answer { return get("/api/v1/namespaces", nil).as(t, owner) },
		// A 401 would make the client throw a good token away.
		"unreviewed token":         func() answer { return get(configMapsPath(team), nil).as(t, account.Via(t, proxy)) },
		"unreviewed impersonation": func() answer { return get("/version", http.Header{asUser: {account.Subject.Name}}).as(t, owner) },
	}

	relay.Cut()
	for name, attempt := range attempts {
		t.Run(name, func(t *testing.T) {
			got := attempt()
			got.wantStatus(t, http.StatusServiceUnavailable)
			seconds, err := strconv.Atoi(got.header.Get("Retry-After"))
			harness.Must(t, err)
			harness.WantEqual(t, seconds > 0, true)
		})
	}
	get("/healthz", nil).as(t, plainClient(t, proxy.ProbePort)).want(t, http.StatusOK)

	relay.Restore(t)
	for _, attempt := range attempts {
		harness.Eventually(t, func() error { return attempt().hasCode(http.StatusOK) })
	}
}
