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
	settings := team.configMap(pairs{"cost-center": "1", "free": "x"})
	admitted(t, team.owner.Create(t.Context(), settings))
	want := pairs{"stage": "dev", "cost-center": "4711", "free": "x"}
	harness.WantEqual(t, settings.Labels, want)
	admitted(t, team.owner.Edit(t, settings, func() { settings.Labels = pairs{"free": "x"} }))
	harness.WantEqual(t, settings.Labels, want)
	team.refusedWithEvent(t, team.configMap(pairs{"stage": "test"}), "ForbiddenMetadata", `metadata.labels[stage]: the label value "test" is not allowed (allowed: "dev", "prod")`)
	admitted(t, team.try(t, team.configMap(pairs{"stage": ""})))
	harness.WantWarned(t, team.owner, "metadata.labels[stage]: is empty")

	internal := func(object client.Object) client.Object {
		object.SetAnnotations(pairs{"internal.example.com/key": "x"})
		return object
	}
	team.owner = cluster.Administrator
	harness.WantDenied(t, team.try(t, internal(&coordinationv1.Lease{ObjectMeta: team.meta()})), "metadata.annotations[internal.example.com/key]")
	admitted(t, team.try(t, internal(newNamespace(pairs{tenantLabel: team.tenant.Name}))))
	admitted(t, team.try(t, internal(&rbacv1.ClusterRole{ObjectMeta: harness.Named(harness.UniqueName("role"))})))
	admitted(t, team.try(t, internal(&corev1.Event{ObjectMeta: team.meta(), InvolvedObject: corev1.ObjectReference{Namespace: team.namespace.Name}})))
}

func TestRequiredKeysAndGeneratedObjects(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[{enforce: {action: allow, metadata: [{kinds: [Secret], labels: {"*": {required: true}, a.b: {values: [{exact: [c]}]}}}]}}]`)
	secret := func(labels pairs) *corev1.Secret {
		object := &corev1.Secret{ObjectMeta: team.meta()}
		object.Labels = labels
		return object
	}
	admitted(t, team.try(t, secret(pairs{"a-b": "d"})))
	harness.WantDenied(t, team.try(t, secret(pairs{"a.b": "d"})), "metadata.labels[a.b]")
	harness.WantDenied(t, team.try(t, secret(pairs{managedByLabel: "resources"})), "a key that matches this pattern is required")

	generated := secret(pairs{managedByLabel: "resources"})
	admitted(t, cluster.Administrator.Create(t.Context(), generated))
	admitted(t, setLabel(t, team.owner, generated, "a.b", "d"))
}

func TestAPinnedVersionCoversTheOthers(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[{enforce: {action: allow, metadata: [{apiGroups: [autoscaling/v2], kinds: [HorizontalPodAutoscaler], labels: {team: {required: true}}}]}}]`)
	scaler := team.custom(t, "autoscaling/v1", "HorizontalPodAutoscaler", "maxReplicas: 1, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}")
	harness.WantDenied(t, team.try(t, scaler), "metadata.labels[team]: is required")
	scaler.SetLabels(pairs{"team": "a"})
	admitted(t, team.try(t, scaler))
}

func TestNamespacesMeetTheRulesThatTheyWouldHave(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[
		{enforce: {action: audit, metadata: [{kinds: [Namespace], labels: {own: {managed: "{{ .namespace.metadata.labels.classic }}"}, env: {values: [{exact: [prod]}]}}}]}},
		{namespaceSelector: {matchLabels: {env: prod}}, enforce: {action: allow, metadata: [{kinds: [Namespace], labels: {pager: {required: true}}}]}}]`,
		func(tenant *v1beta2.Tenant) {
			tenant.Spec.NamespaceOptions = &v1beta2.NamespaceOptions{AdditionalMetadata: &v1beta2.Metadata{Labels: pairs{"classic": "first"}}}
		})
	harness.WantEqual(t, team.namespace.Labels["own"], "first")
	lacking := newNamespace(pairs{"env": "prod"})
	team.refusedWithEvent(t, lacking, "ForbiddenMetadata", "metadata.labels[pager]: is required")
	harness.WantEqual(t, awaitEvent(t, lacking, audited).Namespace, metav1.NamespaceDefault)
	admitted(t, team.try(t, newNamespace(pairs{"env": "prod", "pager": "a"})))

	namespace := team.namespace
	harness.WantDenied(t, setLabel(t, team.owner, namespace, "env", "prod"), "pager")
	harness.WantDenied(t, setLabel(t, cluster.ClusterAdmin, namespace, "env", "prod"), "pager")
	admitted(t, setLabel(t, team.owner, namespace, "own", "other"))
	harness.WantEqual(t, namespace.Labels["own"], "first")
	byStatus := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"labels": {"env": "prod"}}}`))
	harness.WantDenied(t, cluster.ClusterAdmin.Status().Patch(t.Context(), namespace, byStatus), "pager")

	moved := newNamespace(pairs{"env": "prod"})
	moved.Finalizers = []string{holdFinalizer}
	admitted(t, cluster.Administrator.Create(t.Context(), moved))
	admitted(t, setLabel(t, cluster.Administrator, moved, tenantLabel, team.tenant.Name))
	harness.WantEqual(t, moved.Labels["own"], "first")
	harness.WantDenied(t, setLabel(t, team.owner, moved, "touched", "yes"), "pager")
	admitted(t, cluster.Administrator.Delete(t.Context(), moved))
	admitted(t, setLabel(t, team.owner, moved, "own", "other"))
	harness.WantEqual(t, moved.Labels["own"], "other")
}

func TestTheStricterSettings(t *testing.T) {
	const rules = `[
		{enforce: {action: allow, metadata: [{kinds: [Namespace], labels: {env: {default: dev}}}, {kinds: [ConfigMap], labels: {team: {required: true}}}]}},
		{namespaceSelector: {matchLabels: {env: prod}}, enforce: {}}]`
	team := newTeam(t, rules)
	admitted(t, team.try(t, team.configMap(pairs{"team": ""})))
	admitted(t, team.try(t, newNamespace(pairs{"env": "prod"})))

	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) {
		spec.Rules = v1beta2.RulesConfiguration{ReserveSelectorLabels: true, JudgeEmptyValues: true}
	})
	harness.WantDenied(t, team.try(t, team.configMap(pairs{"team": ""})), "is required, with a value")
	admitted(t, team.try(t, team.configMap(pairs{"team": "a"})))

	admitted(t, team.try(t, newNamespace(nil)))
	harness.WantDenied(t, team.try(t, newNamespace(pairs{"env": "prod"})), "metadata.labels[env]: selects rules", `leave it "dev"`)
	admitted(t, setLabel(t, cluster.Administrator, team.namespace, "env", "prod"))
	harness.WantDenied(t, setLabel(t, team.owner, team.namespace, "env", "-"), `leave it "prod"`)
	admitted(t, setLabel(t, team.owner, team.namespace, "other", "a"))

	warnings, err := review(t, rules)
	admitted(t, err)
	harness.WantEqual(t, warnings, "")
}
