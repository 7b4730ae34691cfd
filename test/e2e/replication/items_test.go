package replication

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestTheManualsExample(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	example := harness.CodeBlocks(harness.DocsPage(t, "replication.md"), "yaml")[0]
	if output, err := m.Owner.KubectlApply(t, example, "--namespace", m.home); err != nil || strings.Contains(output, "Warning") {
		t.Fatal(output, err)
	}
	object := &v1beta2.TenantResource{ObjectMeta: harness.NamedIn(m.home, "basics")}
	awaitReady(t, object)
	harness.Must(t, harness.Equal(object.Status.Size, 5))
	harness.Must(t, harness.Equal(object.Status.ActingAs, m.Owner.Subject.Name))
	harness.Must(t, harness.Equal(object.Status.ServiceAccount,
		&v1beta2.AccountReference{Namespace: harness.Namespace, Name: harness.ServiceAccount}))
	awaitData(t, m.away, "whereabouts", pairs{"place": m.Tenant.Name + "/" + m.away})
	awaitData(t, m.home, "owners", pairs{"names": "administrator " + m.Owner.Subject.Name + " "})
	copied := &corev1.Secret{ObjectMeta: harness.NamedIn(m.away, "registry")}
	harness.Must(t, cluster.Refresh(t, copied))
	harness.Must(t, harness.Equal(string(copied.Data["user"]), "robot"))
	harness.Must(t, harness.Equal(copied.Labels, pairs{createdBy: "replications", managedBy: "replications"}))

	series := fmt.Sprintf(`capsule_resource_condition{condition="Ready",name="basics",target_namespace=%q} 1`, m.home)
	cluster.AwaitSeries(t, series)
	remove(t, object)
	harness.Must(t, cluster.Gone(t, copied))
	harness.Must(t, cluster.Refresh(t, &corev1.Secret{ObjectMeta: harness.NamedIn(m.home, "registry")}))
}

func TestCopiesFollowSourcesAndNamespaces(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	source := createMap(t, m.Owner, m.home, "source", pairs{"share": "yes"}, pairs{"v": "1"})
	object := m.createLocal(t, `resources: [{namespaceSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]},
      namespacedItems: [{apiVersion: v1, kind: ConfigMap, selector: {matchLabels: {share: "yes"}}}]}]`)
	awaitData(t, m.away, "source", pairs{"v": "1"})

	harness.Must(t, m.Owner.Edit(t, source, func() { source.Data = pairs{"w": "2"} }))
	awaitData(t, m.away, "source", pairs{"w": "2"})

	late := m.Owner.CreateNamespace(t, m.Tenant.Name)
	awaitData(t, late.Name, "source", pairs{"w": "2"})
	harness.Must(t, m.Owner.Edit(t, late, func() { late.Labels["skip"] = "" }))
	cluster.AwaitGone(t, configMap(late.Name, "source"))

	harness.Must(t, m.Owner.Delete(t.Context(), source))
	cluster.AwaitGone(t, configMap(m.away, "source"))
	harness.Eventually(t, func() error {
		harness.Must(t, cluster.Refresh(t, object))
		return harness.Equal(object.Finalizers, nil)
	})
}

func TestOneFailingTargetStopsNoOther(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	input := createMap(t, m.Owner, m.home, "input", nil, pairs{"v": "1"})
	other := createMap(t, m.Owner, m.away, "input", nil, pairs{"v": "1"})
	object := m.createLocal(t, `resources: [{context: {resources: [{apiVersion: v1, kind: ConfigMap, name: input, optional: false,
		index: in}]},
      generators: [{template: '`+rawMap("output", `v: "{{ (index .in 0).data.v }}"`)+`'}]}]`)
	awaitReady(t, object)

	harness.Must(t, m.Owner.Delete(t.Context(), input))
	awaitFailure(t, object, "namespace "+m.home, "is not optional")
	harness.Must(t, m.Owner.Edit(t, other, func() { other.Data["v"] = "2" }))
	awaitData(t, m.away, "output", pairs{"v": "2"})
	awaitData(t, m.home, "output", pairs{"v": "1"})
}

func TestGlobalScopes(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	source := createMap(t, cluster.ClusterAdmin, "default", harness.UniqueName("source"), nil, pairs{"v": "1"})
	copies := m.createGlobal(t, `resources: [{namespacedItems: [{apiVersion: v1, kind: ConfigMap, name: `+source.Name+`}]}]`)
	perTenant := m.createGlobal(t, `{scope: Tenant, resources: [{rawItems: [
      {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "{{tenant.name}}-reader"},
      rules: [{apiGroups: [""], resources: [pods], verbs: [watch]}]},
      {apiVersion: v1, kind: ConfigMap, metadata: {name: inside, namespace: "{{tenant.name}}-made"}},
      {apiVersion: v1, kind: Namespace, metadata: {name: "{{tenant.name}}-made"}}]}]}`)
	once := m.createGlobal(t, `{scope: None, resources: [{rawItems: [{apiVersion: v1, kind: ConfigMap,
		metadata: {name: once, namespace: `+m.home+`}, data: {for: "{{tenant.name}}"}}]}]}`)

	awaitReady(t, copies)
	harness.Must(t, harness.Equal(copies.Status.SelectedTenants, []string{m.Tenant.Name}))
	copied := awaitData(t, m.away, source.Name, source.Data)
	harness.Must(t, harness.Equal(copied.OwnerReferences, []metav1.OwnerReference{
		{APIVersion: "capsule.clastix.io/v1beta2", Kind: "GlobalTenantResource", Name: copies.Name, UID: copies.UID},
	}))
	awaitReady(t, once)
	awaitData(t, m.home, "once", pairs{"for": "None"})
	awaitData(t, m.Tenant.Name+"-made", "inside", nil)

	role, made := &rbacv1.ClusterRole{ObjectMeta: harness.Named(m.Tenant.Name + "-reader")},
		&corev1.Namespace{ObjectMeta: harness.Named(m.Tenant.Name + "-made")}
	harness.Must(t, harness.Denied(cluster.ClusterAdmin.Delete(t.Context(), role), perTenant.Name))
	harness.Must(t, harness.Denied(cluster.ClusterAdmin.Delete(t.Context(), made), perTenant.Name))
	harness.Must(t, cluster.ClusterAdmin.Edit(t, perTenant, func() { perTenant.Spec.TenantSelector.MatchLabels["absent"] = "label" }))
	cluster.AwaitGone(t, role)

	harness.Must(t, cluster.ClusterAdmin.Edit(t, copies, func() { copies.Spec.PruningOnDelete = new(false) }))
	remove(t, copies)
	copied = awaitData(t, m.away, source.Name, source.Data)
	harness.Must(t, harness.Equal(copied.Labels, pairs{createdBy: "replications"}))
	harness.Must(t, harness.Equal(copied.OwnerReferences, nil))
	harness.Must(t, m.Owner.Delete(t.Context(), copied))
}

func TestDependenciesAndCordon(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	first := m.newLocal(t, `resources: []`)
	second := m.createLocal(t, `{dependsOn: [{name: `+first.Name+`}], resources: [{rawItems: [`+rawMap("after", `v: "1"`)+`]}]}`)
	awaitFailure(t, second, first.Name, "does not exist")
	first.Spec.DependsOn = []v1beta2.LocalReference{{Name: second.Name}}
	harness.Must(t, m.Owner.Create(t.Context(), first))
	awaitFailure(t, second, "cycle")
	harness.Must(t, cluster.Gone(t, configMap(m.home, "after")))
	harness.Must(t, m.Owner.Edit(t, first, func() { first.Spec.DependsOn = nil }))
	awaitReady(t, second)

	harness.Must(t, m.Owner.Edit(t, second, func() { second.Spec.Cordoned = true }))
	setEntries(t, m.Owner, second, `[]`)
	awaitReady(t, second)
	kept := awaitData(t, m.home, "after", pairs{"v": "1"})
	harness.Must(t, harness.Denied(m.Owner.Delete(t.Context(), kept), second.Name))
	remove(t, second)
	harness.Must(t, cluster.Gone(t, kept))
}

func TestBadSpecsAreNamed(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	harness.Must(t, harness.Denied(m.Owner.Create(t.Context(), m.newLocal(t, `resources: [{generators: [{template: "{{ nonesuch }}"}]}]`)),
		"generators[0].template", "nonesuch"))
	object := m.createLocal(t, `resources: [{rawItems: [`+rawMap("odd", `v: "{{ .Values.x }}"`)+`]}]`)
	harness.Must(t, harness.Contains(strings.Join(m.Owner.TakeWarnings(), "\n"), ".Values.x", "will become empty"))
	output, _ := m.Owner.Kubectl(t, "patch", "tr", object.Name, "--namespace", m.home, "--type=merge",
		`--patch={"spec":{"resyncPeriod":"often"}}`)
	harness.Must(t, harness.Contains(output, "is invalid", "resyncPeriod"))

	setEntries(t, m.Owner, object, `[{rawItems: [{apiVersion: v1, kind: Secret, metadata: {name: odd}, data: {key: [hunter2]}}]}]`)
	awaitFailure(t, object, "withheld")
	if strings.Contains(fmt.Sprint(object.Status), "hunter2") {
		t.Errorf("the status quotes a Secret: %+v", object.Status)
	}

	outside := m.newLocal(t, `resources: [{rawItems: [`+rawMap("outside", "")+`]}]`)
	outside.Namespace = "default"
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), outside))
	awaitFailure(t, outside, "belongs to no Tenant")
	remove(t, outside)
}
