package query_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
)

func TestRulesGiveRoles(t *testing.T) {
	var objects []client.Object
	for text, object := range map[string]client.Object{
		`{kind: CapsuleConfiguration, metadata: {name: default}, spec: {allowServiceAccountPromotion: true}}`: &v1beta2.CapsuleConfiguration{},
		`{kind: Tenant, metadata: {name: oil}, spec: {rules: [{permissions: {promotions: [{clusterRoles: [edit]}]}}, ` +
			`{namespaceSelector: {matchLabels: {env: prod}}, permissions: {bindings: [{clusterRoleName: view, subjects: [{kind: Group, name: auditors}]}]}}]}}`: &v1beta2.Tenant{},
		`{kind: Namespace, metadata: {name: a, labels: {capsule.clastix.io/tenant: oil}}}`:                         &corev1.Namespace{},
		`{kind: Namespace, metadata: {name: b, labels: {capsule.clastix.io/tenant: oil, env: prod}}}`:              &corev1.Namespace{},
		`{kind: ServiceAccount, metadata: {name: ci, namespace: a, labels: {projectcapsule.dev/promote: "true"}}}`: &corev1.ServiceAccount{},
	} {
		if err := yaml.UnmarshalStrict([]byte(text), object); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, object)
	}
	w := snapshot.FromManifests(objects, snapshot.Options{})

	var got []string
	for _, held := range query.ListHoldings(w, "oil", nil).Roles {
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
