package rules_test

import "testing"

func hosting(action, kind string) string {
	return enforce(action, `ingress: {types: [`+kind+`], hostnames: [{exact: [good]}]}`)
}

func TestIngressHostnames(t *testing.T) {
	runRows(t, "Ingress.v1.networking.k8s.io", map[string]row{
		"listed": {rules: hosting("allow", "Ingress"), object: `{spec: {rules: [{host: " good "}], tls: [{hosts: [good]}]}}`},
		"unlisted": {
			rules: hosting("allow", "Ingress"), object: `{spec: {rules: [{host: "*.good"}], tls: [{hosts: [good, bad]}]}}`,
			denied: says("ForbiddenIngressHostname spec.rules[0].host", "spec.tls[0].hosts[1]"),
		},
		"missing":        {rules: hosting("deny", "Ingress"), object: `{spec: {rules: [{}], tls: [{}]}}`, denied: says("spec.rules[0].host: the hostname is missing", "spec.tls[0].hosts:")},
		"none at all":    {rules: hosting("deny", "Ingress") + hosting("audit", "Ingress"), object: `{}`, denied: says("missing"), audited: says("missing")},
		"only audited":   {rules: hosting("audit", "Ingress"), object: `{}`, audited: says("missing")},
		"another kind's": {rules: hosting("allow", "Route"), object: `{}`},
	})
}

func TestRoutingHostnames(t *testing.T) {
	const gateways = ".v1beta1.gateway.networking.k8s.io"
	const object = `{spec: {host: bad, listeners: [{hostname: good}, {hostname: bad}], hostnames: [good, bad]}}`
	for kind, c := range map[string]struct{ suffix, field string }{
		"Route":       {".v1.route.openshift.io", "spec.host:"},
		"Gateway":     {gateways, "spec.listeners[1].hostname"},
		"ListenerSet": {gateways, "spec.listeners[1].hostname"},
		"HTTPRoute":   {gateways, "spec.hostnames[1]"},
		"GRPCRoute":   {gateways, "spec.hostnames[1]"},
		"TLSRoute":    {gateways, "spec.hostnames[1]"},
	} {
		runRows(t, kind+c.suffix, map[string]row{
			kind:              {rules: hosting("allow", kind), object: object, denied: says(c.field)},
			kind + " missing": {rules: hosting("allow", kind), object: `{}`, denied: says("missing")},
		})
		runRows(t, kind+".v1.example.com", map[string]row{kind + " of another group": {rules: hosting("allow", kind), object: object}})
	}
}
