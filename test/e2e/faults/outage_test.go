package faults

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestClusterRestartsWithEveryReplicaDown(t *testing.T) {
	team, admin := cluster.NewTeam(t), cluster.ClusterAdmin
	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) {
		// This puts a webhook on Nodes.
		spec.NodeMetadata = &v1beta2.NodeMetadata{ForbiddenLabels: &v1beta2.DenyList{Denied: []string{"example.com/zone"}}}
	})
	node := &corev1.Node{ObjectMeta: harness.Named(harness.UniqueName("node"))}
	// The sandbox has no node authorizer, so RBAC must admit the kubelet.
	kubelet := cluster.User(t, "system:node:"+node.Name, "system:nodes", "system:masters")
	t.Cleanup(func() { restartExited(t) })
	for _, replica := range slices.Concat(cluster.Managers, cluster.Proxies) {
		replica.Stop()
	}
	cluster.ControlPlane.KillAPIServer()
	harness.Must(t, cluster.ControlPlane.StartAPIServer(t.Context()))

	harness.Must(t, kubelet.Create(t.Context(), node))
	harness.Must(t, kubelet.Edit(t, node, func() { node.Labels = map[string]string{"example.com/zone": "a"} }))
	registered := node.DeepCopy()
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	harness.Must(t, kubelet.Status().Patch(t.Context(), node, client.MergeFrom(registered)))
	harness.Must(t, kubelet.Create(t.Context(), &coordinationv1.Lease{ObjectMeta: harness.NamedIn(corev1.NamespaceNodeLease, node.Name)}))
	for _, namespace := range []string{metav1.NamespaceSystem, harness.Namespace} {
		for _, object := range workloadIn(namespace) {
			harness.Must(t, admin.Create(t.Context(), object))
			object.SetAnnotations(map[string]string{"touched": "true"})
			object.SetResourceVersion("")
			harness.Must(t, admin.Patch(t.Context(), object, client.Merge))
			harness.Must(t, admin.Delete(t.Context(), object))
		}
	}
	harness.Must(t, team.Owner.Create(t.Context(), harness.NewConfigMap(team.Namespace.Name)))

	label := client.RawPatch(client.Merge.Type(), []byte(`{"metadata":{"labels":{"mine":"true"}}}`))
	for _, err := range []error{
		team.Owner.Create(t.Context(), harness.NewNamespace(nil)),
		team.Owner.Create(t.Context(), newService(team.Namespace.Name)),
		team.Owner.Patch(t.Context(), team.Namespace, label),
		admin.Patch(t.Context(), node, label),
		admin.Create(t.Context(), harness.NewTenant(team.Owner.Subject)),
	} {
		harness.Must(t, harness.Failed(err, "failed calling webhook"))
	}

	restartExited(t)
	harness.Must(t, team.Owner.Create(t.Context(), newService(team.Namespace.Name)))
	grown := team.InNewNamespace(t, nil).Namespace.Name
	for _, proxy := range cluster.Proxies {
		owner := team.Owner.Via(t, proxy)
		harness.Eventually(t, func() error { return owner.Sees(t, team.Namespace.Name, grown) })
	}
}

// workloadIn returns what it takes to run Tenure, or a part of the system.
func workloadIn(namespace string) []client.Object {
	named, labels := harness.NamedIn(namespace, "workload"), map[string]string{"app": "workload"}
	pod := corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "example.com/app"}}}
	return []client.Object{
		harness.NewConfigMap(namespace), newService(namespace), &corev1.Secret{ObjectMeta: named},
		&corev1.ServiceAccount{ObjectMeta: named},
		&coordinationv1.Lease{ObjectMeta: named}, &corev1.Pod{ObjectMeta: named, Spec: pod},
		&appsv1.Deployment{ObjectMeta: named, Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: pod},
		}},
	}
}
