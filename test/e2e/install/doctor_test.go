package install

import (
	"regexp"
	"slices"
	"testing"

	registration "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/doctor"
	"github.com/tenure-project/tenure/test/harness"
)

func (r *release) testHealthy(t *testing.T) {
	awaitDiagnosis(t, 0)
	output, err := cluster.ClusterAdmin.Tenure(t, "doctor")
	harness.Must(t, err)
	harness.Must(t, harness.Contains(output, "webhooks: ok: The webhooks answer at tenure-webhooks.tenure-system.svc:443\n",
		"The proxy has 2 of 2 replicas ready", "The proxy's is valid until", "Problems: 0, warnings: 0, unchecked: 0\n"))

	output, err = r.owner.Tenure(t, "doctor")
	harness.Must(t, harness.Equal(exitStatus(t, err), 2))
	harness.Must(t, harness.Equal(regexp.MustCompile(`.*: (ok|problem|warning): .*`).FindString(output), ""))
	harness.Must(t, harness.Contains(output, "installation: unchecked: You may not read the installation",
		"To fix: Run this again as a cluster administrator"))
}

func testBroken(t *testing.T) {
	labels := map[string]string{"app": "capsule"}
	capsule := &appsv1.Deployment{ObjectMeta: harness.NamedIn("default", "capsule-controller-manager"), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "manager", Image: "ghcr.io/projectcapsule/capsule:v0.14.0"}},
		}},
	}}
	webhooks := &registration.ValidatingWebhookConfiguration{ObjectMeta: harness.Named("capsule-validating"),
		Webhooks: []registration.ValidatingWebhook{{
			Name: "pods.projectcapsule.dev", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registration.SideEffectClassNone),
			ClientConfig: registration.WebhookClientConfig{Service: &registration.ServiceReference{Namespace: "default", Name: "capsule"}},
		}}}
	almighty := &rbacv1.ClusterRoleBinding{
		ObjectMeta: harness.Named("too-much"),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: harness.Namespace, Name: harness.ServiceAccount}},
	}
	intruders := []client.Object{capsule, webhooks, almighty}
	for _, object := range intruders {
		harness.Must(t, cluster.ClusterAdmin.Create(t.Context(), object))
	}
	// The upgrade that follows fixes it.
	harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(),
		&rbacv1.RoleBinding{ObjectMeta: harness.NamedIn(harness.Namespace, "tenure-proxy")}))

	report := awaitDiagnosis(t, 1, doctor.RivalRunning, doctor.RivalWebhooks, doctor.RightsExcess, doctor.RightsMissing)
	harness.Must(t, harness.Contains(finding(report, doctor.RightsMissing).Message,
		"tenure-system/tenure-proxy may not create secrets in tenure-system"))
	harness.Must(t, harness.Contains(finding(report, doctor.RivalRunning).Fix,
		"kubectl -n default scale deployment capsule-controller-manager --replicas 0"))
	for _, object := range slices.Backward(intruders) {
		harness.Must(t, cluster.ClusterAdmin.Delete(t.Context(), object))
	}
}
