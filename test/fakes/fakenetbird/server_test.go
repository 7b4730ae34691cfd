package fakenetbird

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/netbird/management"
)

// exchange is a request, and the status and a pattern of its answer.
type exchange struct {
	request, body string
	status        int
	answer        string
}

func converse(t *testing.T, s *Server, token string, exchanges ...exchange) {
	t.Helper()
	for _, e := range exchanges {
		method, path, _ := strings.Cut(e.request, " ")
		request, answer := httptest.NewRequest(method, "/api/"+path, strings.NewReader(e.body)), httptest.NewRecorder()
		request.Header.Set("Authorization", "Token "+token)
		s.ServeHTTP(answer, request)
		if answer.Code != e.status || !regexp.MustCompile(e.answer).Match(answer.Body.Bytes()) {
			t.Errorf("%s %s: got %d %s, want %d %s", e.request, e.body, answer.Code, answer.Body, e.status, e.answer)
		}
	}
}

func populated() *Server {
	s := New()
	s.SetUser(management.User{ID: "ann"})
	s.SetUser(management.User{ID: "bob", IsBlocked: true})
	s.SetPeer(management.Peer{ID: "a", IP: "100.64.0.12", UserID: "ann", Groups: []management.GroupRef{{ID: "dev", Name: "dev"}}})
	s.SetPeer(management.Peer{ID: "b", IP: "100.64.0.2", UserID: "bob"})
	return s
}

func TestTokens(t *testing.T) {
	s := populated()
	converse(t, s, "nbp_wrong", exchange{"GET peers", "", 401, `"code":401`})
	converse(t, s, ReadToken, exchange{"GET users", "", 200, `"status":"blocked"`}, exchange{"POST groups", `{"name":"x"}`, 403, ""})
	converse(t, s, UserToken("ann"), exchange{"GET peers?ip=100.64.0.2", "", 200, `"id":"a"`},
		exchange{"GET users", "", 200, `^\[{"id":"ann"[^{]*$`})
	converse(t, s, UserToken("bob"), exchange{"GET peers", "", 403, ""})
	s.Fail(http.StatusTooManyRequests)
	converse(t, s, WriteToken, exchange{"GET peers", "", 429, `"code":429`})
	if s.Requests() != 7 {
		t.Errorf("counted %d requests", s.Requests())
	}
}

func TestPeers(t *testing.T) {
	s := populated()
	converse(t, s, ReadToken,
		exchange{"GET peers?ip=100.64.0.1", "", 200, `"ip":"100.64.0.12"`},
		exchange{"GET peers?ip=100._4.%25.2", "", 200, `"id":"b".*"login_expired":true.*"name":"All"`},
		exchange{"GET peers?ip=10.0", "", 200, `^\[\]$`},
	)
	s.RemoveUser("bob")
	s.LosePeerGroups(true)
	converse(t, s, ReadToken, exchange{"GET peers", "", 200, `^\[{"id":"a"[^{]*"groups":null[^{]*$`})
}

func TestGroups(t *testing.T) {
	converse(t, populated(), WriteToken,
		exchange{"GET groups?name=none", "", 404, ""},
		exchange{"POST groups", `{`, 400, ""},
		exchange{"POST groups", `{"name":""}`, 422, ""},
		exchange{"POST groups", `{"name":"dev"}`, 409, ""},
		exchange{"POST groups", `{"name":"ops"}`, 200, `"id":"group-0001".*"peers":null`},
		exchange{"PUT groups/group-0001", `{"name":"dev"}`, 200, ""},
		exchange{"GET groups?name=dev", "", 200, `^\[{"id":"dev"`},
		exchange{"PUT groups/dev", `{"name":"emptied"}`, 200, `"peers":null`},
		exchange{"PUT groups/" + AllGroupID, `{"name":"x"}`, 422, ""},
		exchange{"DELETE groups/" + AllGroupID, "", 400, ""},
		exchange{"DELETE groups/dev", "", 200, `^{}$`},
		exchange{"DELETE groups/dev", "", 400, ""},
		exchange{"GET groups/dev", "", 404, ""},
	)
}

func TestSetupKeys(t *testing.T) {
	const key = `{"name":"k","type":"reusable","expires_in":0,"usage_limit":0,"auto_groups":`
	s := populated()
	converse(t, s, WriteToken,
		exchange{"POST setup-keys", key + `["none"]}`, 422, ""},
		exchange{"POST setup-keys", key + `["` + AllGroupID + `"]}`, 422, ""},
		exchange{"POST setup-keys", key + `["dev"]}`, 200, `"key":"[-0-9A-F]{36}".*"expires":"0001-01-01T00:00:00Z"`},
		exchange{"GET setup-keys", "", 200, `"key":"[0-9A-F]{5}\*{4}".*"state":"valid"`},
		exchange{"DELETE groups/dev", "", 400, "setup key"},
		exchange{"PUT setup-keys/key-0001", `{"revoked":false}`, 422, ""},
	)
	s.ExhaustKey("key-0001")
	converse(t, s, WriteToken,
		exchange{"GET setup-keys/key-0001", "", 200, `"state":"overused"`},
		exchange{"PUT setup-keys/key-0001", `{"auto_groups":[],"revoked":true}`, 200, `"state":"revoked"`},
		exchange{"PUT setup-keys/key-0001", `{"auto_groups":[]}`, 422, "un-revoke"},
	)
	s.ExpireKey("key-0001")
	converse(t, s, WriteToken,
		exchange{"GET setup-keys/key-0001", "", 200, `"state":"expired"`},
		exchange{"DELETE setup-keys/key-0001", "", 200, ""},
		exchange{"DELETE setup-keys/key-0001", "", 404, ""},
	)
}

func TestPolicies(t *testing.T) {
	rule := func(name, rest string) string {
		return `{"name":"` + name + `","enabled":true,"bidirectional":false,"action":"accept",` +
			`"sources":["none"],"destinations":["dev"],` + rest + `}`
	}
	policy := func(rules ...string) string {
		return `{"name":"p","enabled":true,"rules":[` + strings.Join(rules, ",") + `]}`
	}
	const tcp, path = `"protocol":"tcp"`, " policies/policy-0001"
	converse(t, populated(), WriteToken,
		exchange{"POST policies", policy(rule("first", tcp), rule("second", tcp)), 200, `"sources":null.*"second"`},
		exchange{"GET" + path, "", 200, `"source_posture_checks":null,"rules":\[{"id":"policy-0001","name":"first"[^{]*{[^{]*$`},
		exchange{"PUT" + path, policy(), 422, "rules"},
		exchange{"PUT" + path, policy(rule("r", tcp+`,"id":"foreign"`)), 422, "rule id"},
		exchange{"PUT" + path, policy(rule("r", `"protocol":"all","ports":["1"]`)), 422, "not allowed"},
		exchange{"PUT" + path, policy(rule("r", tcp+`,"ports":["65536"]`)), 422, "range"},
		exchange{"PUT" + path, policy(rule("r", tcp+`,"ports":["1"],"port_ranges":[{"start":1,"end":2}]`)), 422, "not both"},
		exchange{"PUT" + path, policy(rule("r", tcp+`,"sourceResource":{"id":"a","type":"peer"}`)), 422, "either sources"},
		exchange{"DELETE groups/dev", "", 400, "policy"},
		exchange{"DELETE" + path, "", 200, ""},
		exchange{"DELETE" + path, "", 404, ""},
		exchange{"GET policies", "", 200, `"name":"Default"`},
	)
}

func TestTheSchemaIsEnforcedWhenNamed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "api.yaml")
	t.Setenv(SchemaVariable, file)
	converse(t, New(), WriteToken, exchange{"GET groups", "", 500, "no such file"})

	if err := os.WriteFile(file, []byte(`
paths:
  /api/groups:
    post: {requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Request"}}}}}
  /api/users:
    get: {responses: {"200": {content: {application/json: {schema: {type: object}}}}}}
components:
  schemas:
    Request:
      allOf:
      - {type: object, properties: {name: {type: string, enum: [a, b, c, d, e]}}}
      - {type: object, required: [peers], properties: {peers: {type: array, items: {type: string}}}}
`), 0o600); err != nil {
		t.Fatal(err)
	}
	s := New()
	converse(t, s, WriteToken,
		exchange{"POST groups", `{"name":"a","peers":["x"]}`, 200, ""},
		exchange{"POST groups", `{"name":"b"}`, 500, "request.peers is missing"},
		exchange{"POST groups", `{"name":"c","peers":null}`, 500, "request.peers is null"},
		exchange{"POST groups", `{"name":"d","peers":[],"peer":1}`, 500, "request.peer is unknown"},
		exchange{"POST groups", `{"name":"z","peers":[]}`, 500, "is none of"},
		exchange{"GET users", "", 500, "answer is no object"},
		exchange{"GET peers", "", 500, "no such operation"},
	)
	if got := s.Mismatches(); len(got) != 6 {
		t.Errorf("the mismatches are %q", got)
	}
}
