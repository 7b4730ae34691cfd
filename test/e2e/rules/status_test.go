package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// awaitGauge takes "" for no series.
func awaitGauge(t *testing.T, tm team, want string) {
	t.Helper()
	series := fmt.Sprintf(`capsule_rulestatus_condition{condition="Ready",name=%q,target_namespace=%q} `, managedRules, tm.namespace.Name)
	harness.Eventually(t, func() error {
		var values string
		for _, manager := range cluster.Managers {
			if _, rest, found := strings.Cut(manager.Metrics(t), series); found {
				values += rest[:1]
			}
		}
		return harness.Equal(values, want)
	})
}

func TestTheManagedRuleStatus(t *testing.T) {
	t.Parallel()
	const audience, keys = `audience: [{kind: Group, name: a}]`, `kinds: [Service], labels: {a: {}}`
	team := newTeam(t, `[{permissions: {}}, {namespaceSelector: {matchLabels: {a: b}}, enforce: {}},
		{`+audience+`, quota: [{name: a, hard: {pods: 1}}], enforce: {metadata: [{apiGroups: ["", v1], `+keys+`}, {`+keys+`}]}}]`)
	status := team.awaitRuleStatus(t, 1, succeeded)
	labels := pairs{managedByLabel: "controller", "projectcapsule.dev/tenant": team.tenant.Name, "projectcapsule.dev/name": managedRules}
	spec := read[[]v1beta2.RuleBody](t, `[{`+audience+`, enforce: {action: deny, metadata: [{apiGroups: ["", v1], `+keys+`}, {`+keys+`}]}}]`)
	harness.WantEqual(t, status.Labels, labels)
	harness.WantEqual(t, metav1.GetControllerOf(status).UID, team.tenant.UID)
	harness.WantEqual(t, status.Spec, spec)
	harness.WantEqual(t, status.Status.Rules, read[[]v1beta2.RuleBody](t, `[{`+audience+`, enforce: {action: deny, metadata: [{apiGroups: [v1], `+keys+`}, {apiGroups: [v1], `+keys+`}]}}]`))
	harness.WantEqual(t, status.Status.Rule, nil)
	awaitGauge(t, team, "1")

	harness.WantDenied(t, cluster.ClusterAdmin.Edit(t, status, func() { status.Spec = nil }), managedByLabel)
	harness.WantDenied(t, cluster.Administrator.Edit(t, status, func() { status.Spec[0].Audience[0].Kind = "Custom" }), "spec[0].audience[0].name")
	admitted(t, cluster.Administrator.Edit(t, status, func() {
		status.Spec, status.Labels["extra"] = read[[]v1beta2.RuleBody](t, `[{enforce: {services: {types: [ClusterIP]}}}]`), "x"
	}))
	admitted(t, team.try(t, team.service(t, "")))
	harness.AwaitValue(t, &cluster, status, func() []v1beta2.RuleBody { return status.Spec }, spec)
	harness.WantEqual(t, status.Labels, labels)
	earlier := status.UID
	admitted(t, cluster.Administrator.Delete(t.Context(), status))
	harness.AwaitValue(t, &cluster, status, func() bool { return status.UID != earlier }, true)

	admitted(t, team.owner.Delete(t.Context(), team.namespace))
	awaitGauge(t, team, "")
}

func TestAnotherRuleStatusOnlyGetsAStatus(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[]`)
	team.awaitRuleStatus(t, 0, succeeded)
	other := &v1beta2.RuleStatus{ObjectMeta: team.meta(), Spec: read[[]v1beta2.RuleBody](t, `[{quota: [{name: a, hard: {pods: 1}}]},
		{enforce: {services: {types: [ClusterIP]}, metadata: [{kinds: [Namespace], labels: {a: {managed: b}}}]}}]`)}
	admitted(t, cluster.ClusterAdmin.Create(t.Context(), other))
	harness.AwaitValue(t, &cluster, other, func() string { return readiness(other.Status.Conditions) }, succeeded)
	harness.WantEqual(t, len(other.Status.Rules), 1)
	admitted(t, team.try(t, team.service(t, "")))
	awaitLabel(t, team.namespace, "a", "")
}

func TestAPlantedRuleStatusIsReplacedAndNotActedOn(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[]`)
	team.namespace = newNamespace(pairs{"precious": "yes"})
	admitted(t, cluster.ClusterAdmin.Create(t.Context(), team.namespace))
	planted := team.ruleStatus()
	planted.Spec = read[[]v1beta2.RuleBody](t, managing("kinds: [Namespace]", `precious: {managed: "no"}`))
	admitted(t, cluster.ClusterAdmin.Create(t.Context(), planted))
	admitted(t, setLabel(t, cluster.Administrator, team.namespace, tenantLabel, team.tenant.Name))
	team.awaitRuleStatus(t, 0, succeeded)
	awaitLabel(t, team.namespace, "precious", "yes")
}

func TestANewNamespaceCostsTwoWritesAndThenNone(t *testing.T) {
	t.Parallel()
	first := newTeam(t, `[{enforce: {workloads: {resources: {requests: {cpu: {policy: Default, value: "0.5"}}}},
		metadata: [{kinds: [Namespace, ConfigMap], labels: {a: {managed: "{{ .namespace.metadata.name }}"}}}]}}]`)
	first.awaitRuleStatus(t, 1, succeeded)
	first.in(t, nil).awaitRuleStatus(t, 1, succeeded)
	admitted(t, setLabel(t, first.owner, first.namespace, "touched", "yes"))
	writes := func() error {
		var seen []string
		for _, event := range cluster.AuditLog(t) {
			if object := event.ObjectRef; object != nil && object.Resource == "rulestatuses" && object.Namespace == first.namespace.Name &&
				!slices.Contains([]string{"get", "list", "watch"}, event.Verb) {
				seen = append(seen, event.Verb+" "+object.Subresource)
			}
		}
		return harness.Equal(seen, []string{"create ", "patch status"})
	}
	harness.Eventually(t, writes)
	harness.Consistently(t, writes)
}
