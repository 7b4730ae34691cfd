package rules_test

import (
	"testing"

	"github.com/tenure-project/tenure/internal/core/policy"
)

func TestServiceTypesAndExternalNames(t *testing.T) {
	types := enforce("allow", `services: {types: [NodePort]}`)
	names := enforce("allow", `services: {externalNames: {hostnames: [{exact: [db.example]}]}, loadBalancers: {}, nodePorts: {}}`)
	runRows(t, "Service.v1", map[string]row{
		"a listed type":    {rules: types, object: `{spec: {type: NodePort}}`},
		"no type":          {rules: types, object: `{}`, denied: says(`ForbiddenServiceType spec.type: the Service type "ClusterIP"`)},
		"a listed name":    {rules: names, object: `{spec: {type: ExternalName, externalName: db.example}}`},
		"another name":     {rules: names, object: `{spec: {type: ExternalName, externalName: evil.example}}`, denied: says("ForbiddenExternalName spec.externalName")},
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
			denied: says("ForbiddenLoadBalancerCIDR spec.loadBalancerIP", `spec.loadBalancerSourceRanges[1]: the load-balancer address "10.0.0.0/7" is not allowed (allowed: 10.0.0.0/8, 192.0.2.1/32`),
		},
		"mapped to IPv6":    {rules: networks("deny"), object: service(`loadBalancerIP: "::ffff:10.0.0.1"`), denied: says("denied")},
		"malformed":         {rules: networks("deny"), object: service(`loadBalancerIP: 010.0.0.1`), denied: says("neither")},
		"wider than a deny": {rules: networks("deny"), object: service(`loadBalancerSourceRanges: [0.0.0.0/1]`), audited: says("10.0.0.0/8"), warned: says("10.0.0.0/8")},
		"beside a deny":     {rules: networks("deny"), object: service(`loadBalancerSourceRanges: [11.0.0.0/8]`)},
		"missing":           {rules: networks("deny"), object: service(""), denied: says("missing")},
		"missing, audited":  {rules: networks("audit"), object: service(""), audited: says("missing")},
		"another type":      {rules: networks("allow"), object: `{}`},
	})
}

func TestExternalIPs(t *testing.T) {
	networks := func(action, block string) string { return enforce(action, `services: {externalIPs: `+block+`}`) }
	const listed, one = `{cidrs: [10.0.0.0/8, "2001:db8::1"]}`, `{spec: {externalIPs: [10.1.2.3]}}`
	runRows(t, "Service.v1", map[string]row{
		"inside":             {rules: networks("allow", listed), object: `{spec: {type: NodePort, externalIPs: [10.1.2.3, "2001:db8::1"]}}`},
		"outside":            {rules: networks("allow", listed), object: `{spec: {externalIPs: [10.1.2.3, 11.0.0.1]}}`, denied: says(`ForbiddenExternalServiceIP spec.externalIPs[1]: the external IP "11.0.0.1" is not allowed`)},
		"denied":             {rules: networks("deny", listed), object: `{spec: {externalIPs: ["::ffff:10.0.0.1"]}}`, denied: says("denied by the entry 10.0.0.0/8")},
		"beside a deny":      {rules: networks("deny", listed), object: `{spec: {externalIPs: [11.0.0.1]}}`},
		"malformed":          {rules: networks("deny", listed), object: `{spec: {externalIPs: [010.0.0.1]}}`, denied: says("not an IP address")},
		"audited":            {rules: networks("audit", listed), object: one, audited: says("10.0.0.0/8")},
		"an empty deny":      {rules: networks("deny", `{cidrs: []}`), object: one, denied: says("for every address")},
		"a deny of no list":  {rules: networks("deny", `{}`), object: one, denied: says("for every address")},
		"no address to deny": {rules: networks("deny", `{}`), object: `{}`},
		"an empty allow":     {rules: networks("allow", `{}`), object: one},
	})
}

func TestNodePorts(t *testing.T) {
	ranges := func(action string) string {
		return enforce(action, `services: {nodePorts: {ports: [{from: 30000, to: 30009}]}}`)
	}
	const unallocated = `type: LoadBalancer, allocateLoadBalancerNodePorts: false`
	runRows(t, "Service.v1", map[string]row{
		"the ends":                {rules: ranges("allow"), object: `{spec: {type: NodePort, ports: [{nodePort: 30000}, {}, {nodePort: 30009}], healthCheckNodePort: 1}}`},
		"past the ends":           {rules: ranges("allow"), object: `{spec: {type: LoadBalancer, ports: [{nodePort: 29999}, {nodePort: 30010}]}}`, denied: says("ForbiddenNodePort spec.ports[0].nodePort", "(allowed: 30000-30009)")},
		"missing":                 {rules: ranges("deny"), object: `{spec: {type: NodePort, ports: [{}]}}`, denied: says("missing")},
		"missing, audited":        {rules: ranges("audit"), object: `{spec: {type: LoadBalancer}}`, audited: says("missing")},
		"unallocated":             {rules: ranges("allow"), object: `{spec: {` + unallocated + `, ports: [{}]}}`},
		"unallocated but written": {rules: ranges("allow"), object: `{spec: {` + unallocated + `, ports: [{nodePort: 31000}]}}`, denied: says("31000")},
		"another type":            {rules: ranges("allow"), object: `{spec: {ports: [{}]}}`},
	})
}

func TestNodePortsThatTheServerPicks(t *testing.T) {
	ranges := func(action, to string) string {
		return enforce(action, `services: {nodePorts: {ports: [{from: 30000, to: `+to+`}]}}`)
	}
	const unset = `{spec: {type: NodePort, ports: [{port: 80}]}}`
	for name, r := range map[string]row{
		"a deny":                    {rules: ranges("deny", "30000"), object: unset},
		"an allow that it may miss": {rules: ranges("allow", "30009"), object: unset, warned: says("spec.ports[0].nodePort: is not set")},
		"an allow of every port":    {rules: ranges("allow", "32767"), object: unset},
		"a load balancer":           {rules: ranges("deny", "30000"), object: `{spec: {type: LoadBalancer, ports: [{port: 80}]}}`},
		"a written port":            {rules: ranges("deny", "30000"), object: `{spec: {type: NodePort, ports: [{nodePort: 30000}]}}`, denied: says("30000")},
		"no node ports":             {rules: ranges("allow", "30009"), object: `{spec: {ports: [{port: 80}]}}`},
	} {
		t.Run(name, func(t *testing.T) {
			request := create(t, "Service.v1", r.object)
			policy.Default(request.New)
			r.expect(t, effective(t, r.rules).Checks.Validate(request))
		})
	}
}
