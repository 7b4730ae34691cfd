package replication

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/kube/pki"
	"github.com/tenure-project/tenure/test/harness"
)

const adminBinding = `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: boss},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin},
  subjects: [{kind: ServiceAccount, name: default}]}`

func TestATenantGetsNoClusterRole(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	name := harness.UniqueName("wanted")
	role := `{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", ` +
		`"metadata": {"name": "` + name + `", "namespace": "` + m.home + `"}}`
	for _, namespace := range []string{m.home, m.away} {
		createMap(t, m.Owner, namespace, "carrier", nil, pairs{"manifest": role})
	}
	const clusterScoped, rbac = "ClusterRole is cluster-scoped", "apiVersion: rbac.authorization.k8s.io/v1"
	const carrier = `context: {resources: [{apiVersion: v1, kind: ConfigMap, name: carrier, index: c}]}`
	causes := map[*v1beta2.TenantResource]string{}
	for _, c := range []struct{ entry, cause string }{
		{`rawItems: [` + role + `]`, clusterScoped},
		{`rawItems: [{` + rbac + `, kind: "Cluster{{x}}Role", metadata: {name: ` + name + `}}]`, clusterScoped},
		{`rawItems: [{apiVersion: v1, kind: List, metadata: {name: list}, items: [` + role + `]}]`, `serves no kind "List"`},
		{`generators: [{template: '` + role + `'}]`, clusterScoped},
		{`namespacedItems: [{` + rbac + `, kind: ClusterRole, name: view}]`, clusterScoped},
		{`namespacedItems: [{` + rbac + `, kind: ClusterRole}]`, clusterScoped},
		{carrier + `, generators: [{template: '{{ (index .c 0).data.manifest }}'}]`, clusterScoped},
	} {
		// An administrator's TenantResource has enough rights, so only the rule itself can stop it.
		for _, writer := range []*harness.User{m.Owner, cluster.Administrator} {
			object := m.newLocal(t, `resources: [{`+c.entry+`}]`)
			harness.Must(t, writer.Create(t.Context(), object))
			causes[object] = c.cause
		}
	}
	for object, cause := range causes {
		awaitFailure(t, object, cause)
		harness.Must(t, harness.Equal(object.Status.Size, 0))
	}
	harness.Must(t, cluster.Gone(t, &rbacv1.ClusterRole{ObjectMeta: harness.Named(name)}))
}

func TestAReplicationHasItsAuthorsRights(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	binding := &rbacv1.RoleBinding{ObjectMeta: harness.NamedIn(m.home, "boss")}
	for entry, cause := range map[string]string{
		`rawItems: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: more}}]`:                       "forbidden",
		`rawItems: [{apiVersion: v1, kind: PodTemplate, metadata: {name: unreadable}}]`:                   "forbidden",
		`namespacedItems: [{apiVersion: v1, kind: ConfigMap, namespace: default}]`:                        "does not belong to the Tenant",
		`context: {resources: [{apiVersion: v1, kind: PersistentVolume}]}, generators: [{template: "#"}]`: "forbidden",
	} {
		object := m.createLocal(t, `resources: [{`+entry+`}]`)
		awaitFailure(t, object, cause)
		remove(t, object)
	}

	object := m.newLocal(t, `resources: [{rawItems: [`+adminBinding+`]}]`)
	object.Annotations = pairs{v1beta2.AuthorAnnotation: `{"username": "cluster-admin", "groups": ["system:masters"]}`}
	harness.Must(t, m.Owner.Create(t.Context(), object))
	awaitFailure(t, object, "forbidden", m.Owner.Subject.Name)
	record := object.Annotations[v1beta2.AuthorAnnotation]
	harness.Must(t, m.Owner.Edit(t, object, func() { object.Annotations = nil }))
	harness.Must(t, cluster.Administrator.Edit(t, object, func() { object.Annotations, object.Spec.Settings.Force = nil, true }))
	awaitFailure(t, object, "forbidden", m.Owner.Subject.Name)
	harness.Must(t, harness.Equal(object.Annotations[v1beta2.AuthorAnnotation], record))
	harness.Must(t, cluster.Gone(t, binding))
	remove(t, object)

	// A cluster admin's edit lends the items nothing.
	object = m.createLocal(t, `resources: [{rawItems: [`+adminBinding+`]}]`)
	harness.Must(t, cluster.ClusterAdmin.Edit(t, object, func() { object.Spec.ResyncPeriod = &metav1.Duration{Duration: time.Hour} }))
	awaitFailure(t, object, "forbidden", m.Owner.Subject.Name)
	remove(t, object)

	// One without an author acts as an owner.
	object = m.newLocal(t, `resources: [{rawItems: [`+adminBinding+`]}]`)
	harness.Must(t, cluster.Administrator.Create(t.Context(), object))
	awaitFailure(t, object, "forbidden", m.Owner.Subject.Name)
	harness.Must(t, cluster.Gone(t, binding))
	setEntries(t, cluster.Administrator, object, `[{rawItems: [`+rawMap("as-owner", "")+`]}]`)
	awaitReady(t, object)
}

func TestReplicatedObjectsMeetTheTenantsPolicies(t *testing.T) {
	t.Parallel()
	m := newTeam(t, func(tenant *v1beta2.Tenant) {
		tenant.Spec.ServiceOptions = harness.Parse[*v1beta2.ServiceOptions](`allowedServices: {nodePort: false}`)
	})
	entries := func(kind string) string {
		return `[{rawItems: [{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: ` + kind + `, ports: [{port: 80}]}}]}]`
	}
	global := m.createGlobal(t, `resources: `+entries("NodePort"))
	awaitFailure(t, global, "admission webhook", "NodePort")
	setEntries(t, cluster.ClusterAdmin, global, entries("ClusterIP"))
	awaitReady(t, global)
	setEntries(t, cluster.ClusterAdmin, global, entries("NodePort"))
	awaitFailure(t, global, "admission webhook", "NodePort")

	cluster.EditTenant(t, m.Tenant, func() { m.Tenant.Spec.Cordoned = true })
	local := m.newLocal(t, `resources: [{rawItems: [`+rawMap("frozen", "")+`]}]`)
	harness.Must(t, cluster.Administrator.Create(t.Context(), local))
	awaitFailure(t, local, "cordoned")
}

func TestANamedServiceAccount(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	spec := `{serviceAccount: {name: robot}, resources: [{rawItems: [` + rawMap("by-robot", `v: "1"`) + `]}]}`
	object := m.createLocal(t, spec)
	awaitFailure(t, object, "forbidden", "system:serviceaccount:"+m.home+":robot")
	harness.Must(t, harness.Equal(object.Status.ServiceAccount, &v1beta2.AccountReference{Namespace: m.home, Name: "robot"}))
	bindAccount(t, m, "robot")
	awaitReady(t, object)
	made := awaitData(t, m.away, "by-robot", pairs{"v": "1"})
	harness.Must(t, harness.Denied(m.Owner.Delete(t.Context(), made), object.Name))
	harness.Must(t, cluster.ServiceAccount(t, m.home, "robot").Delete(t.Context(), made))

	clerk := cluster.TenantUser(t)
	cluster.Bind(t, m.home, clerk.Subject, "tenure-tenantresources")
	harness.Eventually(t, func() error {
		return harness.Denied(clerk.Create(t.Context(), m.newLocal(t, spec)), "may not impersonate", "robot")
	})
}

func TestANamespaceThatLeavesIsPruned(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	object := m.createLocal(t, `resources: [{rawItems: [`+rawMap("left", "")+`]}]`)
	awaitReady(t, object)
	leave := func(name string) {
		namespace := &corev1.Namespace{ObjectMeta: harness.Named(name)}
		harness.Must(t, cluster.Administrator.Edit(t, namespace, func() {
			namespace.OwnerReferences = nil
			delete(namespace.Labels, v1beta2.TenantLabel)
		}))
	}
	leave(m.away)
	cluster.AwaitGone(t, configMap(m.away, "left"))
	leave(m.home)
	awaitFailure(t, object, "belongs to no Tenant")
	remove(t, object)
	harness.Must(t, cluster.Gone(t, configMap(m.home, "left")))
}

// It changes the configuration, and so runs alone.
func TestTheConfigurationsAccountAndConnection(t *testing.T) {
	m := newTeam(t)
	bindAccount(t, m, "deputy")
	stranger, err := pki.NewAuthority("stranger")
	harness.Must(t, err)
	secret := &corev1.Secret{
		ObjectMeta: harness.NamedIn("default", harness.UniqueName("ca")), Data: map[string][]byte{"ca.crt": stranger.Cert},
	}
	harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), secret))
	cluster.ClusterAdmin.TakeWarnings()
	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) {
		spec.Impersonation = &v1beta2.ImpersonationConfiguration{
			TenantDefaultServiceAccount: "deputy", Endpoint: cluster.ControlPlane.Admin.Host, CASecretNamespace: secret.Namespace,
			CASecretName: secret.Name,
		}
	})
	harness.Must(t, harness.Equal(cluster.ClusterAdmin.TakeWarnings(), nil))

	object := m.createLocal(t, `resources: [{rawItems: [`+rawMap("by-deputy", "")+`]}]`)
	awaitFailure(t, object, "certificate")
	harness.Must(t, cluster.ClusterAdmin.Edit(t, secret, func() { secret.Data["ca.crt"] = cluster.ControlPlane.CA.Cert }))
	awaitReady(t, object)
	harness.Must(t, harness.Equal(object.Status.ActingAs, "system:serviceaccount:"+m.home+":deputy"))
}

// bindAccount gives a ServiceAccount of the home namespace the role edit in both namespaces.
func bindAccount(t *testing.T, m team, name string) {
	t.Helper()
	account := v1beta2.Subject{Kind: v1beta2.ServiceAccountOwner, Name: "system:serviceaccount:" + m.home + ":" + name}
	cluster.Bind(t, m.home, account, "edit")
	cluster.Bind(t, m.away, account, "edit")
}
