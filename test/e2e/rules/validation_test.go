package rules

import (
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// review saves a Tenant as a dry run.
func review(t *testing.T, rules string) (warnings string, err error) {
	t.Helper()
	admin, tenant := cluster.User(t, "reviewer", "system:masters"), harness.NewTenant()
	tenant.Spec.Rules = read[[]v1beta2.Rule](t, rules)
	err = admin.Create(t.Context(), tenant, client.DryRunAll)
	return strings.Join(admin.TakeWarnings(), "\n"), err
}

func TestEveryFaultIsRefusedWithItsTruePath(t *testing.T) {
	t.Parallel()
	_, err := review(t, `[
		{permissions: {bindings: [{clusterRoleName: view, subjects: [{kind: Robot, name: a}]}], promotions: [{selector: {matchLabels: {"a b": c}}}]}},
		{namespaceSelector: {matchLabels: {"a b": c}}, audience: [{kind: Custom, name: Owner}], quota: [{name: A}]},
		{enforce: {
			workloads: {schedulers: [{exp: "("}, {exact: ["{{ if }}", '{{ env "HOME" }}']}], resources: {limits: {cpu: {policy: Ratio}}}},
			services: {loadBalancers: {cidrs: ["{{ .a }}"]}, nodePorts: {ports: [{from: 2, to: 1}]}},
			ingress: {types: [Ingress]},
			metadata: [{kinds: [Node, Nothing, "{{ .a }}"], labels: {"{{ .a }}": {default: b}}}]}}]`)
	harness.WantDenied(t, err,
		"spec.rules[0].permissions.bindings[0].subjects[0].kind", "spec.rules[0].permissions.promotions[0].selector",
		"spec.rules[1].namespaceSelector", "spec.rules[1].audience[0].name", "spec.rules[1].quota[0].name", "spec.rules[1].quota[0].hard",
		"spec.rules[2].enforce.workloads.schedulers[0].exp", "schedulers[1].exact[0]", `"env" is not available`, "limits[cpu].value",
		"cidrs[0]", "nodePorts.ports[0]", "ingress.hostnames", "is cluster-scoped", "metadata[0].kinds[1]", "metadata[0].kinds[2]", "need a plain key")
}

func TestWarnings(t *testing.T) {
	t.Parallel()
	warnings, err := review(t, `[
		{enforce: {metadata: [{kinds: [Namespace], labels: {pinned: {managed: a}}}]}},
		{namespaceSelector: {matchLabels: {pinned: a, loose: a}}, audience: [{kind: Custom, name: TenantOwner}], quota: [{name: a, hard: {pods: 1}}], enforce: {
			workloads: {qosClasses: [Best], registries: [{exp: "{{ .tenant.metadata.name }}", policy: [Sometimes]}]},
			metadata: [{kinds: [Pod], labels: {a: {managed: b}}}]}}]`)
	admitted(t, err)
	admitted(t, harness.Contains(warnings, "choose their rules: loose;",
		"binds only Pods that the audience itself sends", "qosClasses[0]", "policy[0]", "regexQuoteMeta", "whatever the audience"))
}

func TestAKindThatIsGoneBlocksNoOtherEdit(t *testing.T) {
	t.Parallel()
	rules := managing("apiGroups: [example.com], kinds: [Widget]", "a: {}")
	definition := installKind(t, "example.com", "Widget")
	harness.Eventually(t, func() error { _, err := review(t, rules); return err })
	team := newTeam(t, rules)

	admitted(t, cluster.ClusterAdmin.Delete(t.Context(), definition))
	awaitOnEachReplica(t, func() error { _, err := review(t, rules); return harness.Denied(err, "serves no such kind") })
	cluster.EditTenant(t, team.tenant, func() { team.tenant.Spec.Rules = append([]v1beta2.Rule{{}}, team.tenant.Spec.Rules...) })
	harness.WantEqual(t, len(team.tenant.Spec.Rules), 2)
}
