package classic_test

import "testing"

const ingress = "Ingress.networking.k8s.io"

func TestIngressClasses(t *testing.T) {
	const plain, gold = "ingressOptions: {allowedClasses: {allowed: [plain]}}", "ingressOptions: {allowedClasses: {default: gold}}"
	annotated := func(class string) string {
		return `metadata: {annotations: {kubernetes.io/ingress.class: "` + class + `"}}`
	}
	admit(t, ingress, map[string]admission{
		"by field":      {spec: plain, object: "spec: {ingressClassName: plain}"},
		"by annotation": {spec: plain, object: annotated("plain")},
		"empty":         {spec: plain, object: annotated(""), denied: []string{"MissingIngressClass spec.ingressClassName"}},
		"both must pass": {
			spec: plain, object: annotated("gold") + "\nspec: {ingressClassName: plain}",
			denied: []string{"ForbiddenIngressClass metadata.annotations[kubernetes.io/ingress.class]"},
		},
		"a stored class":        {spec: plain, old: "spec: {ingressClassName: gold}", object: "spec: {ingressClassName: gold}"},
		"defaulted on update":   {spec: gold, old: "{}", object: "{}", mutated: "spec: {ingressClassName: gold}"},
		"the cluster's default": {spec: gold, object: annotated("standard"), mutated: annotated("gold")},
	})
}

func TestHostnames(t *testing.T) {
	const listed = `ingressOptions: {allowWildcardHostnames: true, allowedHostnames: {allowed: [a.io, "*.b.io"]}}`
	admit(t, ingress, map[string]admission{
		"listed": {spec: listed, object: `spec: {rules: [{host: a.io}, {host: "*.b.io"}]}`},
		"no globs, and none empty": {
			spec: listed, object: "spec: {rules: [{host: x.b.io}, {}]}", says: "a.io, *.b.io",
			denied: []string{"IngressHostnameNotValid spec.rules[0].host", "IngressHostnameEmpty spec.rules[1].host"},
		},
		"a stored host moves": {spec: listed, old: "spec: {rules: [{host: c.io}]}", object: "spec: {rules: [{host: a.io}, {host: c.io}]}"},
		"a TLS host":          {spec: listed, object: "spec: {rules: [{host: a.io}], tls: [{hosts: [c.io]}]}", denied: []string{"IngressHostnameNotValid spec.tls[0].hosts[0]"}},
		"no rule":             {spec: listed, object: "spec: {defaultBackend: {}}", denied: []string{"IngressHostnameEmpty spec.defaultBackend"}},
		"a wildcard":          {object: `spec: {rules: [{host: "*.b.io"}]}`, denied: []string{"WildcardDenied spec.rules[0].host"}},
	})
}

func TestGatewayClasses(t *testing.T) {
	const gold = "gatewayOptions: {allowedClasses: {default: gold, allowed: [gone]}}"
	denied := []string{"ForbiddenGatewayClass spec.gatewayClassName"}
	admit(t, "Gateway.gateway.networking.k8s.io", map[string]admission{
		"defaulted":   {spec: gold, object: "{}", mutated: "spec: {gatewayClassName: gold}"},
		"not allowed": {spec: gold, object: "spec: {gatewayClassName: plain}", denied: denied},
		"absent":      {spec: gold, object: "spec: {gatewayClassName: gone}", denied: denied, says: "does not exist"},
		"none named":  {spec: "gatewayOptions: {allowedClasses: {}}", object: "{}", denied: denied},
	})
	admit(t, "HTTPRoute.gateway.networking.k8s.io", map[string]admission{"has no class": {spec: gold, object: "{}"}})
}
