package forwarding

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/test/harness"
)

// callerOf returns the identity that the API server authorised.
func callerOf(event auditv1.Event) authenticationv1.UserInfo {
	if event.ImpersonatedUser != nil {
		return *event.ImpersonatedUser
	}
	return event.User
}

func TestConnectionHeaderCannotStripTheIdentity(t *testing.T) {
	t.Parallel()
	for _, direct := range []*harness.User{cluster.TenantUser(t), cluster.ServiceAccount(t, "default", harness.UniqueName("robot"))} {
		caller, want := overHTTP1(t, proxied(t, direct)), whoAmI(nil).as(t, direct).identity(t)
		for _, names := range [][]string{
			{"Impersonate-User, Impersonate-Group"},
			{"impersonate-group,IMPERSONATE-USER ,\timpersonate-uid"},
			{"keep-alive", "Impersonate-Group", "Impersonate-User"},
			{"Impersonate-Group"},
			{"Authorization"},
			{"Upgrade, Impersonate-User, Impersonate-Group, Impersonate-Extra-Authentication.kubernetes.io%2fcredential-Id"},
		} {
			harness.WantEqual(t, whoAmI(http.Header{"Connection": names}).as(t, caller).identity(t), want)
			// The proxy's own account may read these.
			upgrade := http.Header{"Connection": append(names, "Upgrade"), "Upgrade": {"SPDY/3.1"}}
			status := get("/api/v1/namespaces/kube-system/secrets", upgrade).as(t, caller).wantStatus(t, http.StatusForbidden)
			harness.WantContains(t, status.Message, want.Username)
		}
	}
}

func TestWhatReachesTheAPIServer(t *testing.T) {
	t.Parallel()
	team, relay := cluster.NewTeam(t), cluster.StartRelay(t)
	account, _ := newAccount(t, team, "admin")
	proxy := cluster.StartProxy(t, relay.Flag)

	for credential, direct := range map[string]*harness.User{"certificate": team.Owner, "token": account} {
		caller := direct.Via(t, proxy)
		t.Run(credential+"/no claim of another identity", func(t *testing.T) {
			path := uniquePath()
			claims := http.Header{
				"X-Remote-User": {"claimed"}, "X-Remote-Group": {"claimed"}, "X-Remote-Uid": {"claimed"},
				"X-Remote-Extra-Scope": {"claimed"},
			}
			if credential == "certificate" {
				claims.Set("Authorization", "Bearer claimed")
				claims.Set(certificateHeader, "claimed")
			}
			claims.Set("X-Harmless", "kept")
			harness.WantContains(t, get(path, claims).as(t, caller).wantStatus(t, http.StatusForbidden).Message, direct.Subject.Name)
			sent := relay.Requests(path)[0].Header
			harness.WantEqual(t, sent.Get("X-Harmless"), "kept")
			for name, values := range sent {
				if strings.Contains(fmt.Sprint(values), "claimed") {
					t.Errorf("the header %s was passed on", name)
				}
			}
		})
		// The API server dials no Pod on loopback, so these are compared as they leave the proxy.
		t.Run(credential+"/the bytes of a Pod's proxy path", func(t *testing.T) {
			for _, rest := range []string{
				"/a%2Fb/%2e%2e/%41", "/a%2Fb|{c}", "//double/./dot/../slash/", "/?b=1;c=2&a=%zz&a=+%20&&empty", "/bare?", "",
			} {
				pod := "/api/v1/namespaces/" + team.Namespace.Name + "/pods/" + harness.UniqueName("pod") + ":8080/proxy"
				got := get(pod+rest, nil).as(t, caller)
				harness.WantEqual(t, len(relay.Requests(pod)), 1)
				harness.WantEqual(t, relay.Requests(pod)[0].URI, pod+rest)
				harness.WantEqual(t, got.code, get(pod+rest, nil).as(t, direct).code)
			}
		})
		t.Run(credential+"/HTTP2, except for upgrades", func(t *testing.T) {
			plain, upgrade := uniquePath(), uniquePath()
			harness.WantEqual(t, get(plain, nil).as(t, caller).protocol, "HTTP/2.0")
			harness.WantEqual(t, relay.Requests(plain)[0].Protocol, "HTTP/2.0")
			get(upgrade, http.Header{"Connection": {"Upgrade"}, "Upgrade": {"SPDY/3.1"}}).as(t, overHTTP1(t, caller))
			harness.WantEqual(t, relay.Requests(upgrade)[0].Protocol, "HTTP/1.1")
		})
	}
	t.Run("no space in a path, which only HTTP2 can carry", func(t *testing.T) {
		path := uniquePath()
		get(path+"%2F a", nil).as(t, team.Owner.Via(t, proxy))
		harness.WantEqual(t, relay.Requests(path)[0].URI, path+"%2F%20a")
	})
	t.Run("no token subprotocol beside the proxy's own credential", func(t *testing.T) {
		path := uniquePath()
		get(path, webSocketHandshake(tokenProtocol(danaToken), "v5.channel.k8s.io")).as(t, overHTTP1(t, team.Owner.Via(t, proxy)))
		harness.WantEqual(t, relay.Requests(path)[0].Header.Values("Sec-Websocket-Protocol"), []string{"v5.channel.k8s.io"})
	})
}

func TestAuditLogShowsTheCaller(t *testing.T) {
	t.Parallel()
	const agent = "dashboard/1.0"
	for _, direct := range []*harness.User{
		cluster.TenantUser(t, "testers"), cluster.ServiceAccount(t, "default", harness.UniqueName("robot")),
	} {
		path := uniquePath()
		got := get(path, http.Header{"User-Agent": {agent}}).as(t, proxied(t, direct))
		event := awaitAudited(t, path)[0]
		caller := callerOf(event)
		slices.Sort(caller.Groups)
		harness.WantEqual(t, caller, whoAmI(nil).as(t, direct).identity(t))
		harness.WantEqual(t, event.UserAgent, agent)
		harness.WantEqual(t, event.SourceIPs, []string{loopback.Host})
		harness.WantEqual(t, got.header.Values("Audit-Id"), []string{string(event.AuditID)})
	}
}

func TestClientAddressIsForwarded(t *testing.T) {
	t.Parallel()
	const claimed = "192.0.2.7"
	relay := cluster.StartRelay(t)
	for name, test := range map[string]struct {
		flags []string
		want  string
	}{
		"a client's claim is dropped":       {nil, loopback.Host},
		"a trusted gateway's claim is kept": {[]string{"--trusted-proxy-cidrs=" + loopbackRange}, claimed + ", " + loopback.Host},
	} {
		t.Run(name, func(t *testing.T) {
			caller := cluster.TenantUser(t).Via(t, cluster.StartProxy(t, append(test.flags, relay.Flag)...))
			path := uniquePath()
			get(path, http.Header{"X-Forwarded-For": {claimed}}).as(t, caller)
			harness.WantEqual(t, relay.Requests(path)[0].Header.Values("X-Forwarded-For"), []string{test.want})
		})
	}
}

func TestResponsesPassUntouched(t *testing.T) {
	t.Parallel()
	team := cluster.NewTeam(t)
	owner := proxied(t, team.Owner)

	t.Run("discovery keeps its ETag and 304", func(t *testing.T) {
		const aggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
		for path, accept := range map[string]string{"/api": aggregated, "/apis": aggregated, "/openapi/v3/api/v1": "application/json"} {
			fetch := get(path, http.Header{"Accept": {accept}})
			got, want := fetch.as(t, owner).want(t, http.StatusOK), fetch.as(t, team.Owner)
			harness.WantEqual(t, got.body == want.body, true)
			for _, name := range []string{"Etag", "Cache-Control", "Vary", "Content-Type"} {
				harness.WantEqual(t, got.header.Values(name), want.header.Values(name))
			}
			fetch.header.Set("If-None-Match", got.header.Get("Etag"))
			harness.WantEqual(t, fetch.as(t, owner).want(t, http.StatusNotModified).body, "")
		}
	})
	t.Run("a redirect is not followed", func(t *testing.T) {
		stale := get("/openapi/v3/api/v1?hash=stale", nil)
		harness.WantEqual(t, stale.as(t, owner).want(t, http.StatusMovedPermanently).header.Get("Location"),
			stale.as(t, team.Owner).header.Get("Location"))
	})
	t.Run("warnings and flow control headers arrive", func(t *testing.T) {
		got := post(configMapsPath(team), `{"metadata":{"name":"odd"},"surprise":1}`, nil).as(t, owner).want(t, http.StatusCreated)
		harness.WantContains(t, got.header.Get("Warning"), "surprise")
		const flow = "X-Kubernetes-Pf-Flowschema-Uid"
		harness.WantEqual(t, got.header.Values(flow), []string{get(configMapsPath(team), nil).as(t, team.Owner).header.Get(flow)})
	})
	t.Run("a compressed body stays compressed", func(t *testing.T) {
		post(configMapsPath(team), `{"metadata":{"name":"large"},"data":{"text":"`+strings.Repeat("a", 200<<10)+`"}}`, nil).
			as(t, owner).want(t, http.StatusCreated)
		fetch := get(configMapsPath(team)+"/large", http.Header{"Accept-Encoding": {"gzip"}})
		got := fetch.as(t, owner).want(t, http.StatusOK)
		harness.WantEqual(t, got.header.Get("Content-Encoding"), "gzip")
		harness.WantEqual(t, got.body, fetch.as(t, team.Owner).body)
	})
}
