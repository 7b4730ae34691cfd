package isolation

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/test/harness"
)

// It runs alone, since it stops the managers.
func TestThePodDefaultsHoldWhileEveryManagerIsDown(t *testing.T) {
	m := cluster.NewTeam(t)
	cluster.RestartManagers(t, func() {
		harness.WantAdmitted(t, m, pod(`{}`))
		for spec, cause := range map[string]string{
			privileged: `PodSecurity "baseline:latest": privileged`, `hostNetwork: true`: "host namespaces",
			`volumes: [{name: disk, hostPath: {path: /}}]`: "hostPath", critical: "SystemPriorityClasses in spec.isolation.allow",
		} {
			awaitPod(t, m, spec, cause)
		}
		harness.WantContains(t, m.Owner.RemoveLabel(t, m.Namespace, enforce).Error(), "failed calling webhook")
	})
}

func TestPodSecurityHoldsFromTheFirstRequest(t *testing.T) {
	t.Parallel()
	m := cluster.NewEmptyTeam(t)
	m.Namespace = m.Owner.CreateNamespace(t, "fresh")
	harness.WantEqual(t, m.Namespace.Labels[enforce], "baseline")
	cluster.EnsureDefaultAccount(t, m.Namespace.Name)
	harness.Must(t, harness.Failed(m.As(cluster.ClusterAdmin).DryRun(t, pod(privileged)), `PodSecurity "baseline`))
}

func TestOwnersOnlyTightenPodSecurity(t *testing.T) {
	t.Parallel()
	m := cluster.NewTeam(t)
	for key, value := range (pairs{
		enforce: "privileged", enforce + "-version": "v1.0", "resource.kubernetes.io/admin-access": "true",
	}) {
		harness.WantDenied(t, m.Owner.SetLabel(t, m.Namespace, key, value), m.Tenant.Name, key)
		harness.WantDenied(t, m.Owner.Create(t.Context(), harness.NewNamespace(pairs{key: value})), key)
	}
	harness.Must(t, m.Owner.SetLabel(t, m.Namespace, "tenure-project.github.io/system-priority-classes", "allowed"))
	harness.Must(t, m.Owner.RemoveLabel(t, m.Namespace, enforce))
	harness.WantEqual(t, m.Namespace.Labels[enforce], "baseline")
	harness.WantEqual(t, m.Namespace.Labels["tenure-project.github.io/system-priority-classes"], "denied")

	harness.Must(t, m.Owner.SetLabel(t, m.Namespace, enforce, "restricted"))
	awaitPod(t, m, `{}`, `PodSecurity "restricted`)
	harness.WantDenied(t, m.Owner.SetLabel(t, m.Namespace, enforce, "baseline"), "may only tighten")
}

func TestEachExceptionIsOneLine(t *testing.T) {
	t.Parallel()
	m := cluster.NewTeam(t)
	exposed := func() *corev1.Service {
		return harness.Parse[*corev1.Service](`spec: {externalIPs: [192.0.2.1], ports: [{port: 80}]}`)
	}
	m.WantDenied(t, exposed(), "ForbiddenExternalServiceIP", "spec.externalIPs[0]", "ExternalIPs in spec.isolation.allow")

	setSpec(t, m, `isolation: {podSecurity: privileged, allow: [SystemPriorityClasses, ExternalIPs]}`)
	awaitPod(t, m, `{`+privileged+`, `+critical+`}`)
	harness.WantAdmitted(t, m, exposed())

	setSpec(t, m, `isolation: {podSecurity: restricted}`)
	awaitPod(t, m, `{}`, `PodSecurity "restricted`)

	// The Tenant's own policies and metadata decide where it has them.
	setSpec(t, m, `{isolation: {podSecurity: restricted}, priorityClasses: {allowed: [system-node-critical]},
		serviceOptions: {externalIPs: {allowed: [192.0.2.0/24]}}, namespaceOptions: {additionalMetadata: {labels: {`+enforce+`: privileged}}}}`)
	awaitPod(t, m, `{`+privileged+`, `+critical+`}`)
	harness.WantAdmitted(t, m, exposed())

	setSpec(t, m, `{}`)
	awaitPod(t, m, privileged, `PodSecurity "baseline`)
	awaitPod(t, m, critical, m.Tenant.Name, "system-node-critical")
}

func TestTheNodeSelectorBindsEveryPod(t *testing.T) {
	t.Parallel()
	const reason = "ForbiddenNodeSelector"
	inside := &corev1.Node{ObjectMeta: harness.Labelled(harness.UniqueName("node"), pairs{"pool": "a"})}
	outside := &corev1.Node{ObjectMeta: harness.Labelled(harness.UniqueName("node"), pairs{"pool": "b"})}
	cluster.Create(t, inside, outside)
	m := newTeam(t, `nodeSelector: {pool: a}`)

	harness.WantEqual(t, harness.WantAdmitted(t, m, pod(`nodeSelector: {disk: ssd}`)).Spec.NodeSelector, pairs{"pool": "a", "disk": "ssd"})
	harness.WantAdmitted(t, m, pod(`nodeName: `+inside.Name))
	m.WantDenied(t, pod(`nodeSelector: {pool: b}`), reason, "spec.nodeSelector[pool]", `requires "a"`)
	m.WantDenied(t, pod(`nodeName: `+outside.Name), reason, "spec.nodeName", "pool=a")
}

func TestNetworkIsolationIsGenerated(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `isolation: {network: Tenant}`)
	generated := &networkingv1.NetworkPolicy{ObjectMeta: m.Named("tenure-isolation")}
	peers := func() []networkingv1.NetworkPolicyPeer { return generated.Spec.Ingress[0].From }
	platform := networkingv1.NetworkPolicyPeer{
		NamespaceSelector: harness.Parse[*metav1.LabelSelector](`matchExpressions: [{key: ` + harness.TenantLabel + `, operator: DoesNotExist}]`),
	}
	harness.AwaitValue(t, &cluster, generated, peers, []networkingv1.NetworkPolicyPeer{
		{NamespaceSelector: &metav1.LabelSelector{MatchLabels: pairs{harness.TenantLabel: m.Tenant.Name}}}, platform,
	})
	harness.WantDenied(t, m.Owner.Delete(t.Context(), generated), harness.ManagedByLabel)

	setSpec(t, m, `isolation: {network: Namespace}`)
	harness.AwaitValue(t, &cluster, generated, peers, []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{}}, platform})
	setSpec(t, m, `{}`)
	cluster.AwaitGone(t, generated)
}
