package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// awaitGauge takes "" for no series.
func awaitGauge(t *testing.T, team harness.Team, want string) {
	t.Helper()
	series := fmt.Sprintf(`capsule_rulestatus_condition{condition="Ready",name=%q,target_namespace=%q} `, managedRules, team.Namespace.Name)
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
	status := awaitRuleStatus(t, team, 1, succeeded)
	labels := pairs{
		harness.ManagedByLabel: "controller", "projectcapsule.dev/tenant": team.Tenant.Name, "projectcapsule.dev/name": managedRules,
	}
	spec := harness.Parse[[]v1beta2.RuleBody](`[{` + audience + `, enforce: {action: deny, metadata: [{apiGroups: ["", v1], ` + keys +
		`}, {` + keys + `}]}}]`)
	harness.WantEqual(t, status.Labels, labels)
	harness.WantEqual(t, status.Annotations[harness.UIDAnnotation], string(team.Tenant.UID))
	harness.WantEqual(t, status.Spec, spec)
	harness.WantEqual(t, status.Status.Rules,
		harness.Parse[[]v1beta2.RuleBody](`[{`+audience+`,
			enforce: {action: deny, metadata: [{apiGroups: [v1], `+keys+`}, {apiGroups: [v1], `+keys+`}]}}]`))
	harness.WantEqual(t, status.Status.Rule, nil)
	awaitGauge(t, team, "1")

	harness.WantDenied(t, cluster.ClusterAdmin.Edit(t, status, func() { status.Spec = nil }), harness.ManagedByLabel)
	harness.WantDenied(t, cluster.Administrator.Edit(t, status, func() { status.Spec[0].Audience[0].Kind = "Custom" }),
		"spec[0].audience[0].name")
	harness.Must(t, cluster.Administrator.Edit(t, status, func() {
		status.Spec, status.Labels["extra"] = harness.Parse[[]v1beta2.RuleBody](`[{enforce: {services: {types: [ClusterIP]}}}]`), "x"
	}))
	harness.Must(t, team.DryRun(t, newService("")))
	harness.AwaitValue(t, &cluster, status, func() []v1beta2.RuleBody { return status.Spec }, spec)
	// Another writer's label stays.
	labels["extra"] = "x"
	harness.WantEqual(t, status.Labels, labels)
	earlier := status.UID
	harness.Must(t, cluster.Administrator.Delete(t.Context(), status))
	harness.AwaitValue(t, &cluster, status, func() bool { return status.UID != earlier }, true)

	harness.Must(t, team.Owner.Delete(t.Context(), team.Namespace))
	awaitGauge(t, team, "")
}

func TestAnotherRuleStatusOnlyGetsAStatus(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[]`)
	awaitRuleStatus(t, team, 0, succeeded)
	other := &v1beta2.RuleStatus{Spec: harness.Parse[[]v1beta2.RuleBody](`[{quota: [{name: a, hard: {pods: 1}}]},
		{enforce: {services: {types: [ClusterIP]}, metadata: [{kinds: [Namespace], labels: {a: {managed: b}}}]}}]`)}
	harness.Must(t, team.As(cluster.ClusterAdmin).Create(t, other))
	harness.AwaitValue(t, &cluster, other, func() string { return harness.Condition(other.Status.Conditions, "Ready") }, succeeded)
	harness.WantEqual(t, len(other.Status.Rules), 1)
	harness.Must(t, team.DryRun(t, newService("")))
	cluster.AwaitLabel(t, team.Namespace, "a", "")
}

func TestAPlantedRuleStatusIsReplacedAndNotActedOn(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[]`)
	team.Namespace = harness.NewNamespace(pairs{"precious": "yes"})
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), team.Namespace))
	planted := ruleStatusOf(team)
	planted.Spec = harness.Parse[[]v1beta2.RuleBody](metadataRule("kinds: [Namespace]", `precious: {managed: "no"}`))
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), planted))
	harness.Must(t, cluster.Administrator.SetLabel(t, team.Namespace, harness.TenantLabel, team.Tenant.Name))
	awaitRuleStatus(t, team, 0, succeeded)
	cluster.AwaitLabel(t, team.Namespace, "precious", "yes")
}

// It runs alone, so that the whole cluster is idle.
func TestANewNamespaceCostsTwoWritesAndThenNone(t *testing.T) {
	first := newTeam(t, `[{enforce: {workloads: {resources: {requests: {cpu: {policy: Default, value: "0.5"}}}},
		metadata: [{kinds: [Namespace, ConfigMap], labels: {a: {managed: "{{ .namespace.metadata.name }}"}}}]}}]`)
	awaitRuleStatus(t, first, 1, succeeded)
	awaitRuleStatus(t, first.InNewNamespace(t, nil), 1, succeeded)
	cluster.WantNoWrites(t, func() { harness.Must(t, first.Owner.Touch(t, first.Namespace)) }, "rulestatus")
	var seen []string
	for _, event := range cluster.ManagerWrites(t) {
		if object := event.ObjectRef; object.Resource == "rulestatuses" && object.Namespace == first.Namespace.Name {
			seen = append(seen, event.Verb+" "+object.Subresource)
		}
	}
	harness.WantEqual(t, seen, []string{"create ", "patch status"})
}
