package rules

import (
	"fmt"
	"maps"
	"slices"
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

	harness.Must(t, loose.Owner.SetLabel(t, loose.Namespace, "env", "prod"))
	harness.Must(t, loose.Owner.RemoveLabel(t, strict.Namespace, "env"))
	cluster.AwaitOnEachManager(t, func() error { return harness.Denied(loose.DryRun(t, externalName("a"))) })
	cluster.AwaitOnEachManager(t, func() error { return strict.DryRun(t, externalName("a")) })
}

func TestAudience(t *testing.T) {
	t.Parallel()
	rules := `[{` + externalNameRule("deny", `{exact: [everyone]}`) + `}`
	members := pairs{
		"user": "User, name: visitor", "group": "Group, name: guests", "account": `ServiceAccount, name: "system:serviceaccount:a:b"`,
		"configured": "Custom, name: CapsuleUser", "administrator": "Custom, name: Administrator", "owner": "Custom, name: TenantOwner",
		"controller": "Custom, name: Controller",
	}
	for host, member := range members {
		rules += fmt.Sprintf(`, {audience: [{kind: User, name: nobody}, {kind: %s}], %s}`, member,
			externalNameRule("deny", `{exact: [`+host+`]}`))
	}
	team := newTeam(t, rules+`]`)
	members["everyone"] = ""
	for user, want := range map[*harness.User][]string{
		team.Owner:            {"configured", "everyone", "owner"},
		cluster.Administrator: {"administrator", "everyone", "owner"},
		cluster.User(t, "visitor", "system:masters", "guests"):         {"everyone", "group", "user"},
		cluster.User(t, "system:serviceaccount:a:b", "system:masters"): {"account", "everyone"},
		cluster.User(t, harness.ManagerUsername, "system:masters"):     {"controller", "everyone"},
	} {
		var bound []string
		for _, host := range slices.Sorted(maps.Keys(members)) {
			if err := team.As(user).DryRun(t, externalName(host)); err != nil {
				harness.WantDenied(t, err, host)
				bound = append(bound, host)
			}
		}
		harness.WantEqual(t, bound, want)
	}
}

func TestTheLastMatchDecidesAndAuditsAreRecorded(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[{`+externalNameRule("allow", `{exp: " corp "}`)+`}, {`+externalNameRule("deny",
		`{exact: [db.corp], exp: ^web, negate: true}`)+`},
		{`+externalNameRule("allow", `{exact: [mail.corp]}`)+`}, {`+externalNameRule("audit", `{exp: ^(web|ftp)}`)+`}]`)
	harness.Must(t, team.DryRun(t, externalName("db.corp")))
	harness.Must(t, team.DryRun(t, externalName("mail.corp")))
	harness.WantDenied(t, team.DryRun(t, externalName("web.org")),
		`spec.externalName: the external name "web.org" is not allowed (allowed: /corp/, "mail.corp")`)

	dryRun, passed, stopped := externalName("ftp.corp"), externalName("web.corp.org"), externalName("ftp.corp")
	harness.WantDenied(t, team.DryRun(t, dryRun), `is denied by the entry anything but ["db.corp", /^web/]`)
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

func TestAnAllowDoesNotOverrideAClassicPolicy(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[{enforce: {action: allow, workloads: {registries: [{exp: '^(a|b)\.io/'}]}}}]`, func(tenant *v1beta2.Tenant) {
		tenant.Spec.ContainerRegistries = &v1beta2.AllowList{Allowed: []string{"b.io", "c.io"}}
	})
	harness.Must(t, team.DryRun(t, newPod(`containers: [{name: b, image: b.io/app}]`)))
	harness.WantDenied(t, team.DryRun(t, newPod(`containers: [{name: a, image: a.io/app}, {name: c, image: c.io/app}]`)),
		"spec.containers[0].image", "spec.containers[1].image")
}
