package policies

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

func TestATightenedPolicyValidatesOnlyWhatAnUpdateAdds(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{isolation: {allow: [ExternalIPs]}, ingressOptions: {allowWildcardHostnames: true}}`)
	oldPod, oldService := podOf("old.io/a:1"), service(`{type: NodePort, externalIPs: [192.0.2.1]}`)
	oldIngress, twin := ingress("*.old.io/"), ingress("*.old.io/")
	oldService.Labels, oldIngress.Spec.IngressClassName = pairs{"exposed": "yes"}, new("old")
	objects := []client.Object{oldPod, oldService, oldIngress, twin, claim(`storageClassName: old`)}
	for _, object := range objects {
		object.SetFinalizers([]string{harness.HoldFinalizer})
		harness.MustCreate(t, m, object)
	}

	setSpec(t, m, `{
		containerRegistries: {allowed: [quay.io]}, imagePullPolicies: [Never], storageClasses: {}, priorityClasses: {default: absent},
		runtimeClasses: {default: absent},
		serviceOptions: {allowedServices: {nodePort: false, loadBalancer: false}, externalIPs: {allowed: []},
		forbiddenLabels: {deniedRegex: exposed}},
		ingressOptions: {allowedClasses: {}, allowedHostnames: {allowed: [new.io]}, hostnameCollisionScope: Tenant}}`)
	setCountLimits(t, m, pairs{limitPrefix + "pods._v1": "0", limitPrefix + "services._v1": "0"})

	harness.WantDenied(t, m.Owner.Edit(t, oldPod, func() { oldPod.Spec.Containers[0].Image = "old.io/a:2" }), "old.io/a:2")
	harness.WantDenied(t, m.Owner.Edit(t, oldService, func() { oldService.Spec.Type = corev1.ServiceTypeLoadBalancer }), "spec.type")
	harness.WantDenied(t, m.Owner.Edit(t, oldIngress, func() {
		oldIngress.Spec.Rules = ingress("*.old.io/", "other.io/").Spec.Rules
	}), "other.io")
	harness.Must(t, m.Owner.Edit(t, oldIngress, func() { oldIngress.Spec.Rules = ingress("new.io/", "*.old.io/").Spec.Rules }))

	for _, object := range objects {
		harness.Must(t, m.Owner.Edit(t, object, func() { object.SetAnnotations(pairs{"still": "editable"}) }))
		harness.Must(t, m.Owner.Delete(t.Context(), object, client.PropagationPolicy(metav1.DeletePropagationForeground)))
		// Kubernetes removes its own finalizers, which takes updates too.
		harness.AwaitValue(t, &cluster, object, object.GetFinalizers, []string{harness.HoldFinalizer})
		harness.Must(t, m.Owner.Edit(t, object, func() { object.SetFinalizers(nil) }))
		cluster.AwaitGone(t, object)
	}
}
