package rules

import (
	"os"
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
	manual, err := os.ReadFile("../../../docs/rules.md")
	admitted(t, err)
	found := map[string]string{}
	for section := range strings.SplitSeq(string(manual), "\n## ") {
		heading, text, _ := strings.Cut(section, "\n")
		if _, text, has := strings.Cut(text, "```yaml\n"); has {
			found[heading], _, _ = strings.Cut(text, "```")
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
			tenant.Spec.Rules = read[[]v1beta2.Rule](t, text)
			admitted(t, admin.Create(t.Context(), tenant, client.DryRunAll))
			harness.WantEqual(t, admin.TakeWarnings(), nil)
		}
	}
}

func TestTheManualsTenant(t *testing.T) {
	t.Parallel()
	output, err := cluster.ClusterAdmin.KubectlApply(t, example(t, "# Rules"))
	harness.WantEqual(t, output, "tenant.capsule.clastix.io/oil created\n")
	admitted(t, err)
	oil := &v1beta2.Tenant{ObjectMeta: harness.Named("oil")}
	cluster.AwaitTenant(t, oil)

	inner := team{owner: cluster.User(t, "alice", harness.UsersGroup, "network-team"), tenant: oil}.in(t, nil)
	edge := team{owner: inner.owner, namespace: &corev1.Namespace{ObjectMeta: harness.Named("oil-edge")}}
	admitted(t, edge.owner.Create(t.Context(), edge.namespace))
	harness.Eventually(t, func() error { return edge.try(t, edge.service(t, "type: LoadBalancer")) })
	harness.WantDenied(t, inner.try(t, inner.service(t, "type: LoadBalancer")), `tenant "oil"`, `(allowed: "ClusterIP")`)
	harness.WantDenied(t, cluster.Administrator.Create(t.Context(), edge.service(t, "type: LoadBalancer")), "spec.type")
}
