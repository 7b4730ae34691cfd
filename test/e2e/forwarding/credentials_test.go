package forwarding

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/kube/pki"
	"github.com/tenure-project/tenure/test/harness"
)

func bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

func newAuthority(t *testing.T) pki.KeyPair {
	t.Helper()
	authority, err := pki.NewAuthority(harness.UniqueName("authority"))
	harness.Must(t, err)
	return authority
}

func issue(t *testing.T, authority pki.KeyPair, name string, groups ...string) pki.KeyPair {
	t.Helper()
	pair, err := authority.IssueClient(name, groups...)
	harness.Must(t, err)
	return pair
}

func withCertificate(t *testing.T, user *harness.User, pair pki.KeyPair) *harness.User {
	t.Helper()
	return user.With(t, func(config *rest.Config) { config.CertData, config.KeyData = pair.Cert, pair.Key })
}

func TestTokens(t *testing.T) {
	t.Parallel()
	visitor := anonymous(t, cluster.Proxies[0])
	account := cluster.ServiceAccount(t, "default", harness.UniqueName("robot"))

	for name, token := range map[string]string{
		"static":          danaToken,
		"ServiceAccount":  account.Config.BearerToken,
		"not yet expired": cluster.TokenExpiringAt(t, account, time.Now().Add(time.Hour)),
	} {
		t.Run("admits "+name, func(t *testing.T) {
			direct := whoAmI(bearer(token)).as(t, account).identity(t)
			harness.WantEqual(t, whoAmI(bearer(token)).as(t, visitor).identity(t), direct)
		})
	}
	for name, header := range map[string]http.Header{
		"missing":                  nil,
		"empty":                    bearer(""),
		"bad":                      bearer("not-a-token"),
		"cut short":                bearer(account.Config.BearerToken[:len(account.Config.BearerToken)-4]),
		"expired":                  bearer(cluster.TokenExpiringAt(t, account, time.Now().Add(-time.Hour))),
		"of another scheme":        {"Authorization": {"Basic " + danaToken}},
		"missing, impersonating":   {"Impersonate-User": {"dana"}},
		"missing, claiming a name": {"X-Remote-User": {"dana"}},
	} {
		t.Run("rejects "+name, func(t *testing.T) { wantRejected(t, visitor, header, http.StatusUnauthorized) })
	}
	t.Run("are needed where the API server needs none", func(t *testing.T) {
		for _, path := range []string{"/version", "/healthz", "/readyz", "/api", "/api/v1/namespaces", "/_healthz/more"} {
			get(path, nil).as(t, visitor).wantStatus(t, http.StatusUnauthorized)
		}
	})
}

func TestCertificates(t *testing.T) {
	t.Parallel()
	// Without a client CA of its own, the proxy trusts the one that the API server does, and not the bundle by which it knows that server.
	authority, forServers := cluster.ControlPlane.CA, newAuthority(t)
	account := cluster.ServiceAccount(t, harness.Namespace, harness.ServiceAccount+"-proxy").With(t, func(config *rest.Config) {
		config.CAData = slices.Concat(config.CAData, forServers.Cert)
	})
	visitor := anonymous(t, cluster.StartProxy(t, "--client-ca-file=", "--kubeconfig="+account.Kubeconfig))

	t.Run("admits one of the cluster's authority", func(t *testing.T) {
		pair := issue(t, authority, "erin", "testers", "writers")
		identity := whoAmI(nil).as(t, withCertificate(t, visitor, pair)).identity(t)
		harness.WantEqual(t, identity.Groups, []string{authenticated, "testers", "writers"})
		harness.WantEqual(t, identity, whoAmI(nil).as(t, withCertificate(t, cluster.ClusterAdmin, pair)).identity(t))
	})
	serving, err := authority.IssueServer("erin")
	harness.Must(t, err)
	for name, pair := range map[string]pki.KeyPair{
		"of another authority":  issue(t, newAuthority(t), "erin"),
		"of the serving bundle": issue(t, forServers, "erin"),
		"meant for a server":    serving,
		"that has expired":      issueChanged(t, authority, expired),
		"without a name":        issueChanged(t, authority, nameless),
	} {
		t.Run("rejects one "+name, func(t *testing.T) {
			wantRejected(t, withCertificate(t, visitor, pair), nil, http.StatusUnauthorized)
		})
	}
}

func TestOrderOfMethods(t *testing.T) {
	t.Parallel()
	const rejected = ""
	good, bad := issue(t, cluster.ControlPlane.CA, "erin"), issue(t, newAuthority(t), "erin")
	for name, test := range map[string]struct {
		flags                            []string
		both, goodCertificate, goodToken string
	}{
		"default": {nil, "erin", "erin", "dana"},
		"token first": {
			[]string{"--auth-preferred-types=BearerToken", "--auth-preferred-types=TLSCertificate"}, "dana", "erin", "dana",
		},
		"token alone":       {[]string{"--auth-preferred-types=BearerToken"}, "dana", rejected, "dana"},
		"certificate alone": {[]string{"--auth-preferred-types=TLSCertificate"}, "erin", "erin", rejected},
	} {
		t.Run(name, func(t *testing.T) {
			visitor := anonymous(t, cluster.StartProxy(t, test.flags...))
			nameOf := func(pair pki.KeyPair, token string) string {
				got := whoAmI(bearer(token)).as(t, withCertificate(t, visitor, pair))
				if got.code == http.StatusUnauthorized {
					return rejected
				}
				return got.identity(t).Username
			}
			harness.WantEqual(t, nameOf(good, danaToken), test.both)
			harness.WantEqual(t, nameOf(good, "not-a-token"), test.goodCertificate)
			harness.WantEqual(t, nameOf(bad, danaToken), test.goodToken)
		})
	}
}

func tokenProtocol(token string) string {
	return "base64url.bearer.authorization.k8s.io." + base64.RawURLEncoding.EncodeToString([]byte(token))
}

func webSocketHandshake(protocols ...string) http.Header {
	return http.Header{
		"Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Origin": {"https://localhost"},
		"Sec-Websocket-Version": {"13"}, "Sec-Websocket-Key": {base64.StdEncoding.EncodeToString(make([]byte, 16))},
		"Sec-Websocket-Protocol": {strings.Join(protocols, ", ")},
	}
}

func TestTokenAsSubprotocol(t *testing.T) {
	t.Parallel()
	const channels = "v5.channel.k8s.io"
	team := cluster.NewTeam(t)
	visitor := overHTTP1(t, anonymous(t, cluster.Proxies[0]))
	dana := withToken(t, anonymous(t, cluster.Proxies[0]), danaToken)
	dana.Subject.Name = "dana"
	bind(t, team, dana, "admin")
	pod := cluster.RunPod(t, team.Namespace.Name, harness.Container{Run: func([]string, harness.Streams) int { return 0 }})

	t.Run("opens a tunnel as its user, and is not echoed", func(t *testing.T) {
		path := "/api/v1/namespaces/" + team.Namespace.Name + "/pods/" + pod.Name + "/exec?command=sh&stdout=true"
		response, err := get(path, webSocketHandshake(tokenProtocol(danaToken), channels)).open(t, visitor)
		harness.Must(t, err)
		defer response.Body.Close()
		harness.WantEqual(t, response.StatusCode, http.StatusSwitchingProtocols)
		harness.WantEqual(t, response.Header.Values("Sec-Websocket-Protocol"), []string{channels})
		harness.WantEqual(t, callerOf(awaitAudited(t, path)[0]).Username, "dana")
	})
	for name, header := range map[string]http.Header{
		"a bad one":               webSocketHandshake(tokenProtocol("not-a-token"), channels),
		"an empty one":            webSocketHandshake(tokenProtocol(""), channels),
		"two":                     webSocketHandshake(tokenProtocol(danaToken), tokenProtocol(danaToken), channels),
		"one without a protocol":  webSocketHandshake(tokenProtocol(danaToken)),
		"one outside a handshake": {"Sec-Websocket-Protocol": {tokenProtocol(danaToken) + ", " + channels}},
	} {
		t.Run("rejects "+name, func(t *testing.T) { wantRejected(t, visitor, header, http.StatusUnauthorized) })
	}
}

func TestTokenIsReviewedOnceAndTravelsOn(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	account, _ := newAccount(t, team, "view")
	relay := cluster.StartRelay(t)
	caller := account.Via(t, cluster.StartProxy(t, relay.Flag))

	const together, afterwards = 10, 5
	list := func() {
		if err := caller.List(t.Context(), &corev1.ConfigMapList{}, client.InNamespace(team.Namespace.Name)); err != nil {
			t.Error(err)
		}
	}
	var group sync.WaitGroup
	for range together {
		group.Go(list)
	}
	group.Wait()
	for range afterwards {
		list()
	}

	harness.WantEqual(t, len(relay.Requests("/tokenreviews")), 1)
	harness.WantEqual(t, len(relay.Requests("/subjectaccessreviews")), 0)
	forwarded := relay.Requests(configMapsPath(team))
	harness.WantEqual(t, len(forwarded), together+afterwards)
	for _, request := range forwarded {
		harness.WantEqual(t, request.Header.Get("Authorization") == "Bearer "+account.Config.BearerToken, true)
		harness.WantEqual(t, request.Header.Values("Impersonate-User"), nil)
	}
}

func TestTokensStayOutOfTheLog(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	account, _ := newAccount(t, team, "view")
	relay := cluster.StartRelay(t)
	proxy := cluster.StartProxy(t, relay.Flag, "--zap-log-level=10")
	visitor := overHTTP1(t, anonymous(t, proxy))
	get(configMapsPath(team), nil).as(t, team.Owner.Via(t, proxy)).want(t, http.StatusOK)
	ownToken := strings.TrimPrefix(relay.Requests(configMapsPath(team))[0].Header.Get("Authorization"), "Bearer ")

	tokens := []string{
		account.Config.BearerToken, danaToken, "a-mistyped-token", cluster.TokenExpiringAt(t, account, time.Now().Add(-time.Hour)),
	}
	useEachToken := func() {
		for _, token := range tokens {
			impersonating := bearer(token)
			impersonating.Set("Impersonate-User", "erin")
			for _, path := range []string{configMapsPath(team), "/api/v1/namespaces", "/api/v1/pods"} {
				for _, header := range []http.Header{
					bearer(token), impersonating, webSocketHandshake(tokenProtocol(token), "binary.k8s.io"),
				} {
					get(path, header).as(t, visitor)
				}
			}
		}
	}
	useEachToken()
	relay.Cut()
	get(configMapsPath(team), bearer(account.Config.BearerToken)).as(t, visitor).wantStatus(t, http.StatusServiceUnavailable)
	get(configMapsPath(team), bearer("a-token-that-cannot-be-reviewed")).as(t, visitor).wantStatus(t, http.StatusServiceUnavailable)
	proxy.Stop()

	log := proxy.Log(t)
	// The record of an elevated read shows that this is the log of those requests.
	harness.WantContains(t, log, account.Subject.Name)
	for i, token := range append(tokens, "a-token-that-cannot-be-reviewed", ownToken) {
		signature := token[strings.LastIndexByte(token, '.')+1:]
		for _, form := range []string{signature, base64.RawURLEncoding.EncodeToString([]byte(token))} {
			if strings.Contains(log, form) {
				t.Errorf("token %d is in the log", i)
			}
		}
	}
}
