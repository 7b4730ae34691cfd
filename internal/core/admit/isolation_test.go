package admit_test

import (
	"fmt"
	"strings"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"

	"github.com/tenure-project/tenure/internal/core/admit"
)

const (
	enforce     = "pod-security.kubernetes.io/enforce"
	isolatedKey = "tenure-project.github.io/isolated"
	priorityKey = "tenure-project.github.io/system-priority-classes"
)

// isolatedAt spells the labels of an isolated namespace.
func isolatedAt(asked, enforced string) string {
	return fmt.Sprintf("%s: %s, %s: %s, %s: denied,", isolatedKey, asked, enforce, enforced, priorityKey)
}

var (
	baseline = isolatedAt("baseline", "baseline")
	isolated = member("oil-a", "oil", baseline)
)

func newNamespace(labels string) string {
	return `Namespace oil-b {metadata: {labels: {` + labels + `}}}`
}

func hasLabels(labels string) string { return `{metadata: {labels: {` + labels + `}}}` }

func with(objects ...string) []string { return objects }

func TestANewNamespaceIsIsolated(t *testing.T) {
	restricting, unknown := onServerWith("restricted"), onServerWith("")
	rule := func(value string) string {
		return tenant(`rules: [{enforce: {action: allow, metadata: [{kinds: [Namespace], labels: {` + enforce + `: ` + value + `}}]}}]`)
	}
	run(t, map[string]test{
		"by default":                    {new: newNamespace(``), stored: hasLabels(baseline)},
		"at another level":              {cluster: with(tenant(`isolation: {podSecurity: restricted}`)), new: newNamespace(``), stored: hasLabels(isolatedAt("restricted", "restricted"))},
		"privileged":                    {cluster: with(tenant(`isolation: {podSecurity: privileged}`)), new: newNamespace(``), stored: hasLabels(enforce + `: privileged`)},
		"tightened":                     {new: newNamespace(enforce + `: restricted`), stored: hasLabels(isolatedAt("baseline", "restricted"))},
		"loosened":                      {new: newNamespace(enforce + `: privileged`), denied: `it must be at least "baseline"`},
		"loosened with a forged record": {new: newNamespace(isolatedAt("privileged", "privileged")), denied: `it must be at least "baseline"`},
		"a forged wait":                 {new: `Namespace oil-b {metadata: {annotations: {tenure-project.github.io/not-isolated: x}}}`, stored: hasLabels(baseline)},
		"an old version":                {new: newNamespace(enforce + `-version: v1.0`), denied: `"v1.0" would skip the newer checks`},
		"the latest":                    {new: newNamespace(enforce + `-version: latest, pod-security.kubernetes.io/warn: restricted`)},
		"no audit":                      {new: newNamespace(`pod-security.kubernetes.io/audit: privileged`), denied: "audit]: would be"},
		"loosened by an administrator": {
			user: admin, new: newNamespace(`capsule.clastix.io/tenant: oil, ` + enforce + `: privileged`), stored: hasLabels(baseline), warned: `is set to "baseline"`,
		},
		"a waiting one that is restored": {
			user: admin, new: `Namespace oil-b {metadata: {labels: {capsule.clastix.io/tenant: oil}, annotations: {tenure-project.github.io/not-isolated: x}}}`,
			stored: hasLabels(isolatedKey + `: null, ` + enforce + `: null`),
		},

		"never below the cluster's default": {cluster: with(restricting), new: newNamespace(``), stored: hasLabels(enforce + `: restricted`)},
		"nor by the owner":                  {cluster: with(restricting), new: newNamespace(enforce + `: baseline`), denied: `at least "restricted"`},
		"nor by spec.isolation":             {cluster: with(restricting, tenant(`isolation: {podSecurity: privileged}`)), new: newNamespace(``), stored: hasLabels(enforce + `: restricted`)},
		"nor while that is unknown":         {cluster: with(unknown), new: newNamespace(``), stored: hasLabels(enforce + `: restricted`)},

		"the Tenant's metadata wins": {
			cluster: with(restricting, tenant(`namespaceOptions: {additionalMetadata: {labels: {`+enforce+`: privileged}}}`)),
			new:     newNamespace(``), stored: hasLabels(enforce + `: privileged`),
		},
		"so does a managed label":                    {cluster: with(rule(`{managed: privileged}`)), new: newNamespace(``), stored: hasLabels(enforce + `: privileged`)},
		"and a default":                              {cluster: with(rule(`{default: privileged}`)), new: newNamespace(``), stored: hasLabels(enforce + `: privileged`)},
		"which is a floor too":                       {cluster: with(rule(`{default: restricted}`)), new: newNamespace(enforce + `: baseline`), denied: `at least "restricted"`},
		"a required level is not met by the default": {cluster: with(rule(`{required: true, values: [{exact: [restricted]}]}`)), new: newNamespace(``), denied: `"baseline" is not allowed`},
		"forbidding the keys does not forbid Tenure's": {
			cluster: with(tenant(`namespaceOptions: {forbiddenLabels: {deniedRegex: "^(pod-security|tenure)"}},
				rules: [{enforce: {metadata: [{kinds: [Namespace], labels: {"pod-security*": {values: [{exp: .}]}}}]}}]`)),
			new: newNamespace(``), stored: hasLabels(baseline),
		},
		"managedMetadataOnly keeps them": {cluster: with(tenant(`namespaceOptions: {managedMetadataOnly: true}`)), new: newNamespace(``), stored: hasLabels(baseline)},

		"system priority by exception": {cluster: with(tenant(`isolation: {allow: [SystemPriorityClasses]}`)), new: newNamespace(``), stored: hasLabels(priorityKey + `: null`)},
		"or left to a policy":          {cluster: with(tenant(`priorityClasses: {allowed: [a]}`)), new: newNamespace(``), stored: hasLabels(priorityKey + `: null`)},

		"admin access to devices": {new: newNamespace(`resource.kubernetes.io/admin-access: "true"`), denied: "admin-access]: unlocks rights on the nodes"},
		"under its earlier name":  {new: newNamespace(`resource.k8s.io/admin-access: "true"`), denied: "unlocks rights on the nodes"},
		"a range of users":        {new: `Namespace oil-b {metadata: {annotations: {openshift.io/sa.scc.uid-range: 0/1}}}`, denied: "unlocks rights on the nodes"},
		"given by the Tenant":     {cluster: with(tenant(`namespaceOptions: {additionalMetadata: {labels: {resource.kubernetes.io/admin-access: "true"}}}`)), new: newNamespace(``)},
		"or by an administrator":  {user: admin, new: newNamespace(`capsule.clastix.io/tenant: oil, resource.kubernetes.io/admin-access: "true"`)},
	})
}

func TestIsolationSurvivesUpdates(t *testing.T) {
	oil := func(labels string) string { return member("oil-a", "oil", labels) }
	tightened, loosened := oil(isolatedAt("baseline", "restricted")), oil(isolatedAt("baseline", "privileged"))
	deleting := func(namespace string) string {
		return strings.Replace(namespace, "{metadata: {", `{metadata: {deletionTimestamp: "2030-01-01T00:00:00Z", `, 1)
	}
	run(t, map[string]test{
		"tightening":             {old: isolated, new: tightened},
		"loosening":              {old: isolated, new: loosened, denied: "may only tighten"},
		"back to the floor":      {old: tightened, new: isolated, denied: `at least "restricted"`},
		"dropping every label":   {old: tightened, new: oil(``), stored: hasLabels(isolatedAt("baseline", "restricted"))},
		"through a subresource":  {old: isolated, new: oil(enforce + `: baseline`), subresource: "status", denied: "is Tenure's own record"},
		"while it is deleted":    {old: deleting(isolated), new: deleting(loosened), denied: "may only tighten"},
		"lowering the warnings":  {old: oil(baseline + `pod-security.kubernetes.io/warn: restricted`), new: isolated, denied: "warn]: would be"},
		"a later version":        {old: oil(baseline + enforce + `-version: v1.25`), new: oil(baseline + enforce + `-version: v1.30`)},
		"in a privileged Tenant": {cluster: with(tenant(`isolation: {podSecurity: privileged}`)), old: oil(isolatedAt("privileged", "restricted")), new: oil(isolatedAt("privileged", "privileged"))},
		"by a guest":             {user: guest, old: isolated, new: loosened, denied: "may only tighten"},
		"by a cluster admin":     {user: outsider, old: isolated, new: loosened, warned: `will be set back to "baseline"`},

		"a waiting namespace keeps its level": {old: oil(enforce + `: baseline`), new: oil(``), denied: `at least "baseline"`},
		"and the cluster's":                   {cluster: with(onServerWith("baseline")), old: oil(``), new: oil(enforce + `: privileged`), denied: `at least "baseline"`},
		"but need not get the Tenant's":       {old: oil(``), new: oil(`a: b`), stored: hasLabels(enforce + `: null`)},

		"an adopted one is assessed first":     {user: admin, old: `Namespace plain {metadata: {labels: {` + baseline + `}}}`, new: member("plain", "oil", baseline), stored: hasLabels(isolatedKey + `: null`)},
		"unless the Tenant has spec.isolation": {cluster: with(tenant(`isolation: {}`)), user: admin, old: `Namespace plain {}`, new: member("plain", "oil", ``), stored: hasLabels(baseline)},
		"a move loosens nothing":               {user: admin, old: isolated, new: member("oil-a", "gas", ``), stored: hasLabels(isolatedKey + `: null, ` + enforce + `: baseline, ` + priorityKey + `: denied`)},
		"a release ends it":                    {user: admin, old: isolated, new: `Namespace oil-a {metadata: {labels: {a: b, ` + baseline + `}}}`, stored: hasLabels(isolatedKey + `: null, ` + enforce + `: null, ` + priorityKey + `: null`)},
	})
}

func TestWorkloadsOfAnIsolatedNamespace(t *testing.T) {
	pod := func(spec string) string {
		return `Pod oil-a/p {spec: {containers: [{name: a, image: a}], ` + spec + `}}`
	}
	const external = `Service oil-a/s {spec: {externalIPs: [192.0.2.1]}}`
	const network = `services: {externalIPs: {cidrs: [192.0.2.0/24]}}`
	ruled := func(rules string) string { return tenant(`rules: [` + rules + `]`) }
	pooled := with(isolated, tenant(`nodeSelector: {pool: oil}`), `Node in {metadata: {labels: {pool: oil}}}`, `Node out {metadata: {labels: {pool: gas}}}`)
	run(t, map[string]test{
		"a plain Pod":       {cluster: with(isolated), new: pod(``)},
		"the node's disk":   {cluster: with(isolated), new: pod(`volumes: [{name: a, hostPath: {path: /}}]`), denied: `violates PodSecurity "baseline:latest": hostPath volumes`},
		"in a template":     {cluster: with(isolated), new: `Deployment oil-a/d {spec: {template: {spec: {hostPID: true}}}}`, warned: "spec.template.spec: violates PodSecurity"},
		"a system priority": {cluster: with(isolated), new: pod(`priorityClassName: system-node-critical`), denied: `"system-node-critical" is not allowed: a system-* priority class`},
		"another priority":  {cluster: with(isolated), new: pod(`priorityClassName: systemic`)},
		"while it waits":    {new: pod(`hostPID: true, priorityClassName: system-node-critical`)},

		"an external IP":     {cluster: with(isolated), new: external, denied: `"192.0.2.1" would take the cluster's traffic`, events: []string{"ForbiddenExternalServiceIP"}},
		"by exception":       {cluster: with(isolated, tenant(`isolation: {allow: [ExternalIPs]}`)), new: external},
		"by a policy":        {cluster: with(isolated, tenant(`serviceOptions: {externalIPs: {allowed: [192.0.2.0/24]}}`)), new: external},
		"by an allow rule":   {cluster: with(isolated, ruled(`{enforce: {action: allow, `+network+`}}`)), new: external},
		"one for others":     {cluster: with(isolated, ruled(`{audience: [{kind: User, name: nobody}], enforce: {action: allow, `+network+`}}`)), new: external, denied: "would take"},
		"an audit rule":      {cluster: with(isolated, ruled(`{enforce: {action: audit, `+network+`}}`)), new: external, denied: "would take"},
		"past a later deny":  {cluster: with(isolated, ruled(`{enforce: {action: allow, `+network+`}}, {enforce: {services: {externalIPs: {}}}}`)), new: external, denied: "for every address"},
		"a stored one":       {cluster: with(isolated), old: external, new: external},
		"one while it waits": {new: external},

		"the node selector is merged": {cluster: pooled, new: pod(`nodeSelector: {disk: ssd}`), stored: `{spec: {nodeSelector: {pool: oil, disk: ssd}}}`},
		"a conflicting value":         {cluster: pooled, new: pod(`nodeSelector: {pool: gas}`), denied: `spec.nodeSelector[pool]: is "gas", but the Tenant's spec.nodeSelector requires "oil"`},
		"a node within it":            {cluster: pooled, new: pod(`nodeName: in`)},
		"a node outside it":           {cluster: pooled, new: pod(`nodeName: out`), denied: `"out" is not among the nodes with pool=oil`},
		"an absent node":              {cluster: pooled, new: pod(`nodeName: later`), denied: `"later" is not among the nodes`},
		"a running Pod":               {cluster: pooled, old: pod(`nodeName: out`), new: pod(`nodeName: out`), stored: `{spec: {nodeSelector: null}}`},
		"no selector while it waits":  {cluster: pooled[1:], new: pod(`nodeName: out`), stored: `{spec: {nodeSelector: null}}`},
	})
}

func TestAllowListsHaveNoGaps(t *testing.T) {
	hosts, ingress := with(tenant(`ingressOptions: {allowedHostnames: {allowed: [a.example]}}`)), func(spec string) string { return `Ingress oil-a/i {spec: {` + spec + `}}` }
	ruled := with(tenant(`rules: [{enforce: {action: allow, ingress: {types: [Ingress], hostnames: [{exact: [a.example]}]}}}]`))
	const rule, backend = `rules: [{host: a.example}],`, `defaultBackend: {service: {name: s}},`
	noPorts, balancer := with(tenant(`serviceOptions: {allowedServices: {nodePort: false}}`)), func(spec string) string { return `Service oil-a/s {spec: {type: LoadBalancer, ` + spec + `}}` }
	required := func(rule string) []string {
		return with(tenant(`rules: [{enforce: {action: allow, metadata: [{kinds: [ConfigMap], labels: {team: ` + rule + `}}]}}]`))
	}
	const empty = `ConfigMap oil-a/c {metadata: {labels: {team: ""}}}`
	scaled := func(replicas string) func(*admit.Request) {
		return func(r *admit.Request) {
			r.Kind = autoscalingv1.SchemeGroupVersion.WithKind("Scale")
			r.OldJSON, r.NewJSON = []byte(`{"metadata": {"name": "w"}}`), []byte(`{"metadata": {"name": "w"}, "spec": {"replicas": `+replicas+`}}`)
		}
	}
	const widget = `Widget oil-a/w {spec: {pool: {size: 1}}}`
	widgets := with(widget, `CustomQuota oil-a/q {spec: {limit: 3, sources: [{apiVersion: example.com/v1, kind: Widget, op: add, path: .spec.pool.size}]}}`,
		`CustomResourceDefinition widgets.example.com {spec: {versions: [{name: v1, subresources: {scale: {specReplicasPath: .spec.pool.size}}}]}}`)
	run(t, map[string]test{
		"an allowed host and certificate": {cluster: hosts, new: ingress(rule + `tls: [{hosts: [a.example], secretName: s}]`)},
		"a catch-all":                     {cluster: hosts, new: ingress(backend), denied: "spec.defaultBackend: would answer for any host"},
		"one beside a rule":               {cluster: hosts, new: ingress(rule + backend), denied: "spec.defaultBackend: would answer"},
		"one under a Tenant's rule":       {cluster: ruled, new: ingress(rule + backend), denied: "spec.defaultBackend: would answer"},
		"a stored one":                    {cluster: hosts, old: ingress(backend), new: ingress(rule + backend)},
		"a stored one under a rule":       {cluster: ruled, old: ingress(rule + backend), new: ingress(rule + backend)},
		"one that is listed":              {cluster: with(tenant(`ingressOptions: {allowedHostnames: {allowed: ["*"]}}`)), new: ingress(backend)},
		"a foreign certificate":           {cluster: hosts, new: ingress(rule + `tls: [{hosts: [b.example]}]`), denied: `spec.tls[0].hosts[0]: "b.example" is not allowed`},
		"a certificate for any host":      {cluster: hosts, new: ingress(rule + `tls: [{secretName: s}]`), denied: "spec.tls[0].hosts: is required"},
		"an alias":                        {cluster: hosts, new: `Ingress oil-a/i {metadata: {annotations: {nginx.ingress.kubernetes.io/server-alias: "a.example, b.example"}}, spec: {` + rule + `}}`, denied: `"b.example" is not allowed`},

		"a load balancer":        {cluster: noPorts, new: balancer(`ports: [{port: 80}]`)},
		"a chosen node port":     {cluster: noPorts, new: balancer(`ports: [{port: 80, nodePort: 30001}]`), denied: "spec.ports[0].nodePort: 30001 may not be chosen"},
		"one for health checks":  {cluster: noPorts, new: balancer(`healthCheckNodePort: 30002`), denied: "spec.healthCheckNodePort: 30002 may not be chosen"},
		"the one that it has":    {cluster: noPorts, old: balancer(`ports: [{port: 80, nodePort: 30001}]`), new: balancer(`ports: [{port: 81, nodePort: 30001}]`)},
		"where they are allowed": {new: balancer(`ports: [{port: 80, nodePort: 30001}]`)},

		"an empty value":         {cluster: required(`{required: true}`), new: empty, denied: "is required, with a value"},
		"one that .* matches":    {cluster: required(`{required: true, values: [{exp: ".*"}]}`), new: empty, denied: "is required, with a value"},
		"one that is listed too": {cluster: required(`{required: true, values: [{exact: [""]}]}`), new: empty},
		"one that is stored":     {cluster: required(`{required: true, values: [{exact: [a]}]}`), old: empty, new: `ConfigMap oil-a/c {metadata: {labels: {team: "", a: b}}}`},
		"one on a namespace":     {cluster: with(tenant(`namespaceOptions: {requiredMetadata: {labels: {team: ""}}}`)), new: newNamespace(`team: ""`), denied: "may not be empty"},
		"one that is asked for":  {cluster: with(tenant(`namespaceOptions: {requiredMetadata: {labels: {team: "^$"}}}`)), new: newNamespace(`team: ""`)},

		"scaling within a limit": {cluster: widgets, old: widget, new: widget, subresource: "scale", change: scaled("3")},
		"scaling beyond it":      {cluster: widgets, old: widget, new: widget, subresource: "scale", change: scaled("50"), denied: "47 over the limit of 3"},
	})
}

func TestAVolumeStaysWithItsTenant(t *testing.T) {
	volume := func(labels, claim string) string {
		return `PersistentVolume v {metadata: {labels: {` + labels + `}}, spec: {claimRef: ` + claim + `}}`
	}
	const ofOil, reserved = `capsule.clastix.io/tenant: oil`, `{spec: {claimRef: {namespace: tenure-project.github.io, name: reserved}}}`
	run(t, map[string]test{
		"a cleared claimRef":       {user: outsider, old: volume(ofOil, `{namespace: oil-a, name: c, uid: c}`), new: volume(ofOil, `null`), stored: reserved},
		"a new one":                {user: outsider, new: volume(ofOil, `null`), stored: reserved},
		"one of no Tenant":         {user: outsider, new: `PersistentVolume v {spec: {}}`, stored: `{spec: {claimRef: null}}`},
		"binding to its own":       {user: collector, old: volume(ofOil, `{namespace: oil-a, name: c}`), new: volume(ofOil, `{namespace: oil-a, name: c, uid: c}`)},
		"binding to another's":     {user: collector, old: volume(ofOil, `{namespace: gas-a, name: c}`), new: volume(ofOil, `{namespace: gas-a, name: c, uid: c}`), denied: "labelled for another Tenant"},
		"one of a moved namespace": {user: collector, old: volume(ofOil, `{namespace: gas-a, name: c, uid: c}`), new: volume(ofOil+`, a: b`, `{namespace: gas-a, name: c, uid: c}`)},
	})
}
