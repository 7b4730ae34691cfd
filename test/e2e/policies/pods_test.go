package policies

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/test/harness"
)

const goodImage = "quay.io/app:1"

// pod has one container unless its spec says otherwise.
func pod(spec string) *corev1.Pod {
	object := &corev1.Pod{Spec: harness.Parse[corev1.PodSpec](spec)}
	if object.Spec.Containers == nil {
		object.Spec.Containers = podOf(goodImage).Spec.Containers
	}
	return object
}

func podOf(image string) *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: image}}}}
}

func deploymentOf(image string) *appsv1.Deployment {
	app := pairs{"app": harness.UniqueName("app")}
	return &appsv1.Deployment{Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: app},
		Template: corev1.PodTemplateSpec{ObjectMeta: harness.Labelled("", app), Spec: podOf(image).Spec},
	}}
}

func debug(t *testing.T, target *corev1.Pod, image string) error {
	t.Helper()
	harness.Must(t, cluster.Refresh(t, target))
	target.Spec.EphemeralContainers = append(target.Spec.EphemeralContainers, corev1.EphemeralContainer{
		EphemeralContainerCommon: corev1.EphemeralContainerCommon{Name: harness.UniqueName("debug"), Image: image},
	})
	return cluster.ClusterAdmin.SubResource("ephemeralcontainers").Update(t.Context(), target)
}

func TestRegistries(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{containerRegistries: {allowed: [quay.io]}}`)
	m.WantDenied(t, podOf("other.io/a"), "ForbiddenContainerRegistry", "spec.containers[0].image", "other.io/a", "quay.io")
	running := harness.MustCreate(t, m, podOf(goodImage))
	harness.Must(t, debug(t, running, goodImage))
	harness.WantDenied(t, debug(t, running, "other.io/shell"), "spec.ephemeralContainers[1].image")

	// No caller is exempt from the webhook.
	for _, caller := range []*harness.User{cluster.ClusterAdmin, cluster.Administrator} {
		m.As(caller).WantDenied(t, podOf("other.io/a"), "ForbiddenContainerRegistry")
	}
	setSpec(t, m, `{}`)
	harness.WantAdmitted(t, m, podOf("other.io/a"))
}

func TestPullPolicies(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{imagePullPolicies: [Always, Never]}`)
	// Kubernetes defaults the policy by the tag.
	running := harness.MustCreate(t, m, podOf("quay.io/app:latest"))
	harness.WantEqual(t, running.Spec.Containers[0].ImagePullPolicy, corev1.PullAlways)
	m.WantDenied(t, podOf("quay.io/app:1"), "ForbiddenPullPolicy", "spec.containers[0].imagePullPolicy", "IfNotPresent", "Always, Never")
}

func TestADenialListsEveryViolation(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{containerRegistries: {allowed: [quay.io]}, imagePullPolicies: [Never], priorityClasses: {}}`)
	bad := pod(`{priorityClassName: system-node-critical,
		containers: [{name: a, image: other.io/a, imagePullPolicy: Never}, {name: b, image: nginx}]}`)
	m.WantDenied(t, bad, "ForbiddenContainerRegistry", "spec.containers[0].image", "spec.containers[1].image:",
		"spec.containers[1].imagePullPolicy", "spec.priorityClassName")
	for _, reason := range []string{"MissingFQCI", "ForbiddenPullPolicy", "ForbiddenPriorityClass"} {
		cluster.AwaitEvent(t, bad, "Warning ValidationDenied "+reason)
	}
}

func TestABadPodTemplateDrawsAWarningAndItsPodsAreDenied(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{containerRegistries: {allowed: [quay.io]}}`)
	// The API server must have seen the label that sends it here.
	harness.Eventually(t, func() error {
		harness.WantAdmitted(t, m, deploymentOf("other.io/a"))
		return harness.Equal(len(m.Owner.TakeWarnings()), 1)
	})
	good := harness.MustCreate(t, m, deploymentOf(goodImage))
	harness.WantWarned(t, m.Owner)
	bad := harness.MustCreate(t, m, deploymentOf("other.io/a"))
	harness.WantWarned(t, m.Owner, m.Tenant.Name, "spec.template.spec.containers[0].image", "other.io", "quay.io")
	harness.WantAdmitted(t, m, harness.Parse[*batchv1.CronJob](`spec: {schedule: "@daily",
		jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: nginx}]}}}}}`))
	harness.WantWarned(t, m.Owner, "spec.jobTemplate.spec.template.spec.containers[0].image")

	harness.AwaitValue(t, &cluster, good, func() int32 { return good.Status.Replicas }, 1)
	harness.Eventually(t, func() error {
		harness.Must(t, cluster.Refresh(t, bad))
		return harness.Contains(bad.Status.String(), "ReplicaFailure", "admission webhook", "other.io")
	})
}

// priorityOf describes all that a Pod takes from its PriorityClass.
func priorityOf(object *corev1.Pod) string {
	spec := object.Spec
	return fmt.Sprintf("%s %d %s", spec.PriorityClassName, ptr.Deref(spec.Priority, 0), ptr.Deref(spec.PreemptionPolicy, ""))
}

func TestPriorityClasses(t *testing.T) {
	t.Parallel()
	cluster.Create(t,
		&schedulingv1.PriorityClass{ObjectMeta: harness.Labelled("selected", pairs{"tier": "gold"}), Value: 1},
		&schedulingv1.PriorityClass{ObjectMeta: harness.Labelled("other", pairs{"tier": "tin"}), Value: 1},
		&schedulingv1.PriorityClass{ObjectMeta: harness.Named("own"), Value: 7, PreemptionPolicy: new(corev1.PreemptNever)})

	m := newTeam(t, `{priorityClasses: {default: own, matchLabels: {tier: gold}}}`)
	defaulted := harness.MustCreate(t, m, pod(`{}`))
	harness.WantEqual(t, priorityOf(defaulted), "own 7 Never")
	harness.WantEqual(t, priorityOf(harness.WantAdmitted(t, m, pod(`priorityClassName: selected`))), "selected 1 PreemptLowerPriority")
	m.WantDenied(t, pod(`priorityClassName: other`), "ForbiddenPriorityClass", "spec.priorityClassName", `"other"`, "tier")
	harness.WantEqual(t, cluster.EventsAbout(t, defaulted), nil)
}

func TestRuntimeClasses(t *testing.T) {
	t.Parallel()
	const reason = "ForbiddenRuntimeClass"
	for name, labels := range map[string]pairs{"selected": {"tier": "gold"}, "other": nil} {
		cluster.Create(t, &nodev1.RuntimeClass{ObjectMeta: harness.Labelled(name, labels), Handler: "runc"})
	}
	cluster.Create(t, harness.Parse[*nodev1.RuntimeClass](`{metadata: {name: own}, handler: kata, overhead: {podFixed: {cpu: 250m}},
		scheduling: {nodeSelector: {kata: "yes"}}}`))

	m := newTeam(t, `{runtimeClasses: {default: own, matchLabels: {tier: gold}}}`)
	defaulted := harness.WantAdmitted(t, m, pod(`{}`))
	harness.WantEqual(t, defaulted.Spec.RuntimeClassName, new("own"))
	harness.WantEqual(t, defaulted.Spec.Overhead.Cpu().String(), "250m")
	harness.WantEqual(t, defaulted.Spec.NodeSelector, pairs{"kata": "yes"})
	// Kubernetes itself rejects an empty name, before any webhook could default it.
	if err := m.Create(t, pod(`runtimeClassName: ""`)); err == nil || harness.Denied(err) == nil {
		t.Errorf("an empty name gave %v, want the API server's own error", err)
	}
	harness.WantEqual(t, harness.WantAdmitted(t, m, pod(`runtimeClassName: selected`)).Spec.RuntimeClassName, new("selected"))
	m.WantDenied(t, pod(`runtimeClassName: other`), reason)
}
