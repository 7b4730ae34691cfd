package isolation

import (
	"encoding/json"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/check"
	"github.com/tenure-project/tenure/test/harness"
)

// scaledDown has a template but no Pod.
func scaledDown(spec string) *appsv1.Deployment {
	app := pairs{"app": "agent"}
	return &appsv1.Deployment{ObjectMeta: harness.Named("agent"), Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(0)), Selector: &metav1.LabelSelector{MatchLabels: app},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: app}, Spec: pod(spec).Spec},
	}}
}

func awaitIsolated(t *testing.T, m harness.Team, want string, parts ...string) {
	t.Helper()
	harness.AwaitValue(t, &cluster, m.Tenant, func() string { return harness.Condition(m.Tenant.Status.Conditions, "Isolated") }, want)
	harness.WantContains(t, meta.FindStatusCondition(m.Tenant.Status.Conditions, "Isolated").Message, parts...)
}

func TestACompliantNamespaceIsIsolatedByItself(t *testing.T) {
	t.Parallel()
	plain := cluster.NewOutsider(t)
	harness.MustCreate(t, plain, scaledDown(`{}`))
	m := cluster.NewEmptyTeam(t).Adopt(t, plain.Namespace)
	cluster.AwaitLabel(t, m.Namespace, enforce, "baseline")
	awaitIsolated(t, m, "True/Succeeded")
	awaitPod(t, m, privileged, `PodSecurity "baseline`)
}

func TestANamespaceInWhichSomethingWouldBreakWaits(t *testing.T) {
	t.Parallel()
	for cause, object := range map[string]client.Object{
		"privileged": scaledDown(privileged), "system-node-critical": pod(critical), "spec.nodeSelector[pool]": scaledDown(`nodeSelector: {pool: b}`),
		"192.0.2.1":       harness.Parse[*corev1.Service](`spec: {externalIPs: [192.0.2.1], ports: [{port: 80}]}`),
		"may create Pods": nil,
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			plain := cluster.NewOutsider(t)
			if object == nil {
				runner := cluster.ServiceAccount(t, plain.Namespace.Name, "runner")
				cluster.Bind(t, plain.Namespace.Name, runner.Subject, "edit")
			} else {
				harness.MustCreate(t, plain, object)
			}
			m := cluster.NewEmptyTeam(t, harness.WithSpec(`nodeSelector: {pool: a}`)).Adopt(t, plain.Namespace)
			awaitIsolated(t, m, "False/WorkloadsMightBreak", m.Namespace.Name, cause, "Set spec.isolation")
			awaitPod(t, m, `{`+privileged+`, `+critical+`, nodeSelector: {pool: b}}`)
			// A new namespace of the Tenant does not wait.
			awaitPod(t, m.InNewNamespace(t, nil), privileged, `PodSecurity "baseline`)

			setSpec(t, m, `isolation: {}`)
			awaitIsolated(t, m, "True/Succeeded")
			awaitPod(t, m, privileged, `PodSecurity "baseline`)
		})
	}
}

// It runs alone, since it stops the managers.
func TestAnUpgradeLeavesAPrivilegedDeploymentAbleToRestart(t *testing.T) {
	busy := cluster.NewTeam(t)
	quiet, agent := busy.InNewNamespace(t, nil), scaledDown(privileged)
	cluster.RestartManagers(t, func() {
		// This is how an earlier release left them. The manager's updates meet no webhook.
		for _, namespace := range []*corev1.Namespace{busy.Namespace, quiet.Namespace} {
			harness.Must(t, cluster.User(t, harness.ManagerUsername).Edit(t, namespace, func() {
				namespace.Labels = pairs{harness.TenantLabel: busy.Tenant.Name}
			}))
		}
		harness.MustCreate(t, busy, agent)

		output, err := cluster.ClusterAdmin.Tenure(t, "check", "-o", "json")
		harness.Must(t, err)
		var report struct{ Notes []check.Finding }
		harness.Must(t, json.Unmarshal([]byte(output), &report))
		sorts := map[string]check.Rule{}
		for _, note := range report.Notes {
			sorts[note.Name] = note.Rule
		}
		harness.WantEqual(t, []check.Rule{sorts[busy.Namespace.Name], sorts[quiet.Namespace.Name]}, []check.Rule{"isolation-waits", "isolates"})
	})
	cluster.AwaitLabel(t, quiet.Namespace, isolatedLabel, "baseline")
	awaitIsolated(t, busy, "False/WorkloadsMightBreak", busy.Namespace.Name, `Deployment "agent"`)
	harness.Must(t, busy.Owner.Edit(t, agent, func() { agent.Spec.Replicas = new(int32(1)) }))
	harness.AwaitValue(t, &cluster, agent, func() int32 { return agent.Status.Replicas }, 1)
}
