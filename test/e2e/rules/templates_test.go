package rules

import (
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestTemplatesAreRenderedForEachNamespace(t *testing.T) {
	t.Parallel()
	first := newTeam(t, example(t, "Templates"))
	second := first.InNewNamespace(t, nil)
	host := `rules: [{host: app.` + first.Namespace.Name + `.example.com}]`
	harness.Must(t, first.DryRun(t, newIngress(host)))
	harness.WantDenied(t, second.DryRun(t, newIngress(host)), second.Namespace.Name)
}

func TestTemplatesFollowWhatTheyRead(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[{`+externalNameRule("allow",
		`{exact: ["{{ .tenant.spec.data.host }}", "{{ .tenant.status.size }}", "{{ len .tenant.rbac }}",
		'{{ dig "annotations" "note" "none" .namespace.metadata }}']}`)+`}]`, func(tenant *v1beta2.Tenant) {
		tenant.Spec.Data = &apiextensionsv1.JSON{Raw: []byte(`{"host": "db"}`)}
	})
	status := ruleStatusOf(team)
	rendered := func() []v1beta2.Matcher { return status.Spec[0].Enforce.Services.ExternalNames.Hostnames }
	harness.AwaitValue(t, &cluster, status, rendered, []v1beta2.Matcher{{Exact: []string{"db", "1", "2", "none"}}})

	const injection = `a"]}, {exp: ".*`
	team.InNewNamespace(t, nil)
	harness.Must(t, team.Owner.Edit(t, team.Namespace, func() { team.Namespace.Annotations = pairs{"note": injection} }))
	joining := &v1beta2.TenantOwner{ObjectMeta: harness.Named(harness.UniqueName("owner"))}
	joining.Labels, joining.Spec.Subject = pairs{"projectcapsule.dev/tenant": team.Tenant.Name}, harness.Group(joining.Name)
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), joining))
	harness.AwaitValue(t, &cluster, status, rendered, []v1beta2.Matcher{{Exact: []string{"db", "2", "3", injection}}})
	harness.Must(t, team.DryRun(t, externalName("db")))
	harness.WantDenied(t, team.DryRun(t, externalName("other")), "is not allowed")
}

func TestTheLastGoodRulesStayInForce(t *testing.T) {
	const needsLabel = `no entry for key "host"`
	team := newTeam(t, `[{`+externalNameRule("allow", `{exact: [old]}`)+`}]`)
	awaitRuleStatus(t, team, 1, succeeded)
	newcomer := team
	newcomer.Namespace = harness.NewNamespace(nil)
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), newcomer.Namespace))
	held := newService("")
	held.Finalizers = []string{harness.HoldFinalizer}
	harness.Must(t, newcomer.As(cluster.ClusterAdmin).Create(t, held))

	harness.Must(t, cluster.ClusterAdmin.Edit(t, team.Tenant, func() {
		team.Tenant.Spec.Rules = harness.Parse[[]v1beta2.Rule](`[{` +
			externalNameRule("allow", `{exact: ["{{ .namespace.metadata.labels.host }}"]}`) + `}]`)
	}))
	harness.AwaitValue(t, &cluster, team.Tenant, func() string {
		return harness.Condition(team.Tenant.Status.Spaces[0].Conditions, "Ready")
	}, failed)
	harness.Must(t, harness.Contains(awaitRuleStatus(t, team, 1, failed).Status.Conditions[0].Message, needsLabel))
	for _, manager := range cluster.Managers {
		manager.Stop()
	}
	for _, manager := range cluster.Managers {
		manager.Start(t)
	}
	cluster.AwaitOnEachManager(t, func() error { return team.DryRun(t, externalName("old")) })
	harness.WantDenied(t, team.DryRun(t, externalName("new")), `(allowed: "old")`)
	harness.WantDenied(t, team.DryRun(t, harness.NewNamespace(nil)), needsLabel)
	harness.WantDenied(t, team.Owner.SetLabel(t, team.Namespace, "other", "a"), needsLabel,
		"spec.rules[0].enforce.services.externalNames.hostnames[0].exact[0]")

	harness.Must(t, cluster.Administrator.SetLabel(t, newcomer.Namespace, harness.TenantLabel, team.Tenant.Name))
	harness.Eventually(t, func() error { return harness.Denied(newcomer.DryRun(t, externalName("old")), needsLabel) })
	harness.Must(t, team.Owner.Edit(t, held, func() { held.Finalizers = nil }))

	harness.Must(t, team.Owner.SetLabel(t, team.Namespace, "host", "new"))
	cluster.AwaitOnEachManager(t, func() error { return team.DryRun(t, externalName("new")) })
	awaitRuleStatus(t, team, 1, succeeded)
}
