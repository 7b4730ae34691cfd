package rules

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func externalNameRule(action, matchers string) string {
	return `enforce: {action: ` + action + `, services: {externalNames: {hostnames: [` + matchers + `]}}}`
}

func TestSelectionFollowsLabels(t *testing.T) {
	t.Parallel()
	loose := newTeam(t, `[{namespaceSelector: {matchLabels: {env: prod}}, `+externalNameRule("deny", `{exp: .}`)+`}]`)
	strict := loose.InNewNamespace(t, pairs{"env": "prod"})
	harness.Must(t, loose.DryRun(t, externalName("a")))
	harness.WantDenied(t, strict.DryRun(t, externalName("a")), "spec.externalName")

	outside := cluster.TeamOf(cluster.ClusterAdmin, nil, harness.NewNamespace(pairs{"env": "prod"}))
	harness.Must(t, outside.Owner.Create(t.Context(), outside.Namespace))
	harness.Must(t, outside.DryRun(t, externalName("a")))

	harness.WantDenied(t, loose.Owner.RemoveLabel(t, strict.Namespace, "env"), "metadata.labels[env]", "fixed", "SelectorLabels")
	cluster.EditTenant(t, loose.Tenant, func() {
		loose.Tenant.Spec.Isolation = &v1beta2.Isolation{Allow: []v1beta2.IsolationException{v1beta2.AllowSelectorLabels}}
	})
	harness.Must(t, loose.Owner.SetLabel(t, loose.Namespace, "env", "prod"))
	harness.Must(t, loose.Owner.RemoveLabel(t, strict.Namespace, "env"))
	cluster.AwaitOnEachManager(t, func() error { return harness.Denied(loose.DryRun(t, externalName("a"))) })
	cluster.AwaitOnEachManager(t, func() error { return strict.DryRun(t, externalName("a")) })
}

func TestAuditsAreRecorded(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[{`+externalNameRule("deny", `{exp: ^ftp}`)+`}, {`+externalNameRule("audit", `{exp: ^(web|ftp)}`)+`}]`)
	dryRun, passed, stopped := externalName("ftp.corp"), externalName("web.corp"), externalName("ftp.corp")
	harness.WantDenied(t, team.DryRun(t, dryRun), "spec.externalName", "ftp.corp")
	harness.Must(t, team.Create(t, passed))
	team.WantDenied(t, stopped, "ForbiddenExternalName")
	cluster.AwaitEvent(t, stopped, audited)
	event := cluster.AwaitEvent(t, passed, audited)
	harness.WantEqual(t, event.Labels,
		pairs{"capsule.clastix.io/managed-by": team.Tenant.Name, "projectcapsule.dev/tenant": team.Tenant.Name})
	harness.WantEqual(t, event.Annotations["audit.projectcapsule.dev/username"], team.Owner.Subject.Name)
	harness.WantEqual(t, []string{event.Namespace, event.Related.Name, event.ReportingController},
		[]string{team.Namespace.Name, team.Tenant.Name, "controller.projectcapsule.dev"})
	harness.WantEqual(t, cluster.EventsAbout(t, dryRun), nil)
}

func TestATightenedRuleAllowsFinalizerOnlyUpdates(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[]`)
	held, deleted := externalName("a"), externalName("a")
	for _, service := range []*corev1.Service{held, deleted} {
		service.Finalizers = []string{harness.HoldFinalizer}
		harness.Must(t, team.Create(t, service))
	}
	setRules(t, team, `[{`+externalNameRule("deny", `{exp: .}`)+`}]`)

	harness.WantDenied(t, team.Owner.SetLabel(t, held, "touched", "yes"), "spec.externalName")
	harness.Must(t, cluster.ClusterAdmin.Status().Patch(t.Context(), held, client.RawPatch(types.MergePatchType, []byte(`{"status": {}}`))))
	harness.Must(t, team.Owner.Edit(t, held, func() { held.Finalizers = nil }))
	harness.Must(t, team.Owner.Delete(t.Context(), deleted))
	harness.Must(t, team.Owner.SetLabel(t, deleted, "touched", "yes"))
	harness.WantDenied(t, team.Owner.Edit(t, deleted, func() { deleted.Spec.ExternalName = "b" }), `"b"`)
	harness.Must(t, team.Owner.Edit(t, deleted, func() { deleted.Finalizers = nil }))
	cluster.AwaitGone(t, deleted)
}
