package rules

import (
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// dryRunTenant creates a Tenant with the rules as a dry run.
func dryRunTenant(t *testing.T, rules string) (warnings string, err error) {
	t.Helper()
	admin, tenant := cluster.User(t, "reviewer", "system:masters"), harness.NewTenant()
	tenant.Spec.Rules = harness.Parse[[]v1beta2.Rule](rules)
	err = admin.Create(t.Context(), tenant, client.DryRunAll)
	return strings.Join(admin.TakeWarnings(), "\n"), err
}

func TestEveryProblemIsDeniedWithItsFieldPath(t *testing.T) {
	t.Parallel()
	_, err := dryRunTenant(t, `[
		{permissions: {bindings: [{clusterRoleName: view, subjects: [{kind: Robot, name: a}]}],
		promotions: [{selector: {matchLabels: {"a b": c}}}]}},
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
		"cidrs[0]", "nodePorts.ports[0]", "ingress.hostnames", "is cluster-scoped", "metadata[0].kinds[1]", "metadata[0].kinds[2]",
		"need a plain key")
}

func TestWarnings(t *testing.T) {
	t.Parallel()
	warnings, err := dryRunTenant(t, `[
		{enforce: {metadata: [{kinds: [Namespace], labels: {pinned: {managed: a}}}]}},
		{namespaceSelector: {matchLabels: {pinned: a, loose: a}}, audience: [{kind: Custom, name: TenantOwner}],
		quota: [{name: a, hard: {pods: 1}}], enforce: {
			workloads: {qosClasses: [Best], registries: [{exp: "{{ .tenant.metadata.name }}", policy: [Sometimes]}]},
			metadata: [{kinds: [Pod], labels: {a: {managed: b}}}]}}]`)
	harness.Must(t, err)
	harness.Must(t, harness.Contains(warnings, "choose their rules: loose;",
		"binds only Pods that the audience itself sends", "qosClasses[0]", "policy[0]", "regexQuoteMeta", "whatever the audience"))
}

func TestAKindThatIsGoneBlocksNoOtherEdit(t *testing.T) {
	t.Parallel()
	rules := metadataRule("apiGroups: [example.com], kinds: [Widget]", "a: {}")
	definition := cluster.CreateCRD(t, schema.GroupKind{Group: "example.com", Kind: "Widget"}, "widgets", apiextensionsv1.NamespaceScoped)
	harness.Eventually(t, func() error { _, err := dryRunTenant(t, rules); return err })
	team := newTeam(t, rules)

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), definition))
	cluster.AwaitOnEachManager(t, func() error { _, err := dryRunTenant(t, rules); return harness.Denied(err, "serves no such kind") })
	cluster.EditTenant(t, team.Tenant, func() { team.Tenant.Spec.Rules = append([]v1beta2.Rule{{}}, team.Tenant.Spec.Rules...) })
	harness.WantEqual(t, len(team.Tenant.Spec.Rules), 2)
}
