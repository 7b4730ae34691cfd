package forwarding

import (
	"net/http"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tenure-project/tenure/test/harness"
)

func TestMetrics(t *testing.T) {
	t.Parallel()
	team, proxy := cluster.NewTeam(t), cluster.StartProxy(t)
	account, _ := newAccount(t, team, "admin")
	owner, robot := team.Owner.Via(t, proxy), account.Via(t, proxy)
	// A request is counted just after its answer is sent.
	awaitTotal := func(t *testing.T, want float64, metric string, labels ...string) {
		t.Helper()
		harness.Eventually(t, func() error { return harness.Equal(harness.SumMetric(t, proxy.Metrics(t), metric, labels...), want) })
	}

	t.Run("count and time requests", func(t *testing.T) {
		for range 3 {
			get(configMapsPath(team), nil).as(t, robot).want(t, http.StatusOK)
		}
		get(configMapsPath(team)+"/private-name", nil).as(t, owner).want(t, http.StatusNotFound)
		awaitTotal(t, 3, "capsule_proxy_requests_total", `path="/`, `status="200"`)
		awaitTotal(t, 1, "capsule_proxy_requests_total", `path="/`, `status="404"`)
		awaitTotal(t, 4, "capsule_proxy_response_time_seconds_count", `path="/`)
	})
	t.Run("count cache lookups and upstream requests", func(t *testing.T) {
		for _, metric := range []string{"tenure_proxy_cache_lookups_total", "tenure_proxy_upstream_requests_total"} {
			before := harness.SumMetric(t, proxy.Metrics(t), metric)
			get(configMapsPath(team), nil).as(t, robot).want(t, http.StatusOK)
			harness.Eventually(t, func() error { return harness.Equal(harness.SumMetric(t, proxy.Metrics(t), metric) > before, true) })
		}
	})
	t.Run("count failed authentications", func(t *testing.T) {
		awaitTotal(t, 0, "tenure_proxy_authentication_failures_total")
		get("/version", bearer("private-token")).as(t, anonymous(t, proxy)).want(t, http.StatusUnauthorized)
		awaitTotal(t, 1, "tenure_proxy_authentication_failures_total")
		awaitTotal(t, 1, "capsule_proxy_requests_total", `status="401"`)
	})
	t.Run("follow open watches", func(t *testing.T) {
		watches := []*openWatch{startWatch(t, owner, configMapsPath(team)), startWatch(t, owner, "/api/v1/namespaces")}
		for i, w := range watches {
			awaitTotal(t, float64(len(watches)-i), "tenure_proxy_open_watches")
			harness.Must(t, w.body.Close())
		}
		awaitTotal(t, 0, "tenure_proxy_open_watches")
	})
	t.Run("count tunnels", func(t *testing.T) {
		pod := cluster.RunPod(t, team.Namespace.Name, harness.Container{Run: func([]string, harness.Streams) int { return 0 }})
		path := "/api/v1/namespaces/" + team.Namespace.Name + "/pods/" + pod.Name + "/exec?command=sh&stdout=true"
		response, err := get(path, webSocketHandshake("v5.channel.k8s.io")).open(t, overHTTP1(t, owner))
		harness.Must(t, err)
		harness.Must(t, response.Body.Close())
		awaitTotal(t, 1, "capsule_proxy_requests_total", `status="101"`)
	})
	t.Run("hold nothing that a caller chose", func(t *testing.T) {
		for _, path := range []string{"/private-path", "/apis/private-group/v1/things", "/api/v1/private-things",
			"/api/private-version/pods",
			configMapsPath(team) + "/name/private-subresource", "/version?private-query"} {
			get(path, nil).as(t, owner)
			get(path, nil).as(t, anonymous(t, proxy))
		}
		call{method: "private-method", path: "/version"}.as(t, owner)
		awaitTotal(t, 7, "capsule_proxy_requests_total", `status="401"`)

		text := proxy.Metrics(t)
		harness.WantContains(t, text, "\ngo_goroutines ", "\nprocess_cpu_seconds_total ", "\nrest_client_requests_total{")
		for line := range strings.Lines(text) {
			for _, private := range []string{"private-", team.Namespace.Name, team.Owner.Subject.Name, "robot-"} {
				if strings.Contains(line, private) {
					t.Errorf("%q is in %s", private, line)
				}
			}
		}
	})
}

func TestMetricsNeedACredential(t *testing.T) {
	t.Parallel()
	scraper, robot := cluster.ServiceAccount(t, "default", harness.UniqueName("scraper")), cluster.ServiceAccount(t, "default", "default")
	cluster.Create(t, &rbacv1.ClusterRoleBinding{
		ObjectMeta: harness.Named(harness.UniqueName("scraper")), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "tenure-metrics-reader"},
		Subjects: []rbacv1.Subject{harness.RBACSubject(scraper.Subject)},
	})
	for _, replica := range []*harness.Replica{cluster.Managers[0], cluster.Proxies[0]} {
		for token, status := range map[string]string{"": "401", "invalid": "401", robot.Config.BearerToken: "403"} {
			harness.Must(t, harness.Failed(replica.MetricsAs(t.Context(), token), status))
		}
		harness.Eventually(t, func() error { return replica.MetricsAs(t.Context(), scraper.Config.BearerToken) })
	}
	harness.Must(t, cluster.StartProxy(t, "--public-metrics").MetricsAs(t.Context(), ""))
}
