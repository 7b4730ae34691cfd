package rules

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/test/harness"
)

func TestServices(t *testing.T) {
	t.Parallel()
	team := newTeam(t, example(t, "Services"))
	const balancer = `type: LoadBalancer, allocateLoadBalancerNodePorts: false`
	for _, spec := range []string{
		``, `type: ExternalName, externalName: db.example.com`, `type: NodePort, ports: [{port: 80, nodePort: 30100}]`,
		balancer + `, loadBalancerIP: 10.20.0.1`, balancer + `, loadBalancerSourceRanges: [10.20.1.0/24], externalTrafficPolicy: Local`,
	} {
		harness.Must(t, team.DryRun(t, newService(spec)))
	}
	harness.WantDenied(t, team.DryRun(t, externalName("example.org")), "spec.externalName")
	harness.WantDenied(t, team.DryRun(t, newService(balancer)), "address is missing")
	harness.WantDenied(t, team.DryRun(t, newService(balancer+`, loadBalancerIP: nonsense`)), "neither an IP address")
	harness.WantDenied(t, team.DryRun(t, newService(balancer+`, loadBalancerIP: 10.20.0.1, ports: [{port: 80, nodePort: 30200}]`)),
		"spec.ports[0].nodePort")
	team.WantDenied(t, newService(balancer+`, loadBalancerSourceRanges: [10.20.0.0/15]`), "ForbiddenLoadBalancerCIDR",
		"(allowed: 10.20.0.0/16)")
}

func TestDeniedAndAuditedServices(t *testing.T) {
	t.Parallel()
	denying := newTeam(t, `[
		{namespaceSelector: {matchLabels: {only: audit}}, enforce: {action: audit, services: {loadBalancers: {cidrs: [10.0.0.0/8]}}}},
		{namespaceSelector: {matchExpressions: [{key: only, operator: DoesNotExist}]},
			enforce: {services: {types: [ExternalName], loadBalancers: {cidrs: [10.0.0.0/8]},
			nodePorts: {ports: [{from: 1, to: 65535}]}}}}]`)
	auditing := denying.InNewNamespace(t, pairs{"only": "audit"})
	denying.WantDenied(t, externalName("a"), "ForbiddenServiceType")
	denying.WantDenied(t, newService("type: NodePort"), "ForbiddenNodePort", "spec.ports[0].nodePort")

	const balancer = `type: LoadBalancer, allocateLoadBalancerNodePorts: false`
	cluster.AwaitEvent(t, harness.MustCreate(t, denying, newService(balancer+`, loadBalancerSourceRanges: [0.0.0.0/0]`)), audited)
	cluster.AwaitEvent(t, harness.MustCreate(t, auditing, newService(balancer)), audited)
	harness.WantWarned(t, denying.Owner, "contains the denied network 10.0.0.0/8")
}

func TestIngressHostnames(t *testing.T) {
	t.Parallel()
	team := newTeam(t, example(t, "Hostnames"))
	const good = `rules: [{host: app.oil.example.com}]`
	harness.Must(t, team.DryRun(t, newIngress(good)))
	team.WantDenied(t, newIngress(good+`, tls: [{hosts: [gas.example.com]}, {secretName: a}]`), "ForbiddenIngressHostname",
		`spec.tls[0].hosts[0]: the hostname "gas.example.com"`, "spec.tls[1].hosts: the hostname is missing")
	harness.WantDenied(t, team.DryRun(t, newIngress(`defaultBackend: {service: {name: a, port: {number: 80}}}`)), "is missing")
}

func TestRoutingKindsInstalledAfterStart(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[{enforce: {action: allow,
		ingress: {types: [Route, Gateway, ListenerSet, HTTPRoute, GRPCRoute, TLSRoute], hostnames: [{exact: [good]}]}}}]`)
	harness.Must(t, team.DryRun(t, newIngress(`rules: [{host: bad}]`)))
	team.Owner = cluster.ClusterAdmin
	const gateways = "gateway.networking.k8s.io"
	kinds := []struct{ group, kind, spec string }{
		{"route.openshift.io", "Route", "host: %s"},
		{gateways, "Gateway", "listeners: [{hostname: %s}]"}, {gateways, "ListenerSet", "listeners: [{hostname: %s}]"},
		{gateways, "HTTPRoute", "hostnames: [%s]"}, {gateways, "GRPCRoute", "hostnames: [%s]"}, {gateways, "TLSRoute", "hostnames: [%s]"},
	}
	for _, c := range kinds {
		cluster.CreateCRD(t, schema.GroupKind{Group: c.group, Kind: c.kind}, strings.ToLower(c.kind)+"s", apiextensionsv1.NamespaceScoped)
	}
	var group sync.WaitGroup
	for _, c := range kinds {
		// The API server holds each create of a new kind back for two seconds.
		group.Go(func() {
			t.Run(c.kind, func(t *testing.T) {
				harness.Eventually(t, func() error {
					return team.DryRun(t, newCustomObject(c.group+"/v1", c.kind, fmt.Sprintf(c.spec, "good")))
				})
				harness.Eventually(t, func() error {
					return harness.Denied(team.DryRun(t, newCustomObject(c.group+"/v1beta1", c.kind, fmt.Sprintf(c.spec, "bad"))),
						`the hostname "bad" is not allowed`)
				})
			})
		})
	}
	group.Wait()
}
