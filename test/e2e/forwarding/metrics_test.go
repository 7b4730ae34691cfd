package forwarding

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/test/harness"
)

// total adds up the samples of a metric that have all of the labels, each written as in the text format.
func total(t *testing.T, proxy *harness.Replica, metric string, labels ...string) (sum float64) {
	t.Helper()
	for line := range strings.Lines(proxy.Metrics(t)) {
		lacks := func(label string) bool { return !strings.Contains(line, label) }
		if (strings.HasPrefix(line, metric+"{") || strings.HasPrefix(line, metric+" ")) && !slices.ContainsFunc(labels, lacks) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			harness.Must(t, err)
			sum += value
		}
	}
	return sum
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	team, proxy := newTeam(t), cluster.StartProxy(t)
	account, _ := team.newAccount(t, "admin")
	owner, robot := team.owner.Via(t, proxy), account.Via(t, proxy)
	// A request is counted just after its answer is sent.
	awaitTotal := func(t *testing.T, want float64, metric string, labels ...string) {
		t.Helper()
		harness.Eventually(t, func() error { return harness.Equal(total(t, proxy, metric, labels...), want) })
	}

	t.Run("count and time requests", func(t *testing.T) {
		for range 3 {
			get(team.configMaps(), nil).as(t, robot).want(t, http.StatusOK)
		}
		get(team.configMaps()+"/private-name", nil).as(t, owner).want(t, http.StatusNotFound)
		awaitTotal(t, 3, "capsule_proxy_requests_total", `path="/`, `status="200"`)
		awaitTotal(t, 1, "capsule_proxy_requests_total", `path="/`, `status="404"`)
		awaitTotal(t, 4, "capsule_proxy_response_time_seconds_count", `path="/`)
	})
	t.Run("count cache lookups and upstream requests", func(t *testing.T) {
		for _, metric := range []string{"tenure_proxy_cache_lookups_total", "tenure_proxy_upstream_requests_total"} {
			before := total(t, proxy, metric)
			get(team.configMaps(), nil).as(t, robot).want(t, http.StatusOK)
			harness.Eventually(t, func() error { return harness.Equal(total(t, proxy, metric) > before, true) })
		}
	})
	t.Run("count failed authentications", func(t *testing.T) {
		awaitTotal(t, 0, "tenure_proxy_authentication_failures_total")
		get("/version", bearer("private-token")).as(t, anonymous(t, proxy)).want(t, http.StatusUnauthorized)
		awaitTotal(t, 1, "tenure_proxy_authentication_failures_total")
		awaitTotal(t, 1, "capsule_proxy_requests_total", `status="401"`)
	})
	t.Run("follow open watches", func(t *testing.T) {
		watches := []*openWatch{startWatch(t, owner, team.configMaps()), startWatch(t, owner, "/api/v1/namespaces")}
		for i, w := range watches {
			awaitTotal(t, float64(len(watches)-i), "tenure_proxy_open_watches")
			harness.Must(t, w.body.Close())
		}
		awaitTotal(t, 0, "tenure_proxy_open_watches")
	})
	t.Run("count tunnels", func(t *testing.T) {
		pod := cluster.RunPod(t, team.namespace, harness.Container{Run: func([]string, harness.Streams) int { return 0 }})
		path := "/api/v1/namespaces/" + team.namespace + "/pods/" + pod.Name + "/exec?command=sh&stdout=true"
		response, err := get(path, webSocketHandshake("v5.channel.k8s.io")).open(t, overHTTP1(t, owner))
		harness.Must(t, err)
		harness.Must(t, response.Body.Close())
		awaitTotal(t, 1, "capsule_proxy_requests_total", `status="101"`)
	})
	t.Run("hold nothing that a caller chose", func(t *testing.T) {
		for _, path := range []string{"/private-path", "/apis/private-group/v1/things", "/api/v1/private-things", "/api/private-version/pods",
			team.configMaps() + "/name/private-subresource", "/version?private-query"} {
			get(path, nil).as(t, owner)
			get(path, nil).as(t, anonymous(t, proxy))
		}
		call{method: "private-method", path: "/version"}.as(t, owner)
		awaitTotal(t, 7, "capsule_proxy_requests_total", `status="401"`)

		text := proxy.Metrics(t)
		harness.WantContains(t, text, "\ngo_goroutines ", "\nprocess_cpu_seconds_total ", "\nrest_client_requests_total{")
		for line := range strings.Lines(text) {
			for _, private := range []string{"private-", team.namespace, team.owner.Subject.Name, "robot-"} {
				if strings.Contains(line, private) {
					t.Errorf("%q is in %s", private, line)
				}
			}
		}
	})
}
