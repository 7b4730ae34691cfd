package admit_test

import (
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/core/admit"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

var none = []string{}

func TestNamespaceQuota(t *testing.T) {
	limit := func(count string) string { return tenant(`namespaceOptions: {quota: ` + count + `}`) }
	run(t, map[string]test{
		"room": {cluster: []string{limit("2")}, new: `Namespace web {}`, reserves: []string{"the Tenant's spec.namespaceOptions.quota"}},
		"no room": {
			cluster: []string{limit("1")}, new: `Namespace web {}`, denied: "1 of 1 in use", events: []string{tenancy.ReasonOverprovisioned},
		},
		"a name that is taken reserves nothing": {cluster: []string{limit("2")}, new: `Namespace plain {}`, reserves: none},
		"a denied create hears of the quota too": {
			cluster: []string{tenant(`forceTenantPrefix: true, namespaceOptions: {quota: 1}`)}, new: `Namespace web {}`,
			denied: `must start with the prefix "oil-"; spec.namespaceOptions.quota`, reserves: none,
		},
	})
}

func TestObjectCounts(t *testing.T) {
	limited := `Tenant oil {metadata: {annotations: {quota.resources.capsule.clastix.io/secrets._v1: "1"}}, spec: {owners: [{kind: User, name: alice}]}}`
	deleting := `Secret oil-a/one {metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}}`
	run(t, map[string]test{
		"no room": {
			cluster: []string{limited, `Secret oil-a/one {}`}, new: `Secret oil-a/two {}`, denied: "1 of the 1 secrets",
		},
		"another Tenant's does not count": {cluster: []string{limited, `Secret gas-a/one {}`}, new: `Secret oil-a/two {}`},
		"nor one that is being deleted":   {cluster: []string{limited, deleting}, new: `Secret oil-a/two {}`},
		"an update takes nothing": {
			cluster: []string{limited, `Secret oil-a/one {}`}, old: `Secret oil-a/one {}`, new: `Secret oil-a/one {type: a}`, reserves: none,
		},
	})
}

func TestHostnames(t *testing.T) {
	scope := func(name string) string {
		return tenant(`isolation: {allow: [SharedHostnames]}, ingressOptions: {hostnameCollisionScope: ` + name + `}`)
	}
	ingress := func(place, path string) string {
		return `Ingress ` + place + ` {spec: {rules: [{host: a.example, http: {paths: [{path: ` + path + `}]}}]}}`
	}
	second, mine := member("oil-b", "oil", ``), ingress("oil-a/mine", "/")
	run(t, map[string]test{
		"in the namespace": {
			cluster: []string{scope("Namespace"), ingress("oil-a/i", "/")}, new: mine, denied: "another Ingress in the namespace",
		},
		"beside the namespace": {cluster: []string{scope("Namespace"), second, ingress("oil-b/i", "/")}, new: mine},
		"in the Tenant": {
			cluster: []string{scope("Tenant"), second, ingress("oil-b/i", "/")}, new: mine, denied: "spec.rules[0].http.paths[0]",
		},
		"beside the Tenant": {cluster: []string{scope("Tenant"), ingress("gas-a/i", "/")}, new: mine},
		"in another Tenant": {
			cluster: []string{scope("Cluster"), ingress("gas-a/i", "/")}, new: mine, denied: "another Ingress in the cluster",
		},
		"outside every Tenant":      {cluster: []string{scope("Cluster"), ingress("plain/i", "/")}, new: mine},
		"another path":              {cluster: []string{scope("Cluster"), ingress("gas-a/i", "/b")}, new: mine},
		"a stored collision stays":  {cluster: []string{scope("Cluster"), mine, ingress("gas-a/i", "/")}, old: mine, new: mine, reserves: none},
		"without a scope, no check": {cluster: []string{ingress("oil-a/i", "/")}, new: mine, reserves: none},
	})
}

func TestSharedQuotas(t *testing.T) {
	const (
		pods     = `GlobalResourceQuota q {spec: {namespaceSelectors: [{matchLabels: {capsule.clastix.io/tenant: oil}}], quota: {hard: {pods: 1}}}}`
		replicas = `CustomQuota oil-a/r {spec: {limit: 3, sources: [{apiVersion: apps/v1, kind: Deployment, op: add, path: .spec.replicas}]}}`
		native   = `ResourceQuota oil-a/own {spec: {hard: {pods: 0}}, status: {hard: {pods: 0}, used: {pods: 0}}}`
		running  = `Deployment oil-a/d {spec: {replicas: 2}}`
	)
	scaled := func(count string) test {
		return test{
			cluster: []string{replicas, running}, subresource: "scale", old: running, new: `Deployment oil-a/d {spec: {replicas: ` + count + `}}`,
		}
	}
	tooMany := scaled("4")
	tooMany.denied = "1 over the limit of 3"
	undiscovered := scaled("4")
	undiscovered.change, undiscovered.denied = func(r *admit.Request) { r.Version = "v2" }, "does not know its usage"
	run(t, map[string]test{
		"room":              {cluster: []string{pods}, new: `Pod oil-a/p {}`, reserves: []string{`the GlobalResourceQuota "q"`}},
		"no room":           {cluster: []string{pods, `Pod oil-a/one {}`}, new: `Pod oil-a/p {}`, denied: "exceeded quota"},
		"outside its scope": {cluster: []string{pods}, new: `Pod gas-a/p {}`, reserves: none},
		"a dry run":         {cluster: []string{pods}, new: `Pod oil-a/p {}`, change: func(r *admit.Request) { r.DryRun = true }, reserves: none},
		"what a ResourceQuota will deny reserves nothing": {
			cluster: []string{pods, native}, new: `Pod oil-a/p {}`, denied: `the ResourceQuota "own" has no room`, reserves: none,
		},
		"an object that cannot be measured": {
			cluster: []string{strings.Replace(pods, "pods: 1", "limits.cpu: 1", 1)},
			new:     `Pod oil-a/p {spec: {containers: [{name: c}]}}`, denied: "cannot measure this Pod",
		},
		"scaling within a custom quota": scaled("3"),
		"scaling beyond it":             tooMany,
		"or in an unknown version":      undiscovered,
		"one that only reports": {
			cluster: []string{replicas, running}, settings: model.ManagerSettings{CustomQuotasReportOnly: true},
			new: `Deployment oil-a/e {spec: {replicas: 9}}`, reserves: none,
		},
	})
}
