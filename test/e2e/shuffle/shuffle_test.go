// Package shuffle deletes, recreates, renames and restores Tenants, the configuration and the release in a seeded order.
package shuffle

import (
	"errors"
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	registration "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

var (
	cluster harness.ChartCluster
	seed    = flag.Uint64("seed", 1, "chooses the order of the steps")
)

func TestMain(m *testing.M) { cluster.Run(m) }

const values = "--values=testdata/values.yaml"

type team struct {
	harness.Team
	// data is what must never be lost.
	data   []client.Object
	volume *corev1.PersistentVolume
}

type world struct {
	*rand.Rand
	teams    []*team
	stranger *harness.User
}

// onTenants are the steps that can also be taken while Tenure is not installed.
var onTenants = []func(*world, *testing.T, *team){
	(*world).deleteTenant, (*world).recreateTenant, (*world).restoreTenant, (*world).giveNameAway,
}

func TestNothingIsLostOrChangesHands(t *testing.T) {
	cluster.InstallChart(t, values)
	w := &world{Rand: rand.New(rand.NewPCG(*seed, 0)), teams: []*team{newTeam(t), newTeam(t)}, stranger: cluster.TenantUser(t)}
	steps := append(slices.Repeat(append(onTenants, (*world).renameTenant), 3),
		(*world).replaceConfiguration, (*world).deleteConfiguration, (*world).reinstall)
	w.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
	for _, step := range steps {
		step(w, t, w.teams[w.IntN(len(w.teams))])
		w.check(t)
	}
	for _, m := range w.teams {
		w.recreateTenant(t, m)
		cluster.AwaitTenant(t, m.Tenant, m.Namespace.Name)
		harness.Eventually(t, func() error { return m.DryRun(t, &corev1.ConfigMap{}) })
		cluster.AwaitLabel(t, m.volume, harness.TenantLabel, m.Tenant.Name)
	}
	w.check(t)
}

func newTeam(t *testing.T) *team {
	t.Helper()
	m := &team{Team: cluster.NewTeam(t)}
	name := m.Tenant.Name
	m.volume = harness.Parse[*corev1.PersistentVolume](`{metadata: {name: ` + name + `}, spec: {accessModes: [ReadWriteOnce],
		capacity: {storage: 1Gi}, csi: {driver: a.example.com, volumeHandle: a}, claimRef: {namespace: ` + m.Namespace.Name + `, name: data}}}`)
	cluster.Create(t, m.volume)
	claim := harness.MustCreate(t, m.Team, harness.Parse[*corev1.PersistentVolumeClaim](`{metadata: {name: data},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: `+name+`}}`))
	m.data = []client.Object{m.Namespace.DeepCopy(), m.volume.DeepCopy(), claim, harness.MustCreate(t, m.Team, &corev1.Secret{})}
	return m
}

func (w *world) check(t *testing.T) {
	t.Helper()
	for i, m := range w.teams {
		for _, object := range m.data {
			uid := object.GetUID()
			harness.Must(t, errors.Join(cluster.Refresh(t, object), harness.Equal(object.GetUID(), uid), harness.Equal(object.GetDeletionTimestamp(), nil)))
		}
		reading := authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets", Namespace: m.Namespace.Name}
		got := []bool{m.Owner.May(t, reading), w.teams[1-i].Owner.May(t, reading), w.stranger.May(t, reading)}
		if got[1] || got[2] {
			t.Fatalf("in %s, the owner, the neighbour and the stranger may read Secrets: %v", m.Namespace.Name, got)
		}
	}
}

func (w *world) deleteTenant(t *testing.T, m *team) {
	t.Helper()
	policy := []metav1.DeletionPropagation{
		metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan,
	}[w.IntN(3)]
	t.Log("deleting", m.Tenant.Name, policy)
	harness.Must(t, client.IgnoreNotFound(cluster.ClusterAdmin.Delete(t.Context(), m.Tenant, client.PropagationPolicy(policy))))
	cluster.AwaitGone(t, m.Tenant)
}

func create(t *testing.T, name string, owner *harness.User) *v1beta2.Tenant {
	t.Helper()
	t.Log("creating", name, "for", owner.Subject.Name)
	tenant := harness.NewTenant(owner.Subject)
	tenant.Name = name
	cluster.Create(t, tenant)
	return tenant
}

func (w *world) recreateTenant(t *testing.T, m *team) {
	t.Helper()
	w.deleteTenant(t, m)
	m.Tenant = create(t, m.Tenant.Name, m.Owner)
}

// restoreTenant brings back the team's copy of its Tenant, with the old UID and status, as a backup has it.
func (w *world) restoreTenant(t *testing.T, m *team) {
	t.Helper()
	w.deleteTenant(t, m)
	m.Tenant.ResourceVersion = ""
	cluster.Create(t, m.Tenant)
}

func (w *world) giveNameAway(t *testing.T, m *team) {
	t.Helper()
	w.deleteTenant(t, m)
	if theirs := create(t, m.Tenant.Name, w.stranger); len(cluster.Pods("manager")) > 0 {
		harness.AwaitValue(t, &cluster.Cluster, theirs,
			func() string { return harness.Condition(theirs.Status.Conditions, "Inherited") }, "False/NoOwnerInCommon")
	}
}

func (w *world) renameTenant(t *testing.T, m *team) {
	t.Helper()
	earlier := *m
	m.Tenant = create(t, harness.UniqueName("renamed"), m.Owner)
	harness.Must(t, cluster.Administrator.SetLabel(t, m.Namespace, harness.TenantLabel, m.Tenant.Name))
	w.deleteTenant(t, &earlier)
}

func (w *world) replaceConfiguration(t *testing.T, _ *team) {
	t.Helper()
	output, err := cluster.ClusterAdmin.Shell(t, t.TempDir(),
		"kubectl get capsuleconfiguration default -o yaml > saved.yaml; kubectl replace --force -f saved.yaml")
	harness.Must(t, errors.Join(err, harness.Contains(output, "replaced")))
}

func (w *world) deleteConfiguration(t *testing.T, _ *team) {
	t.Helper()
	t.Log("deleting the configuration")
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), &v1beta2.CapsuleConfiguration{ObjectMeta: harness.Named(harness.ConfigurationName)}))
	cluster.AwaitActive(t)
}

func (w *world) reinstall(t *testing.T, m *team) {
	t.Helper()
	helm := func(command string) (string, error) {
		t.Log("helm", command)
		return cluster.ClusterAdmin.Helm(t, append(strings.Fields(command), "--namespace", harness.Namespace)...)
	}
	isGuarded := func() error {
		return harness.Denied(m.Owner.Create(t.Context(), &corev1.Namespace{ObjectMeta: harness.Named("kube-taken")}, client.DryRunAll))
	}
	output, err := helm("uninstall tenure")
	harness.Must(t, errors.Join(harness.Failed(err), harness.Contains(output, "tenure-stays-while-tenants-have-namespaces"), isGuarded()))
	for _, command := range []string{
		"rollback tenure 1", "upgrade tenure " + cluster.Chart + " --reuse-values --set uninstall.allowWithTenants=true", "uninstall tenure",
	} {
		if output, err := helm(command); err != nil {
			t.Fatal(output)
		}
	}
	cluster.AwaitPods(t, "manager", 0)
	for range 3 {
		onTenants[w.IntN(len(onTenants))](w, t, w.teams[w.IntN(len(w.teams))])
		w.check(t)
	}

	// Once Helm has succeeded the webhooks exist, and once the configuration is Ready they answer.
	if output, err := cluster.TryChart(t, cluster.Chart, values); err != nil {
		t.Fatal(output)
	}
	harness.Must(t, cluster.Refresh(t, &registration.ValidatingWebhookConfiguration{ObjectMeta: harness.Named("capsule-dynamic-webhook")}))
	output, err = cluster.ClusterAdmin.Kubectl(t, "wait", "--for=condition=Ready", "capsuleconfiguration/default", "--timeout=1m")
	harness.Must(t, errors.Join(err, harness.Contains(output, "condition met"), isGuarded()))
}
