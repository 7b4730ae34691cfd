package rules_test

import "testing"

func TestServiceTypesAndExternalNames(t *testing.T) {
	types := enforce("allow", `services: {types: [NodePort]}`)
	names := enforce("allow", `services: {externalNames: {hostnames: [{exact: [db.example]}]}, loadBalancers: {}, nodePorts: {}}`)
	runRows(t, "Service.v1", map[string]row{
		"a listed type":    {rules: types, object: `{spec: {type: NodePort}}`},
		"no type":          {rules: types, object: `{}`, refused: says(`ForbiddenServiceType spec.type: the Service type "ClusterIP"`)},
		"a listed name":    {rules: names, object: `{spec: {type: ExternalName, externalName: db.example}}`},
		"another name":     {rules: names, object: `{spec: {type: ExternalName, externalName: evil.example}}`, refused: says("ForbiddenExternalName spec.externalName")},
		"empty sub-blocks": {rules: names, object: `{spec: {type: LoadBalancer, externalName: evil.example}}`},
	})
}

func TestLoadBalancerAddresses(t *testing.T) {
	networks := func(action string) string {
		return enforce(action, `services: {loadBalancers: {cidrs: [10.0.0.0/8, 192.0.2.1, "2001:db8::/32"]}}`)
	}
	service := func(fields string) string { return `{spec: {type: LoadBalancer, ` + fields + `}}` }
	runRows(t, "Service.v1", map[string]row{
		"inside": {rules: networks("allow"), object: service(`loadBalancerIP: 192.0.2.1, loadBalancerSourceRanges: [" 10.1.0.0/16", "2001:db8:1::/48"]`)},
		"outside": {
			rules: networks("allow"), object: service(`loadBalancerIP: 192.0.2.2, loadBalancerSourceRanges: [10.0.0.0/8, 10.0.0.0/7]`),
			refused: says("ForbiddenLoadBalancerCIDR spec.loadBalancerIP", `spec.loadBalancerSourceRanges[1]: the load-balancer address "10.0.0.0/7" is not allowed (allowed: 10.0.0.0/8, 192.0.2.1/32`),
		},
		"mapped to IPv6":    {rules: networks("deny"), object: service(`loadBalancerIP: "::ffff:10.0.0.1"`), refused: says("denied")},
		"malformed":         {rules: networks("deny"), object: service(`loadBalancerIP: 010.0.0.1`), refused: says("neither")},
		"wider than a deny": {rules: networks("deny"), object: service(`loadBalancerSourceRanges: [0.0.0.0/1]`), audited: says("10.0.0.0/8"), warned: says("10.0.0.0/8")},
		"beside a deny":     {rules: networks("deny"), object: service(`loadBalancerSourceRanges: [11.0.0.0/8]`)},
		"missing":           {rules: networks("deny"), object: service(""), refused: says("missing")},
		"missing, audited":  {rules: networks("audit"), object: service(""), audited: says("missing")},
		"another type":      {rules: networks("allow"), object: `{}`},
	})
}

func TestNodePorts(t *testing.T) {
	ranges := func(action string) string {
		return enforce(action, `services: {nodePorts: {ports: [{from: 30000, to: 30009}]}}`)
	}
	const unallocated = `type: LoadBalancer, allocateLoadBalancerNodePorts: false`
	runRows(t, "Service.v1", map[string]row{
		"the ends":                {rules: ranges("allow"), object: `{spec: {type: NodePort, ports: [{nodePort: 30000}, {}, {nodePort: 30009}], healthCheckNodePort: 1}}`},
		"past the ends":           {rules: ranges("allow"), object: `{spec: {type: LoadBalancer, ports: [{nodePort: 29999}, {nodePort: 30010}]}}`, refused: says("ForbiddenNodePort spec.ports[0].nodePort", "(allowed: 30000-30009)")},
		"missing":                 {rules: ranges("deny"), object: `{spec: {type: NodePort, ports: [{}]}}`, refused: says("missing")},
		"missing, audited":        {rules: ranges("audit"), object: `{spec: {type: LoadBalancer}}`, audited: says("missing")},
		"unallocated":             {rules: ranges("allow"), object: `{spec: {` + unallocated + `, ports: [{}]}}`},
		"unallocated but written": {rules: ranges("allow"), object: `{spec: {` + unallocated + `, ports: [{nodePort: 31000}]}}`, refused: says("31000")},
		"another type":            {rules: ranges("allow"), object: `{spec: {ports: [{}]}}`},
	})
}
