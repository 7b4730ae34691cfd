package rules

import (
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestLabelsAndAnnotations(t *testing.T) {
	t.Parallel()
	team := newTeam(t, example(t, "Labels and annotations"))
	settings := newLabelledMap(pairs{"cost-center": "1", "free": "x"})
	harness.Must(t, team.Create(t, settings))
	want := pairs{"stage": "dev", "cost-center": "4711", "free": "x"}
	harness.WantEqual(t, settings.Labels, want)
	harness.Must(t, team.Owner.Edit(t, settings, func() { settings.Labels = pairs{"free": "x"} }))
	harness.WantEqual(t, settings.Labels, want)
	team.WantDenied(t, newLabelledMap(pairs{"stage": "test"}), "ForbiddenMetadata",
		`metadata.labels[stage]: the label value "test" is not allowed (allowed: "dev", "prod")`)
	harness.WantDenied(t, team.DryRun(t, newLabelledMap(pairs{"stage": ""})), "metadata.labels[stage]: is required, with a value")

	internal := func(object client.Object) client.Object {
		object.SetAnnotations(pairs{"internal.example.com/key": "x"})
		return object
	}
	team.Owner = cluster.Administrator
	harness.WantDenied(t, team.DryRun(t, internal(&coordinationv1.Lease{})), "metadata.annotations[internal.example.com/key]")
	harness.Must(t, team.DryRun(t, internal(harness.NewNamespace(pairs{harness.TenantLabel: team.Tenant.Name}))))
	harness.Must(t, team.DryRun(t, internal(&rbacv1.ClusterRole{ObjectMeta: harness.Named(harness.UniqueName("role"))})))
	harness.Must(t, team.DryRun(t, internal(&corev1.Event{InvolvedObject: corev1.ObjectReference{Namespace: team.Namespace.Name}})))
}

func TestAPinnedVersionCoversTheOthers(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[{enforce: {action: allow,
		metadata: [{apiGroups: [autoscaling/v2], kinds: [HorizontalPodAutoscaler], labels: {team: {required: true}}}]}}]`)
	scaler := newCustomObject("autoscaling/v1", "HorizontalPodAutoscaler",
		"maxReplicas: 1, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}")
	harness.WantDenied(t, team.DryRun(t, scaler), "metadata.labels[team]: is required")
	scaler.SetLabels(pairs{"team": "a"})
	harness.Must(t, team.DryRun(t, scaler))
}

func TestNamespacesMeetTheRulesThatTheyWouldHave(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[
		{enforce: {action: audit, metadata: [{kinds: [Namespace],
		labels: {own: {managed: "{{ .namespace.metadata.labels.classic }}"}, env: {values: [{exact: [prod]}]}}}]}},
		{namespaceSelector: {matchLabels: {env: prod}},
		enforce: {action: allow, metadata: [{kinds: [Namespace], labels: {pager: {required: true}}}]}}]`,
		func(tenant *v1beta2.Tenant) {
			tenant.Spec.NamespaceOptions = &v1beta2.NamespaceOptions{
				AdditionalMetadata: &v1beta2.Metadata{Labels: pairs{"classic": "first"}},
			}
		})
	harness.WantEqual(t, team.Namespace.Labels["own"], "first")
	lacking := harness.NewNamespace(pairs{"env": "prod"})
	team.WantDenied(t, lacking, "ForbiddenMetadata", "metadata.labels[pager]: is required")
	harness.WantEqual(t, cluster.AwaitEvent(t, lacking, audited).Namespace, metav1.NamespaceDefault)
	harness.Must(t, team.DryRun(t, harness.NewNamespace(pairs{"env": "prod", "pager": "a"})))

	namespace := team.Namespace
	harness.WantDenied(t, team.Owner.SetLabel(t, namespace, "env", "prod"), "pager")
	harness.WantDenied(t, cluster.ClusterAdmin.SetLabel(t, namespace, "env", "prod"), "pager")
	harness.Must(t, team.Owner.SetLabel(t, namespace, "own", "other"))
	harness.WantEqual(t, namespace.Labels["own"], "first")
	byStatus := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"labels": {"env": "prod"}}}`))
	harness.WantDenied(t, cluster.ClusterAdmin.Status().Patch(t.Context(), namespace, byStatus), "pager")

	moved := harness.NewNamespace(pairs{"env": "prod"})
	moved.Finalizers = []string{harness.HoldFinalizer}
	harness.Must(t, cluster.Administrator.Create(t.Context(), moved))
	harness.Must(t, cluster.Administrator.SetLabel(t, moved, harness.TenantLabel, team.Tenant.Name))
	harness.WantEqual(t, moved.Labels["own"], "first")
	harness.Eventually(t, func() error { return harness.Denied(team.Owner.SetLabel(t, moved, "touched", "yes"), "pager") })
	harness.Must(t, cluster.Administrator.Delete(t.Context(), moved))
	harness.Must(t, cluster.Administrator.SetLabel(t, moved, "own", "other"))
	harness.WantEqual(t, moved.Labels["own"], "other")
}
