package rules_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/policy/rules"
)

func spelled(problems field.ErrorList) (texts []string) {
	for _, problem := range problems {
		texts = append(texts, problem.Error())
	}
	return texts
}

func TestProblemsNameTheirField(t *testing.T) {
	resources := func(targets, policies string) string {
		return enforce("deny", `workloads: {targets: [`+targets+`], resources: {`+policies+`}}`)
	}
	for list, want := range map[string][]string{
		`{}, {permissions: {}}, {audience: [{kind: User, name: " "}, {kind: Robot, name: a}, {kind: Custom, name: Owner}, {kind: Custom, name: Controller}]}`: says(
			"spec.rules[2].audience[0].name: Required", "audience[1].kind: Unsupported", "audience[2].name: Unsupported"),
		`{namespaceSelector: {matchExpressions: [{key: a, operator: In}]}}`:  says("spec.rules[0].namespaceSelector"),
		scheduling("deny", `{exp: a}, {exp: "("}, {exp: " "}`):               says("schedulers[1].exp: Invalid", "schedulers[2]: Required"),
		scheduling("deny", `{exact: ["{{ if }}", "{{ now }}", "{{ .a }}"]}`): says("exact[0]: Invalid", `"now" is not available`),

		resources("pod, pod/volumes, pod/ephemeralcontainers", oneCPU):                         says("targets[1]", "targets[2]"),
		resources("pod", `limits: {hugepages-2Mi: {policy: Remove}, a.b/c: {policy: Remove}}`): says("limits[a.b/c]: Invalid"),
		resources("", ``):                    says("resources: Required"),
		resources("", oneCPU+`, limits: {}`): says("empty map"),
		resources("", `requests: {"a b": {policy: Remove}, c: {policy: Default}, d: {policy: Remove, value: 1}, e: {policy: Default, value: -1}, f: {policy: Default, value: 0}}`): says(
			"requests[a b]", "requests[c].value: Required", "takes none", "negative"),
		resources("", `limits: {a: {policy: Ratio, value: 1}, cpu: {policy: Ratio, value: 999m}, memory: {policy: Ratio, value: 1}}`): says("limits[a].policy", "limits[cpu].value"),
		resources("", `requests: {cpu: {policy: Remove}}, `+matching):                                                                 says("which this rule removes"),

		enforce("deny", `services: {loadBalancers: {cidrs: [10.0.0.1, 10.0.0.0/33, "{{ .a }}"]}}`):                                          says("cidrs[1]", "cidrs[2]"),
		enforce("deny", `services: {nodePorts: {ports: [{from: 0, to: 65536}, {from: 2, to: 1}, {from: 1, to: 65535}]}}`):                   says("ports[0].from", "ports[0].to", "ports[1]"),
		enforce("deny", `ingress: {types: [Route]}`) + enforce("deny", `ingress: {hostnames: [{exp: a}]}`) + enforce("deny", `ingress: {}`): says("[0].enforce.ingress.hostnames", "[1].enforce.ingress.types"),

		enforce("deny", `metadata: [{kinds: [" "], labels: {a: {}}}, {kinds: []}]`):                        says("metadata[0].kinds[0]", "metadata[1].kinds", "give labels"),
		labelling("deny", `"(": {}, "a)|(b": {}, "c*": {default: a}, "d*": {managed: a}, e: {managed: a}`): says("labels[(]", "labels[a)|(b]", "labels[c*]", "labels[d*]"),
		enforce("deny", `metadata: [{kinds: ["P*"], labels: {a: {managed: a}, b: {default: a}}}, {apiGroups: ["apps/*"], kinds: [Deployment], labels: {a: {managed: a}}}]`): says(
			"metadata[0].labels[a].managed", "metadata[1].labels[a].managed"),

		`{quota: [{name: a, hard: {cpu: 0}}, {name: A, hard: {cpu: -1}}]}, {quota: [{name: a}]}`: says(
			"[0].quota[1].name", "[0].quota[1].hard[cpu]", "[1].quota[0].name: Duplicate", "[1].quota[0].hard: Required"),
	} {
		_, c := compile(t, list)
		expectTexts(t, list, spelled(c.Problems), want)
	}
}

func TestAQuotaMustGiveAValidName(t *testing.T) {
	tenant := tenantWith(t, `{quota: [{name: a, hard: {cpu: 1}}]}`)
	tenant.Name = strings.Repeat("a", 252)
	var c policy.Compiler
	rules.Compile(&c, tenant)
	expectTexts(t, "problems", spelled(c.Problems), says("gives the quota the name"))
}

func TestWarnings(t *testing.T) {
	const forBob = `{audience: [{kind: User, name: bob}], enforce: `
	for list, want := range map[string][]string{
		forBob + `{workloads: {}}}`:                                                                                    says("spec.rules[0].enforce.workloads binds only"),
		forBob + `{metadata: [{kinds: [Pod], labels: {a: {managed: b}}}]}}`:                                            says("whatever the audience"),
		forBob + `{metadata: [{kinds: [Pod], labels: {a: {default: b}}}]}}`:                                            nil,
		labelling("deny", `a: {default: "not valid"}, b: {managed: "{{ .a }}"}`):                                       says("rejects as a label value"),
		enforce("deny", `workloads: {qosClasses: [Burstable, Best], registries: [{exp: a, policy: [always, Never]}]}`): says("qosClasses[1]", "policy[0]"),
		scheduling("deny", `{exp: "{{ .a }}"}, {exp: "{{ .a | regexQuoteMeta }}", exact: ["{{ .a }}"]}`):               says("schedulers[0].exp puts"),
		enforce("deny", `workloads: {resources: {`+twice+`}}`) + sizing("deny", twice):                                 says("[0].enforce.workloads.resources.limits[cpu] also needs"),
	} {
		_, c := compile(t, list)
		expectTexts(t, list, append(spelled(c.Problems), c.Warnings.Strings()...), want)
	}
}

func TestUnservedKinds(t *testing.T) {
	served := []metav1.APIResource{
		{Version: "v1", Kind: "Pod", Namespaced: true}, {Version: "v1", Kind: "Namespace"}, {Version: "v1", Kind: "Node"},
		{Group: "apps", Version: "v1", Kind: "Deployment", Namespaced: true},
	}
	for item, want := range map[string][]string{
		`kinds: [Pod, Namespace, "No*"]`:                       nil,
		`apiGroups: [apps, apps/v1, "*"], kinds: [Deployment]`: nil,
		`kinds: [Pod, Node]`:                                   says("metadata[0].kinds[1]: Invalid value: \"Node\": is cluster-scoped"),
		`apiGroups: [apps/v2], kinds: [Deployment]`:            says(`"apps/v2"`),
		`apiGroups: [v1, apps], kinds: [Pod, Deployment]`:      says(`"Pod": the cluster serves no such kind in the API group "apps"`, `"v1"`),
	} {
		rule := tenantWith(t, enforce("deny", `metadata: [{`+item+`}]`)).Spec.Rules[0]
		expectTexts(t, item, spelled(rules.Unserved(rules.Path.Index(0), rule.Enforce, served)), want)
	}
}
