package query_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/test/scenario"
)

func TestRulesGiveRoles(t *testing.T) {
	rules := "rules: [{permissions: {promotions: [{clusterRoles: [edit]}]}}, {namespaceSelector: {matchLabels: {env: prod}}, " +
		"permissions: {bindings: [{clusterRoleName: view, subjects: [{kind: Group, name: auditors}]}]}}]"
	w := snapshot.FromManifests(scenario.Read(t, strings.Join([]string{
		configuration("allowServiceAccountPromotion: true"), namespace("a", ""), namespace("b", "env: prod"),
		document("capsule.clastix.io/v1beta2", "Tenant", "name: oil", "spec: {"+rules+"}"),
		document("v1", "ServiceAccount", `name: ci, namespace: a, labels: {projectcapsule.dev/promote: "true"}`, ""),
	}, "\n---\n")), snapshot.Options{})

	var got []string
	for _, held := range query.ListHoldings(w, query.Selection{Tenant: "oil"}).Roles {
		got = append(got, fmt.Sprint(held.Role, " ", held.Subject, held.Sources))
	}
	for _, binding := range w.BindingsOf(v1beta2.Subject{Kind: v1beta2.GroupOwner, Name: "auditors"}) {
		got = append(got, "bound in "+binding.Namespace)
	}
	if difference := cmp.Diff([]string{
		"edit ServiceAccount system:serviceaccount:a:ci [Tenant/oil spec.rules[0].permissions.promotions[0]]",
		"view Group auditors [Tenant/oil spec.rules[1].permissions.bindings[0] (now in: b)]",
		"bound in b",
	}, got); difference != "" {
		t.Errorf("(-want +got):\n%s", difference)
	}
}
