package authz

import (
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
)

func TestOnlyPlainReadsCanBeElevated(t *testing.T) {
	infos := request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}
	for line, want := range map[string]string{
		"GET /api/v1/nodes":                         "list /api/v1/nodes",
		"HEAD /api/v1/nodes/a/":                     "get /api/v1/nodes",
		"GET /api/v1/namespaces/a":                  "get /api/v1/namespaces",
		"GET /apis/apps/v1/deployments?watch=":      "watch /apis/apps/v1/deployments",
		"GET /apis/apps/v1/deployments?watch=FALSE": "list /apis/apps/v1/deployments",
		"GET /api/v1/watch/nodes/a":                 "watch /api/v1/nodes",
		"POST /api/v1/watch/nodes":                  "",
		"DELETE /api/v1/nodes/a":                    "",
		"GET /api/v1/nodes/a/proxy":                 "",
		"GET /api/v1/namespaces/a/status":           "",
		"GET /api/v1/namespaces/a/pods":             "",
		"GET /api/v1/namespaces/a/namespaces/b":     "",
		"GET /api/v1/nodes/..":                      "",
		"GET /api/v1/nodes/a//b":                    "",
		"GET /api/v1/namespaces//secrets":           "",
		"GET /api/v1/nodes%2Fa":                     "",
		"GET /api/v1/nodes/a%252Fproxy":             "",
		"GET /api/v1/proxy/nodes/a":                 "",
		"GET /apis/apps/v1":                         "",
	} {
		method, target, _ := strings.Cut(line, " ")
		r := httptest.NewRequest(method, target, nil)
		info, err := infos.NewRequestInfo(r)
		if err != nil {
			t.Fatal(err)
		}
		var got string
		if read, isRead := ReadOf(r, info); isRead && !read.InNamespace() {
			got = read.Verb + " " + read.Path("")
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
