package admit_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func TestAHostnameStaysWithItsTenant(t *testing.T) {
	// Each takes a place and a hostname.
	spellings := map[string]string{
		"a rule":          `Ingress %s {spec: {rules: [{host: "%s"}]}}`,
		"a certificate":   `Ingress %s {spec: {tls: [{hosts: ["%s"]}]}}`,
		"an alias":        `Ingress %s {metadata: {annotations: {nginx.ingress.kubernetes.io/server-alias: "%s"}}}`,
		"an HTTPRoute":    `HTTPRoute %s {spec: {hostnames: ["%s"]}}`,
		"a GRPCRoute":     `GRPCRoute %s {spec: {hostnames: ["%s"]}}`,
		"a TLSRoute":      `TLSRoute %s {spec: {hostnames: ["%s"]}}`,
		"a Gateway":       `Gateway %s {spec: {listeners: [{hostname: "%s"}]}}`,
		"a ListenerSet":   `ListenerSet %s {spec: {listeners: [{hostname: "%s"}]}}`,
		"OpenShift's own": `Route %s {spec: {host: "%s"}}`,
	}
	const taken = "is in use outside the Tenant"
	tests := map[string]test{}
	for first, theirs := range spellings {
		for second, hers := range spellings {
			cluster := with(fmt.Sprintf(theirs, "gas-a/x", "a.example"))
			tests[second+" after "+first] = test{cluster: cluster, new: fmt.Sprintf(hers, "oil-a/x", "A.example."), denied: taken, events: []string{"HostnameOfOtherTenant"}}
			tests[second+" beside "+first] = test{cluster: cluster, new: fmt.Sprintf(hers, "oil-a/x", "b.example"), reserves: []string{"the hostnames"}}
		}
	}
	route := func(place, host string) string { return fmt.Sprintf(spellings["an HTTPRoute"], place, host) }
	listener := func(place, host string) string { return fmt.Sprintf(spellings["a Gateway"], place, host) }
	theirs, hers := route("gas-a/x", "a.b.example"), route("oil-a/x", "a.b.example")
	maps.Copy(tests, map[string]test{
		"within a Tenant":     {cluster: with(route("oil-a/y", "a.b.example")), new: hers, reserves: []string{}},
		"by exception":        {cluster: with(theirs, tenant(`isolation: {allow: [SharedHostnames]}`)), new: hers},
		"by an allow rule":    {cluster: with(theirs, tenant(`rules: [{enforce: {action: allow, ingress: {types: [HTTPRoute], hostnames: [{exact: [a.b.example]}]}}}]`)), new: hers},
		"not by a deny rule":  {cluster: with(theirs, tenant(`rules: [{enforce: {ingress: {types: [HTTPRoute], hostnames: [{exact: [c]}]}}}]`)), new: hers, denied: taken},
		"by allowedHostnames": {cluster: with(theirs, tenant(`ingressOptions: {allowedHostnames: {allowed: [a.b.example]}}`)), new: fmt.Sprintf(spellings["a rule"], "oil-a/x", "a.b.example")},
		"a stored one":        {cluster: with(theirs), old: hers, new: hers},
		"one that both have":  {cluster: with(theirs, route("oil-a/y", "a.b.example")), new: hers},
		"one that both had":   {cluster: with(theirs, strings.Replace(member("oil-a", "oil", ``), "{metadata: {", `{metadata: {annotations: {tenure-project.github.io/shared-hostnames: "c,a.b.example"}, `, 1)), new: hers},
		"added by an update":  {cluster: with(theirs), old: route("oil-a/x", "c.example"), new: hers, denied: taken},

		"a wildcard over another's":     {cluster: with(theirs), new: route("oil-a/x", "*.example"), denied: taken},
		"one over nobody's":             {cluster: with(theirs), new: route("oil-a/x", "*.c.example")},
		"under another's wildcard":      {cluster: with(route("gas-a/x", "*.b.example")), new: hers, denied: taken},
		"where she has a name already":  {cluster: with(route("gas-a/x", "*.b.example"), route("oil-a/y", "c.b.example")), new: hers},
		"far under another's wildcard":  {cluster: with(route("gas-a/x", "*.example")), new: hers},
		"under another's listener":      {cluster: with(listener("gas-a/x", "*.b.example")), new: hers},
		"the platform's":                {cluster: with(route("plain/x", "a.b.example")), new: hers, denied: taken},
		"under the platform's wildcard": {cluster: with(route("plain/x", "*.b.example")), new: hers},
		"at the platform's listener":    {cluster: with(listener("plain/x", "a.b.example")), new: hers},
		"by the platform":               {cluster: with(theirs), user: outsider, new: route("plain/x", "a.b.example")},
	})
	run(t, tests)
}
