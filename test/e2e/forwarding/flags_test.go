package forwarding

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/test/harness"
)

func TestEveryFlagOfCapsuleProxyIsAccepted(t *testing.T) {
	t.Parallel()
	// The harness adds --listening-port, --ssl-cert-path, --ssl-key-path and --metrics-addr.
	proxy := cluster.StartProxy(t, strings.Fields(`
		--enable-ssl=true --capsule-configuration-name=default --auth-preferred-types=BearerToken,TLSCertificate
		--xfcc-header-name=X-Client-Cert --trusted-proxy-cidrs=127.0.0.0/8,::1/128
		--ignored-username=robot --ignored-user-group=robots
		--impersonation-group-regexp=^team- --ignored-impersonation-group=^system:
		--enable-reflector=true --rolebindings-resync-period=10h --disable-caching=true
		--client-connection-qps=200 --client-connection-burst=300 --enable-pprof=false
		--allowed-paths=/api,/apis,/version --oidc-username-claim=email --enable-leader-election=true --webhook-port=9443
		--zap-log-level=4 --zap-encoder=console --zap-devel=true --zap-stacktrace-level=error --zap-time-encoding=iso8601
		--feature-gates=ProxyClusterScoped=true,ProxyAllNamespaced=true,SkipImpersonationReview=false,AllAlpha=false,AllBeta=true`)...)

	user := cluster.TenantUser(t)
	harness.WantEqual(t, whoAmI(nil).as(t, user.Via(t, proxy)).identity(t).Username, user.Subject.Name)
	get("/api/v1/namespaces", nil).as(t, user.Via(t, proxy)).want(t, http.StatusOK)
	get("/version", nil).as(t, anonymous(t, proxy)).wantStatus(t, http.StatusUnauthorized)
}

func TestBadFlagsStopTheStart(t *testing.T) {
	t.Parallel()
	absent, junk := filepath.Join(t.TempDir(), "absent"), writeFile(t, []byte("no certificate"))
	listener, busy, err := loopback.Port(0).Listen()
	harness.Must(t, err)
	defer listener.Close()

	for name, test := range map[string]struct{ flags, mentions []string }{
		"unknown flag": {[]string{"--surprise"}, []string{"--surprise"}},
		"unknown gate": {[]string{"--feature-gates=Surprise=true"}, []string{"--feature-gates", "Surprise"}},
		"unknown method": {
			[]string{"--auth-preferred-types=bearertoken"}, []string{"--auth-preferred-types", "bearertoken", "BearerToken"},
		},
		"no method": {[]string{"--auth-preferred-types="}, []string{"--auth-preferred-types"}},
		"forwarding without ranges": {
			[]string{"--auth-preferred-types=XForwardedClientCert"}, []string{"XForwardedClientCert", "--trusted-proxy-cidrs"},
		},
		"bad range":              {[]string{"--trusted-proxy-cidrs=127.0.0.0/33"}, []string{"--trusted-proxy-cidrs", "127.0.0.0/33"}},
		"bad group expression":   {[]string{"--impersonation-group-regexp=(team"}, []string{"--impersonation-group-regexp", "(team"}},
		"bad ignored expression": {[]string{"--ignored-impersonation-group=[team"}, []string{"--ignored-impersonation-group", "[team"}},
		"bad log level":          {[]string{"--zap-log-level=loud"}, []string{"--zap-log-level", "loud"}},
		"TLS without a key":      {[]string{"--ssl-key-path="}, []string{"--ssl-key-path"}},
		"a key without TLS":      {[]string{"--enable-ssl=false"}, []string{"--enable-ssl=false", "--ssl-key-path"}},
		"absent certificate":     {[]string{"--ssl-cert-path=" + absent}, []string{absent}},
		"absent client CA":       {[]string{"--client-ca-file=" + absent}, []string{"--client-ca-file", absent}},
		"damaged client CA":      {[]string{"--client-ca-file=" + junk}, []string{"--client-ca-file"}},
		"absent forwarding CA": {
			[]string{"--auth-preferred-types=XForwardedClientCert", "--trusted-proxy-cidrs=" + loopbackRange, "--xfcc-ca-file=" + absent},
			[]string{"--xfcc-ca-file", absent},
		},
		"no namespace":          {[]string{"--namespace="}, []string{"NAMESPACE"}},
		"no room for reads":     {[]string{"--max-reads-per-caller=0"}, []string{"--max-reads-per-caller"}},
		"port in use":           {[]string{"--listening-port=" + busy.String()}, []string{busy.String(), "in use"}},
		"missing configuration": {[]string{"--capsule-configuration-name=absent"}, []string{"CapsuleConfiguration", "absent"}},
	} {
		t.Run(name, func(t *testing.T) {
			lines := strings.Split(strings.TrimSpace(cluster.FailToStartProxy(t, test.flags...)), "\n")
			harness.WantContains(t, lines[len(lines)-1], append(test.mentions, "tenure: ")...)
		})
	}
}

func TestServingWithoutTLS(t *testing.T) {
	t.Parallel()
	proxy := cluster.StartProxy(t, "--enable-ssl=false", "--ssl-cert-path=", "--ssl-key-path=")
	visitor := plainClient(t, proxy.Port)
	harness.WantEqual(t, whoAmI(bearer(danaToken)).as(t, visitor).identity(t).Username, "dana")
	wantRejected(t, visitor, nil, http.StatusUnauthorized)
}

func plainClient(t *testing.T, port loopback.Port) *harness.User {
	t.Helper()
	return cluster.ClusterAdmin.With(t, func(config *rest.Config) { *config = rest.Config{Host: "http://" + port.Address()} })
}
