package effects_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenure-project/tenure/internal/cli/effects"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/test/scenario"
)

func own(kind, metadata, spec string) string {
	return fmt.Sprintf("{apiVersion: capsule.clastix.io/v1beta2, kind: %s, metadata: {%s}, spec: {%s}}", kind, metadata, spec)
}

func tenant(name, spec string) string {
	return own("Tenant", "name: "+name, "owners: [{kind: Group, name: projectcapsule.dev}], "+spec)
}

func namespace(name, labels string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}", name, labels)
}

const inShop = "capsule.clastix.io/tenant: shop"

func snapshotOf(t *testing.T, documents ...string) *snapshot.Snapshot {
	t.Helper()
	return snapshot.FromManifests(scenario.Read(t, strings.Join(documents, "\n---\n")), snapshot.Options{})
}

func between(before, after *snapshot.Snapshot) (lines []string) {
	for _, e := range effects.Between(before, after, query.Diff(before, after)) {
		lines = append(lines, fmt.Sprint(e.Direction, " ", strings.Join(slices.Concat(e.Tenants, e.Namespaces), ","), ": ", e.Text))
	}
	return lines
}

func expect(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if difference := cmp.Diff(want, got); difference != "" {
		t.Errorf("%s (-want +got):\n%s", what, difference)
	}
}

func allowing(registries string) string {
	return "{enforce: {action: allow, workloads: {registries: [" + registries + "]}}}"
}

func TestLimits(t *testing.T) {
	const (
		deny   = "{enforce: {workloads: {registries: [{exp: ':latest$'}]}}}"
		policy = "networkPolicies: {items: [{podSelector: {}, ingress: [{from: [{podSelector: {}}]}]}]}"
	)
	mine := allowing(`{exp: '^r\.example/'}`)
	for name, test := range map[string]struct {
		before, after string
		want          []string
	}{
		"registries opened": {"containerRegistries: {allowed: [r.example]}", "",
			[]string{`loosens shop: any registry is now allowed; it had to be one of: whatever starts with "r.example/"`}},
		"registries opened by a pattern": {"rules: [" + mine + "]", "rules: [" + allowing("{exp: '.*'}") + "]",
			[]string{"loosens shop: the registry may now also be: anything"}},
		"registries narrowed": {"rules: [" + mine + "]", "rules: [" + allowing(`{exp: '^r\.example/shop/'}`) + "]",
			[]string{`tightens shop: the registry may no longer be: whatever starts with "r.example/"`}},
		"a rule beside the field": {"containerRegistries: {allowed: [r.example]}", "containerRegistries: {allowed: [r.example]}, rules: [" + allowing("{exact: [a/b]}") + "]",
			[]string{`tightens shop: the registry must now be one of: "a/b"`}},
		"an allow moved behind a deny": {"rules: [" + mine + ", " + deny + "]", "rules: [" + deny + ", " + mine + "]",
			[]string{"loosens shop: for the registry, the rule to allow whatever starts with \"r.example/\" now wins over that to deny whatever matches `:latest$`"}},
		"a rule narrowed to namespaces that do not exist": {"rules: [" + mine + "]", "rules: [{namespaceSelector: {matchExpressions: [{key: env, operator: NotIn, values: [dev]}]}, " + mine[1:] + "]",
			[]string{`loosens shop,any new one with env=dev: any registry is now allowed; it had to be one of: whatever starts with "r.example/"`}},
		"a template's data": {"data: {host: a}, rules: [" + allowing("{exact: ['{{ .tenant.spec.data.host }}/web']}") + "]",
			"data: {host: b}, rules: [" + allowing("{exact: ['{{ .tenant.spec.data.host }}/web']}") + "]",
			[]string{`tightens shop: the registry may no longer be: "a/web"`, `loosens shop: the registry may now also be: "b/web"`}},
		"Pod Security lowered": {"", "isolation: {podSecurity: privileged}", []string{"loosens shop: Pod Security goes from baseline to privileged"}},
		"Pod Security lowered by metadata": {"", "namespaceOptions: {additionalMetadata: {labels: {pod-security.kubernetes.io/enforce: privileged}}}",
			[]string{"loosens shop: Pod Security goes from baseline to privileged"}},
		"a quota raised": {"resourceQuotas: {items: [{hard: {cpu: 4}}]}", "resourceQuotas: {items: [{hard: {cpu: 400}}]}",
			[]string{"loosens shop: the limit on requests.cpu for the Tenant goes from 4 to 400"}},
		"a NetworkPolicy removed": {policy, "",
			[]string{"loosens shop: any source of network traffic to Pods is now allowed; it had to be one of: Pods in the same namespace"}},
		"a NetworkPolicy that opens": {policy, policy[:len(policy)-2] + ", {podSelector: {matchLabels: {app: web}}, ingress: [{}]}]}",
			[]string{"loosens shop: the source of network traffic to Pods with app=web may now also be: anything"}},
		"external IPs allowed by a rule": {"", "rules: [{enforce: {action: allow, services: {externalIPs: {cidrs: [10.0.0.0/8]}}}}]",
			[]string{"loosens shop: the external IP may now also be: 10.0.0.0/8"}},
		"a policy of deletion": {"", "deletionPolicy: Delete", []string{"loosens shop: deleting the Tenant now deletes its namespaces and all that is in them"}},
		"a cordon":             {"", "cordoned: true", []string{"tightens shop: the Tenant is cordoned, so its users can change nothing"}},

		"a field as a rule":    {"containerRegistries: {allowed: [r.example]}", "rules: [" + allowing(`{exp: '^r\.example/.*$'}`) + "]", nil},
		"a quota as a rule":    {"resourceQuotas: {items: [{hard: {cpu: 1, memory: 1Gi}}]}", "rules: [{quota: [{name: a, hard: {requests.cpu: 1000m, memory: 1024Mi}}]}]", nil},
		"defaults written out": {"", "deletionPolicy: Retain, isolation: {podSecurity: baseline, network: None}, cordoned: false", nil},
		"metadata as a rule": {"podOptions: {additionalMetadata: {labels: {a: b}}}",
			"rules: [{enforce: {metadata: [{kinds: [Pod], labels: {a: {managed: b}}}]}}]", nil},
		"rules that cannot meet, reordered": {"rules: [" + mine + ", {enforce: {workloads: {registries: [{exp: '^docker'}]}}}]",
			"rules: [{enforce: {workloads: {registries: [{exp: '^docker'}]}}}, " + mine + "]", nil},
	} {
		web := namespace("shop-web", inShop)
		expect(t, name, between(snapshotOf(t, tenant("shop", test.before), web), snapshotOf(t, tenant("shop", test.after), web)), test.want...)
	}
}

func TestFates(t *testing.T) {
	shop, web := tenant("shop", ""), namespace("shop-web", inShop)
	replication := func(item string) string {
		return own("GlobalTenantResource", "name: all", "resources: [{rawItems: ["+item+"]}]")
	}
	secret := func(value string) string {
		return replication("{apiVersion: v1, kind: Secret, metadata: {name: pull}, stringData: {a: " + value + "}}")
	}
	const handMade = "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: old, namespace: shop-web}, " +
		"roleRef: {kind: ClusterRole, name: edit}, subjects: [{kind: Group, name: projectcapsule.dev}]}"
	for name, test := range map[string]struct{ before, after, want []string }{
		"a Tenant removed": {[]string{shop, web}, []string{web}, []string{
			"destroys shop: the Tenant is deleted; the namespaces that it then has are kept and frozen, and lose its roles",
			"destroys shop,shop-web: the namespace is frozen, since its Tenant is gone"}},
		"a Tenant that deletes": {[]string{tenant("shop", "deletionPolicy: Delete"), web}, []string{web}, []string{
			"destroys shop: the Tenant is deleted, and with it the namespaces that it then has and all that is in them",
			"destroys shop,shop-web: the namespace is deleted, with all that is in it"}},
		"a Namespace removed":  {[]string{shop, web}, []string{shop}, []string{"destroys shop,shop-web: the namespace is deleted, with all that is in it"}},
		"a Namespace released": {[]string{shop, web}, []string{shop, namespace("shop-web", "")}, []string{"loosens shop,shop-web: the namespace leaves the Tenant, and with it every guardrail"}},
		"a Namespace adopted":  {[]string{shop, namespace("shop-web", "")}, []string{shop, web}, []string{"changes shop,shop-web: the namespace is adopted by the Tenant"}},
		"a Namespace moved": {[]string{shop, tenant("lab", "isolation: {podSecurity: privileged}"), web},
			[]string{shop, tenant("lab", "isolation: {podSecurity: privileged}"), namespace("shop-web", "capsule.clastix.io/tenant: lab")},
			[]string{"changes shop,shop-web: the namespace moves to the Tenant lab", "loosens lab,shop-web: Pod Security goes from baseline to privileged"}},
		"a new Tenant with an exception": {[]string{shop}, []string{shop, tenant("lab", "isolation: {podSecurity: privileged}")},
			[]string{"loosens lab: Pod Security is privileged", "loosens lab: the Tenant is new"}},
		"a replicated object changed in every Tenant": {[]string{shop, tenant("lab", ""), web, secret("one")}, []string{shop, tenant("lab", ""), web, secret("two")},
			[]string{"changes lab,shop: the Secret pull is changed"}},
		"a replicated object pruned": {[]string{shop, web, secret("one")}, []string{shop, web}, []string{"destroys shop: the Secret pull is deleted"}},
		"a NetworkPolicy that a replication takes over": {[]string{tenant("shop", "networkPolicies: {items: [{podSelector: {}}]}"), web},
			[]string{shop, web, replication("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed}, spec: {podSelector: {}}}")}, nil},
		"an owner who keeps a role": {[]string{shop, web, handMade}, []string{own("Tenant", "name: shop", ""), web, handMade}, []string{
			"remains shop: Group projectcapsule.dev is no longer an owner, but still holds a role: RoleBinding/shop-web/old gives ClusterRole/edit"}},
		"a namespace that leaves a shared quota": {
			[]string{shop, namespace("shop-web", inShop+", tier: a"), own("GlobalResourceQuota", "name: q", "namespaceSelectors: [{matchLabels: {tier: a}}], quota: {hard: {pods: 1}}")},
			[]string{shop, web, own("GlobalResourceQuota", "name: q", "namespaceSelectors: [{matchLabels: {tier: a}}], quota: {hard: {pods: 1}}")},
			[]string{"loosens shop,shop-web: the namespace no longer counts in the quota for the namespaces with tier=a"}},
		"one change in many Tenants": {
			[]string{tenant("oil", "containerRegistries: {allowed: [oil.example]}"), tenant("gas", "containerRegistries: {allowed: [gas.example]}")},
			[]string{tenant("oil", ""), tenant("gas", "")},
			[]string{`loosens gas,oil: any registry is now allowed; it had to be one of: whatever starts with "<tenant>.example/"`}},
	} {
		expect(t, name, between(snapshotOf(t, test.before...), snapshotOf(t, test.after...)), test.want...)
	}
}
