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

func (tm team) pointingAt(t *testing.T, host string) *corev1.Service {
	t.Helper()
	return tm.service(t, "type: ExternalName, externalName: "+host)
}

func naming(action, matchers string) string {
	return `enforce: {action: ` + action + `, services: {externalNames: {hostnames: [` + matchers + `]}}}`
}

func TestSelectionFollowsLabels(t *testing.T) {
	t.Parallel()
	loose := newTeam(t, `[{namespaceSelector: {matchLabels: {env: prod}}, `+naming("deny", `{exp: .}`)+`}]`)
	strict := loose.in(t, pairs{"env": "prod"})
	admitted(t, loose.try(t, loose.pointingAt(t, "a")))
	harness.WantDenied(t, strict.try(t, strict.pointingAt(t, "a")), "spec.externalName")

	outside := team{owner: cluster.ClusterAdmin, namespace: newNamespace(pairs{"env": "prod"})}
	admitted(t, outside.owner.Create(t.Context(), outside.namespace))
	admitted(t, outside.try(t, outside.pointingAt(t, "a")))

	admitted(t, setLabel(t, loose.owner, loose.namespace, "env", "prod"))
	admitted(t, setLabel(t, loose.owner, strict.namespace, "env", "-"))
	awaitOnEachReplica(t, func() error { return harness.Denied(loose.try(t, loose.pointingAt(t, "a"))) })
	awaitOnEachReplica(t, func() error { return strict.try(t, strict.pointingAt(t, "a")) })
}

func TestAudience(t *testing.T) {
	t.Parallel()
	rules := `[{` + naming("deny", `{exact: [everyone]}`) + `}`
	members := pairs{
		"user": "User, name: visitor", "group": "Group, name: guests", "account": `ServiceAccount, name: "system:serviceaccount:a:b"`,
		"configured": "Custom, name: CapsuleUser", "administrator": "Custom, name: Administrator", "owner": "Custom, name: TenantOwner", "controller": "Custom, name: Controller",
	}
	for host, member := range members {
		rules += fmt.Sprintf(`, {audience: [{kind: User, name: nobody}, {kind: %s}], %s}`, member, naming("deny", `{exact: [`+host+`]}`))
	}
	team := newTeam(t, rules+`]`)
	members["everyone"] = ""
	for user, want := range map[*harness.User][]string{
		team.owner:            {"configured", "everyone", "owner"},
		cluster.Administrator: {"administrator", "everyone", "owner"},
		cluster.User(t, "visitor", "system:masters", "guests"):         {"everyone", "group", "user"},
		cluster.User(t, "system:serviceaccount:a:b", "system:masters"): {"account", "everyone"},
		cluster.User(t, harness.ManagerUsername, "system:masters"):     {"controller", "everyone"},
	} {
		var bound []string
		for _, host := range slices.Sorted(maps.Keys(members)) {
			if err := user.Create(t.Context(), team.pointingAt(t, host), client.DryRunAll); err != nil {
				harness.WantDenied(t, err, host)
				bound = append(bound, host)
			}
		}
		harness.WantEqual(t, bound, want)
	}
}

func TestTheLastMatchDecidesAndAuditsAreRecorded(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[{`+naming("allow", `{exp: " corp "}`)+`}, {`+naming("deny", `{exact: [db.corp], exp: ^web, negate: true}`)+`},
		{`+naming("allow", `{exact: [mail.corp]}`)+`}, {`+naming("audit", `{exp: ^(web|ftp)}`)+`}]`)
	admitted(t, team.try(t, team.pointingAt(t, "db.corp")))
	admitted(t, team.try(t, team.pointingAt(t, "mail.corp")))
	harness.WantDenied(t, team.try(t, team.pointingAt(t, "web.org")), `spec.externalName: the external name "web.org" is not allowed (allowed: /corp/, "mail.corp")`)

	rehearsed, passed, stopped := team.pointingAt(t, "ftp.corp"), team.pointingAt(t, "web.corp.org"), team.pointingAt(t, "ftp.corp")
	harness.WantDenied(t, team.try(t, rehearsed), `is denied by the entry anything but ["db.corp", /^web/]`)
	admitted(t, team.owner.Create(t.Context(), passed))
	team.refusedWithEvent(t, stopped, "ForbiddenExternalName")
	awaitEvent(t, stopped, audited)
	event := awaitEvent(t, passed, audited)
	harness.WantEqual(t, event.Labels, pairs{"capsule.clastix.io/managed-by": team.tenant.Name, "projectcapsule.dev/tenant": team.tenant.Name})
	harness.WantEqual(t, event.Annotations["audit.projectcapsule.dev/username"], team.owner.Subject.Name)
	harness.WantEqual(t, []string{event.Namespace, event.Related.Name, event.ReportingController}, []string{team.namespace.Name, team.tenant.Name, "controller.projectcapsule.dev"})
	harness.WantEqual(t, eventsAbout(t, rehearsed), nil)
}

func TestATightenedRuleLetsOldObjectsGo(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[]`)
	held, deleted := team.pointingAt(t, "a"), team.pointingAt(t, "a")
	for _, service := range []*corev1.Service{held, deleted} {
		service.Finalizers = []string{holdFinalizer}
		admitted(t, team.owner.Create(t.Context(), service))
	}
	team.setRules(t, `[{`+naming("deny", `{exp: .}`)+`}]`)

	harness.WantDenied(t, setLabel(t, team.owner, held, "touched", "yes"), "spec.externalName")
	admitted(t, cluster.ClusterAdmin.Status().Patch(t.Context(), held, client.RawPatch(types.MergePatchType, []byte(`{"status": {}}`))))
	admitted(t, team.owner.Edit(t, held, func() { held.Finalizers = nil }))
	admitted(t, team.owner.Delete(t.Context(), deleted))
	admitted(t, setLabel(t, team.owner, deleted, "touched", "yes"))
	harness.WantDenied(t, team.owner.Edit(t, deleted, func() { deleted.Spec.ExternalName = "b" }), `"b"`)
	admitted(t, team.owner.Edit(t, deleted, func() { deleted.Finalizers = nil }))
	cluster.AwaitGone(t, deleted)
}

func TestAnAllowDoesNotOverrideAClassicPolicy(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[{enforce: {action: allow, workloads: {registries: [{exp: '^(a|b)\.io/'}]}}}]`, func(tenant *v1beta2.Tenant) {
		tenant.Spec.ContainerRegistries = &v1beta2.AllowList{Allowed: []string{"b.io", "c.io"}}
	})
	admitted(t, team.try(t, team.pod(t, `containers: [{name: b, image: b.io/app}]`)))
	harness.WantDenied(t, team.try(t, team.pod(t, `containers: [{name: a, image: a.io/app}, {name: c, image: c.io/app}]`)), "spec.containers[0].image", "spec.containers[1].image")
}
