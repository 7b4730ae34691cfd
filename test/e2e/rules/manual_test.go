package rules

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// examples returns the manual's YAML by the heading above it.
func examples(t *testing.T) map[string]string {
	t.Helper()
	found := map[string]string{}
	for section := range strings.SplitSeq(harness.DocsPage(t, "rules.md"), "\n## ") {
		heading, text, _ := strings.Cut(section, "\n")
		if blocks := harness.CodeBlocks(text, "yaml"); len(blocks) > 0 {
			found[heading] = blocks[0]
		}
	}
	return found
}

func example(t *testing.T, heading string) string {
	t.Helper()
	text := examples(t)[heading]
	if text == "" {
		t.Fatalf("the manual has no example under %q", heading)
	}
	return text
}

func TestTheManualsRulesDrawNoWarning(t *testing.T) {
	t.Parallel()
	admin := cluster.User(t, "reader", "system:masters")
	for heading, text := range examples(t) {
		if heading != "# Rules" {
			tenant := harness.NewTenant()
			tenant.Spec.Rules = harness.Parse[[]v1beta2.Rule](text)
			harness.Must(t, admin.Create(t.Context(), tenant, client.DryRunAll))
			harness.WantEqual(t, admin.TakeWarnings(), nil)
		}
	}
}

func TestTheManualsTenant(t *testing.T) {
	t.Parallel()
	output, err := cluster.ClusterAdmin.KubectlApply(t, example(t, "# Rules"))
	harness.WantEqual(t, output, "tenant.capsule.clastix.io/oil created\n")
	harness.Must(t, err)
	oil := &v1beta2.Tenant{ObjectMeta: harness.Named("oil")}
	cluster.AwaitTenant(t, oil)

	inner := cluster.TeamOf(cluster.User(t, "alice", harness.UsersGroup, "network-team"), oil, nil).InNewNamespace(t, nil)
	edge := cluster.TeamOf(inner.Owner, oil, &corev1.Namespace{ObjectMeta: harness.Named("oil-edge")})
	harness.Must(t, edge.Owner.Create(t.Context(), edge.Namespace))
	harness.Eventually(t, func() error { return edge.DryRun(t, newService("type: LoadBalancer")) })
	harness.WantDenied(t, inner.DryRun(t, newService("type: LoadBalancer")), `tenant "oil"`, `(allowed: "ClusterIP")`)
	harness.WantDenied(t, edge.As(cluster.Administrator).Create(t, newService("type: LoadBalancer")), "spec.type")
}
