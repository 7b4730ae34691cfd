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
	second := first.in(t, nil)
	host := `rules: [{host: app.` + first.namespace.Name + `.example.com}]`
	admitted(t, first.try(t, first.ingress(t, host)))
	harness.WantDenied(t, second.try(t, second.ingress(t, host)), second.namespace.Name)
}

func TestTemplatesFollowWhatTheyRead(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[{`+naming("allow", `{exact: ["{{ .tenant.spec.data.host }}", "{{ .tenant.status.size }}", "{{ len .tenant.rbac }}",
		'{{ dig "annotations" "note" "none" .namespace.metadata }}']}`)+`}]`, func(tenant *v1beta2.Tenant) {
		tenant.Spec.Data = &apiextensionsv1.JSON{Raw: []byte(`{"host": "db"}`)}
	})
	status := team.ruleStatus()
	rendered := func() []v1beta2.Matcher { return status.Spec[0].Enforce.Services.ExternalNames.Hostnames }
	harness.AwaitValue(t, &cluster, status, rendered, []v1beta2.Matcher{{Exact: []string{"db", "1", "2", "none"}}})

	const injection = `a"]}, {exp: ".*`
	team.in(t, nil)
	admitted(t, team.owner.Edit(t, team.namespace, func() { team.namespace.Annotations = pairs{"note": injection} }))
	joining := &v1beta2.TenantOwner{ObjectMeta: harness.Named(harness.UniqueName("owner"))}
	joining.Labels, joining.Spec.Subject = pairs{"projectcapsule.dev/tenant": team.tenant.Name}, harness.Group(joining.Name)
	admitted(t, cluster.ClusterAdmin.Create(t.Context(), joining))
	harness.AwaitValue(t, &cluster, status, rendered, []v1beta2.Matcher{{Exact: []string{"db", "2", "3", injection}}})
	admitted(t, team.try(t, team.pointingAt(t, "db")))
	harness.WantDenied(t, team.try(t, team.pointingAt(t, "other")), "is not allowed")
}

func TestTheLastGoodRulesStayInForce(t *testing.T) {
	const needsLabel = `no entry for key "host"`
	team := newTeam(t, `[{`+naming("allow", `{exact: [old]}`)+`}]`)
	team.awaitRuleStatus(t, 1, succeeded)
	newcomer := team
	newcomer.namespace = newNamespace(nil)
	admitted(t, cluster.ClusterAdmin.Create(t.Context(), newcomer.namespace))
	held := newcomer.service(t, "")
	held.Finalizers = []string{holdFinalizer}
	admitted(t, cluster.ClusterAdmin.Create(t.Context(), held))

	admitted(t, cluster.ClusterAdmin.Edit(t, team.tenant, func() {
		team.tenant.Spec.Rules = read[[]v1beta2.Rule](t, `[{`+naming("allow", `{exact: ["{{ .namespace.metadata.labels.host }}"]}`)+`}]`)
	}))
	harness.AwaitValue(t, &cluster, team.tenant, func() string { return readiness(team.tenant.Status.Spaces[0].Conditions) }, failed)
	admitted(t, harness.Contains(team.awaitRuleStatus(t, 1, failed).Status.Conditions[0].Message, needsLabel))
	for _, manager := range cluster.Managers {
		manager.Stop()
	}
	for _, manager := range cluster.Managers {
		manager.Start(t)
	}
	awaitOnEachReplica(t, func() error { return team.try(t, team.pointingAt(t, "old")) })
	harness.WantDenied(t, team.try(t, team.pointingAt(t, "new")), `(allowed: "old")`)
	harness.WantDenied(t, team.try(t, newNamespace(nil)), needsLabel)
	harness.WantDenied(t, setLabel(t, team.owner, team.namespace, "other", "a"), needsLabel, "spec.rules[0].enforce.services.externalNames.hostnames[0].exact[0]")

	admitted(t, setLabel(t, cluster.Administrator, newcomer.namespace, tenantLabel, team.tenant.Name))
	harness.Eventually(t, func() error { return harness.Denied(newcomer.try(t, newcomer.pointingAt(t, "old")), needsLabel) })
	admitted(t, team.owner.Edit(t, held, func() { held.Finalizers = nil }))

	admitted(t, setLabel(t, team.owner, team.namespace, "host", "new"))
	awaitOnEachReplica(t, func() error { return team.try(t, team.pointingAt(t, "new")) })
	team.awaitRuleStatus(t, 1, succeeded)
}
