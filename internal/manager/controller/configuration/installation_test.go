package configuration

import (
	"strings"
	"testing"
)

func TestInstallationIsValidated(t *testing.T) {
	for name, c := range map[string]struct {
		installation Installation
		want         string
	}{
		"nothing": {},
		"the chart's": {installation: Installation{
			WebhookService: "tenure-webhooks", ProxySecret: "proxy", ProxyHosts: []string{"*.example.com", "localhost", "127.0.0.1", "2001:db8::1"},
			Spec: `{"users": [{"kind": "Group", "name": "developers"}], "protectedNamespaceRegex": "^kube-"}`,
		}},
		"a bad Service":          {Installation{WebhookService: "Webhooks"}, "--webhook-service"},
		"a Secret without hosts": {Installation{ProxySecret: "proxy"}, "need each other"},
		"hosts without a Secret": {Installation{ProxyHosts: []string{"localhost"}}, "need each other"},
		"a URL for a host":       {Installation{ProxySecret: "proxy", ProxyHosts: []string{"https://example.com"}}, `"https://example.com"`},
		"an unknown field":       {Installation{Spec: "rbac: {provisoner: x}"}, "rbac.provisoner"},
		"a field in wrong case":  {Installation{Spec: "rbac: {Provisioner: x}"}, `rbac.Provisioner`},
		"a bad pattern":          {Installation{Spec: "protectedNamespaceRegex: ("}, "spec.protectedNamespaceRegex"},
	} {
		err := c.installation.Validate()
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
