package rules

import (
	"fmt"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// dryRunTenant creates a Tenant with the rules as a dry run.
func dryRunTenant(t *testing.T, rules string) error {
	t.Helper()
	tenant := harness.NewTenant()
	tenant.Spec.Rules = harness.Parse[[]v1beta2.Rule](rules)
	return cluster.ClusterAdmin.Create(t.Context(), tenant, client.DryRunAll)
}

func TestKindsAreCheckedAgainstDiscovery(t *testing.T) {
	t.Parallel()
	err := dryRunTenant(t, metadataRule("kinds: [Node, Nothing, Pod]", "a: {}"))
	harness.WantDenied(t, err, "metadata[0].kinds[0]", "is cluster-scoped", "metadata[0].kinds[1]")
	harness.WantLacks(t, fmt.Sprint(err), "kinds[2]")
}

func TestAKindThatIsGoneBlocksNoOtherEdit(t *testing.T) {
	t.Parallel()
	rules := metadataRule("apiGroups: [example.com], kinds: [Widget]", "a: {}")
	definition := cluster.CreateCRD(t, schema.GroupKind{Group: "example.com", Kind: "Widget"}, "widgets", apiextensionsv1.NamespaceScoped)
	harness.Eventually(t, func() error { return dryRunTenant(t, rules) })
	team := newTeam(t, rules)

	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), definition))
	cluster.AwaitOnEachManager(t, func() error { return harness.Denied(dryRunTenant(t, rules), "serves no such kind") })
	cluster.EditTenant(t, team.Tenant, func() { team.Tenant.Spec.Rules = append([]v1beta2.Rule{{}}, team.Tenant.Spec.Rules...) })
	harness.WantEqual(t, len(team.Tenant.Spec.Rules), 2)
}
