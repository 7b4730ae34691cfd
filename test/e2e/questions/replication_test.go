package questions_test

import (
	"fmt"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
	"github.com/tenure-project/tenure/test/scenario"
)

func TestDiffKnowsWhenAReplicationKeepsItsBindings(t *testing.T) {
	t.Parallel()
	m := cluster.NewTeam(t)
	declared := &v1beta2.GlobalTenantResource{ObjectMeta: harness.Named(harness.UniqueName("support"))}
	declared.Spec = harness.Parse[v1beta2.GlobalTenantResourceSpec](fmt.Sprintf(`
resyncPeriod: 1m
tenantSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}
resources:
- rawItems:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: support}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
    subjects: [{kind: Group, name: %s}]`, m.Tenant.Name, declared.Name))
	stored := clone(declared)
	cluster.Create(t, stored)
	cluster.AwaitReady(t, stored, &stored.Status.ObservedStatus, metav1.ConditionTrue)

	emptied := clone(declared)
	emptied.Spec.Resources[0].RawItems = nil
	harness.WantEqual(t, len(ask(t, cluster.ClusterAdmin, scenario.Manifests(t, emptied), 1, "diff", "-f", "-").Removed), 1)
	emptied.Spec.PruningOnDelete = new(false)
	harness.WantEqual(t, ask(t, cluster.ClusterAdmin, scenario.Manifests(t, emptied), 1, "diff", "-f", "-").Gaps, []string{
		fmt.Sprintf(`the GlobalTenantResource %s no longer writes the RoleBinding "support", which may stay`, declared.Name),
	})
	emptied.Spec.PruningOnDelete, emptied.Spec.Cordoned = nil, true
	harness.WantEqual(t, ask(t, cluster.ClusterAdmin, scenario.Manifests(t, emptied), 0, "diff", "-f", "-").Gaps, nil)

	mergePatch(t, stored, `{"spec": {"cordoned": true, "resources": [{}]}}`)
	cluster.AwaitReady(t, stored, &stored.Status.ObservedStatus, metav1.ConditionTrue)
	harness.Must(t, cluster.Refresh(t, &rbacv1.RoleBinding{ObjectMeta: harness.NamedIn(m.Namespace.Name, "support")}))
}
