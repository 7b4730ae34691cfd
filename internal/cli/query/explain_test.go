package query_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/test/scenario"
)

func TestExplain(t *testing.T) {
	const entry = "Tenant/oil spec.owners[0].clusterResources[0] covers this kind, but "
	tiered, plain := oil(grant("storageclasses", "matchLabels: {tier: a}"), ""), oil("", "")
	applying := configuration("namespaceAppliers: [{kind: User, name: ann}]")
	negative := oil(grant("storageclasses", "matchExpressions: [{key: tier, operator: NotIn, values: [a]}, {key: zone, operator: Exists}]"), "")
	for name, test := range map[string]struct {
		manifests []string
		question  string
		level     query.Level
		// says is in a reason or in the nearest miss.
		says string
	}{
		"a grant":                          {[]string{tiered, class("tier: a")}, "get sc fast", query.Filtered, "those with tier=a"},
		"a missing label":                  {[]string{tiered, class("")}, "get sc fast", query.None, entry + "the object lacks tier=a"},
		"a forbidden label":                {[]string{negative, class("tier: a")}, "get sc fast", query.None, "lacks the label zone and must not have tier=a"},
		"an object not in input":           {[]string{tiered}, "get sc fast", query.Unknown, "depends on its labels"},
		"an empty selector":                {[]string{oil(grant("nodes", ""), "")}, "list nodes", query.None, entry + "its selector is empty"},
		"a write despite a grant":          {[]string{tiered, class("tier: a")}, "delete sc fast", query.None, "no binding allows it cluster-wide"},
		"an unknown role":                  {[]string{oil("clusterRoles: [mystery]", "")}, "get pods -n oil-a", query.Unknown, "whose rules are unknown"},
		"another verb":                     {[]string{oil("clusterRoles: [view]", "")}, "delete pods -n oil-a", query.None, "only get, list, watch"},
		"a cordon":                         {[]string{oil("", "cordoned: true")}, "create pods -n oil-a", query.None, "is cordoned"},
		"exec under a cordon":              {[]string{oil("", "cordoned: true")}, "create pods/exec web -n oil-a", query.Full, "gives ClusterRole/admin"},
		"its own namespace":                {[]string{plain}, "patch ns oil-a", query.Full, "tenure-namespace-editor"},
		"another namespace":                {[]string{plain}, "patch ns kube-system", query.None, "no binding allows it in kube-system"},
		"one that an applier does not own": {[]string{plain, applying}, "patch ns kube-system", query.None, `in no Tenant that "ann" owns`},
		"any namespace, by an applier":     {[]string{plain, applying}, "patch ns", query.Filtered, "confines a tenant user"},
		"a member's namespaces":            {[]string{oil("clusterRoles: []", "")}, "get ns --tenant oil", query.Filtered, "membership of Tenant/oil"},
		"a full quota":                     {[]string{oil("", "namespaceOptions: {quota: 1}")}, "create ns", query.None, "1 of 1 in use"},
		"another name": {[]string{oil("clusterRoles: [r]", ""), role("r", "resources: [secrets], resourceNames: [db], verbs: [get]")},
			"get secrets key -n oil-a", query.None, "only for the names db"},
		"a label that admission adds": {[]string{oil(grant("tenants", "matchLabels: {kubernetes.io/metadata.name: gas}"), ""),
			document("capsule.clastix.io/v1beta2", "Tenant", "name: gas", "")}, "get tenant gas", query.Filtered, "name=gas"},
		"the metrics of a visible node": {[]string{oil("", "nodeSelector: {pool: oil}")}, "list nodes.metrics.k8s.io", query.Filtered, "those with pool=oil"},
		"the metrics of no node":        {[]string{plain}, "list nodes.metrics.k8s.io", query.None, "empty list"},
	} {
		w := worldOf(t, append([]string{configuration(""), namespace("oil-a", "")}, test.manifests...)...)
		answer := query.Explain(w, query.Impersonated("ann", []string{"users"}), scenario.Ask(t, w, test.question))
		if answer.Access != test.level || !strings.Contains(strings.Join(append(answer.Reasons, answer.NearestMiss), "\n"), test.says) {
			t.Errorf("%s: want %s with %q, got %+v", name, test.level, test.says, answer)
		}
	}
}

func TestWhoCan(t *testing.T) {
	frozen := namespace("oil-b", `projectcapsule.dev/cordoned: "true"`)
	for name, test := range map[string]struct {
		manifests []string
		question  string
		want      []string
	}{
		"an owner who is a tenant user by a group": {nil, "create ns --tenant oil", []string{"ann filtered"}},
		"the owners of a cordoned Tenant":          {[]string{oil("", "cordoned: true")}, "patch ns oil-a", nil},
		"a group that admission ignores": {[]string{configuration("ignoreUserWithGroups: [ops], namespaceAppliers: [{kind: Group, name: users}]")}, "patch ns kube-system",
			[]string{"system:tenure:namespace-appliers filtered", "users filtered"}},
		"a cluster-wide binding under a partial cordon": {[]string{frozen, binding("", "edit", "bob"), oil("clusterRoles: []", "")}, "create pods --tenant oil",
			[]string{"bob full oil-a", "bob filtered oil-b"}},
		"a cluster-wide binding with no cordon": {[]string{namespace("oil-b", ""), binding("", "edit", "bob"), oil("clusterRoles: []", "")}, "create pods --tenant oil",
			[]string{"bob full"}},
		"a namespace that another Tenant's grant opens": {[]string{namespace("oil-b", "open: all"), oil("clusterRoles: []", ""),
			document("capsule.clastix.io/v1beta2", "Tenant", "name: gas", "spec: {owners: [{kind: User, name: bob, "+grant("namespaces", "matchLabels: {open: all}")+"}]}")},
			"get ns --tenant oil", []string{"ann filtered", "bob filtered"}},
		"an owner of another Tenant than the namespace would join": {[]string{
			document("capsule.clastix.io/v1beta2", "Tenant", "name: gas", "spec: {owners: [{kind: Group, name: users}]}")},
			"create ns gas-new", []string{"users full"}},
		"a TenantOwner's group, under a rule for the configuration's users": {[]string{
			oil("", "rules: [{audience: [{kind: Custom, name: CapsuleUser}], "+
				"enforce: {action: allow, metadata: [{kinds: [Namespace], labels: {team: {required: true}}}]}}]"),
			document("capsule.clastix.io/v1beta2", "TenantOwner", "name: crew, labels: {projectcapsule.dev/tenant: oil}",
				"spec: {kind: Group, name: crew}")},
			"create ns --tenant oil", []string{"crew filtered"}},
		"a list across namespaces":      {nil, "list pods", []string{"ann full oil-a", "ann filtered"}},
		"the metrics of a visible node": {[]string{oil("", "nodeSelector: {pool: oil}")}, "list nodes.metrics.k8s.io", []string{"ann filtered"}},
	} {
		w := worldOf(t, slices.Concat([]string{configuration(""), oil("", ""), namespace("oil-a", "")}, test.manifests)...)
		var got []string
		for _, permit := range query.WhoCan(w, scenario.Ask(t, w, test.question)) {
			if permit.Subject.Name != "system:masters" {
				got = append(got, strings.TrimSpace(fmt.Sprint(permit.Subject.Name, " ", permit.Access, " ", permit.Namespace)))
			}
		}
		expect(t, name, got, test.want)
	}
}
