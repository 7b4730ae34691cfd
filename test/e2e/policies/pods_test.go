package policies

import (
	"strconv"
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

func debug(t *testing.T, target *corev1.Pod, image string, pullPolicy corev1.PullPolicy) error {
	t.Helper()
	harness.Must(t, cluster.Refresh(t, target))
	target.Spec.EphemeralContainers = append(target.Spec.EphemeralContainers, corev1.EphemeralContainer{
		EphemeralContainerCommon: corev1.EphemeralContainerCommon{
			Name: harness.UniqueName("debug"), Image: image, ImagePullPolicy: pullPolicy,
		},
	})
	return cluster.ClusterAdmin.SubResource("ephemeralcontainers").Update(t.Context(), target)
}

func TestRegistries(t *testing.T) {
	t.Parallel()
	const forbidden = "ForbiddenContainerRegistry"
	m := newTeam(t, `{containerRegistries: {allowed: [quay.io, "reg.local:5000", Upper.io, library, "*.glob.io"],
		allowedRegex: 'corp\.io'}}`)
	for _, image := range []string{
		goodImage, "quay.io/a/b@sha256:" + digest, "reg.local:5000/b", "Upper.io/b", "library/nginx", "eu.corp.io/b",
		"corp.io.example.net/b",
	} {
		harness.WantAdmitted(t, m, podOf(image))
	}
	for image, reason := range (pairs{
		"docker.io/library/nginx": forbidden, "reg.local/b": forbidden, "quay.io:443/b": forbidden, "upper.io/b": forbidden,
		"a.glob.io/b":      forbidden,
		"other.io/corp.io": forbidden, "nginx": "MissingFQCI", "nginx:1.27": "MissingFQCI",
	}) {
		m.WantDenied(t, podOf(image), reason, "spec.containers[0].image", image, "quay.io, reg.local:5000")
	}

	harness.WantAdmitted(t, m, pod(`{initContainers: [{name: init, image: quay.io/a}],
		volumes: [{name: data, image: {reference: quay.io/b}}]}`))
	m.WantDenied(t, pod(`{initContainers: [{name: init, image: other.io/a}]}`), forbidden, "spec.initContainers[0].image")
	m.WantDenied(t, pod(`{volumes: [{name: data, image: {reference: other.io/b}}]}`), forbidden, "spec.volumes[0].image.reference")
	running := harness.MustCreate(t, m, podOf(goodImage))
	harness.Must(t, debug(t, running, goodImage, ""))
	harness.WantDenied(t, debug(t, running, "other.io/shell", ""), "spec.ephemeralContainers[1].image")

	for _, caller := range []*harness.User{cluster.ClusterAdmin, cluster.Administrator} {
		harness.WantAdmitted(t, m.As(caller), podOf(goodImage))
		m.As(caller).WantDenied(t, podOf("other.io/a"), forbidden)
	}

	setSpec(t, m, `{containerRegistries: {}}`)
	m.WantDenied(t, podOf(goodImage), forbidden)
	setSpec(t, m, `{}`)
	harness.WantAdmitted(t, m, podOf("nginx"))
}

const digest = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

func TestPullPolicies(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{imagePullPolicies: [Always, Never]}`)
	// Kubernetes defaults the policy by the tag.
	running := harness.MustCreate(t, m, podOf("quay.io/app:latest"))
	harness.WantEqual(t, running.Spec.Containers[0].ImagePullPolicy, corev1.PullAlways)
	m.WantDenied(t, podOf("quay.io/app:1"), "ForbiddenPullPolicy", "spec.containers[0].imagePullPolicy", "IfNotPresent", "Always, Never")
	m.WantDenied(t, pod(`{containers: [{name: a, image: a}], initContainers: [{name: b, image: b, imagePullPolicy: IfNotPresent}]}`),
		"ForbiddenPullPolicy", "spec.initContainers[0].imagePullPolicy")
	harness.Must(t, debug(t, running, goodImage, corev1.PullNever))
	harness.WantDenied(t, debug(t, running, goodImage, corev1.PullIfNotPresent), "spec.ephemeralContainers[1].imagePullPolicy")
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
	return object.Spec.PriorityClassName + " " + strconv.Itoa(int(ptr.Deref(object.Spec.Priority, 0))) + " " +
		string(ptr.Deref(object.Spec.PreemptionPolicy, ""))
}

func TestPriorityClasses(t *testing.T) {
	t.Parallel()
	const reason = "ForbiddenPriorityClass"
	for name, labels := range map[string]pairs{"listed": nil, "matched-1": nil, "selected": {"tier": "gold"}, "other": {"tier": "tin"}} {
		cluster.Create(t, &schedulingv1.PriorityClass{ObjectMeta: harness.Labelled(name, labels), Value: 1})
	}
	cluster.Create(t, &schedulingv1.PriorityClass{ObjectMeta: harness.Named("own"), Value: 7, PreemptionPolicy: new(corev1.PreemptNever)})

	m := newTeam(t, `{priorityClasses: {allowed: [listed], allowedRegex: "^matched-[0-9]$",
		matchExpressions: [{key: tier, operator: In, values: [gold]}]}}`)
	for _, name := range []string{`""`, "listed", "matched-1", "selected"} {
		harness.WantAdmitted(t, m, pod(`priorityClassName: `+name))
	}
	m.WantDenied(t, pod(`priorityClassName: other`), reason, "spec.priorityClassName", `"other"`, "listed", "tier")

	setSpec(t, m, `{priorityClasses: {default: own, allowed: [listed]}}`)
	defaulted := harness.MustCreate(t, m, pod(`{}`))
	harness.WantEqual(t, priorityOf(defaulted), "own 7 Never")
	harness.WantEqual(t, priorityOf(harness.WantAdmitted(t, m, pod(`priorityClassName: own`))), "own 7 Never")
	harness.WantEqual(t, priorityOf(harness.WantAdmitted(t, m, pod(`priorityClassName: listed`))), "listed 1 PreemptLowerPriority")
	m.WantDenied(t, pod(`priorityClassName: selected`), reason)

	setSpec(t, m, `{priorityClasses: {default: absent, allowed: [listed]}}`)
	m.WantDenied(t, pod(`{}`), reason, "absent")
	harness.WantAdmitted(t, m, pod(`priorityClassName: listed`))

	setSpec(t, m, `{priorityClasses: {}}`)
	harness.WantAdmitted(t, m, pod(`{}`))
	m.WantDenied(t, pod(`priorityClassName: listed`), reason)
	harness.WantEqual(t, cluster.EventsAbout(t, defaulted), nil)
}

func TestRuntimeClasses(t *testing.T) {
	t.Parallel()
	const reason = "ForbiddenRuntimeClass"
	for name, labels := range map[string]pairs{"listed": nil, "selected": {"tier": "gold"}, "other": nil} {
		cluster.Create(t, &nodev1.RuntimeClass{ObjectMeta: harness.Labelled(name, labels), Handler: "runc"})
	}
	cluster.Create(t, harness.Parse[*nodev1.RuntimeClass](`{metadata: {name: own}, handler: kata, overhead: {podFixed: {cpu: 250m}},
		scheduling: {nodeSelector: {kata: "yes"}}}`))

	m := newTeam(t, `{runtimeClasses: {allowed: [listed]}}`)
	harness.WantAdmitted(t, m, pod(`{}`))
	harness.WantAdmitted(t, m, pod(`runtimeClassName: listed`))
	m.WantDenied(t, pod(`runtimeClassName: other`), reason, "spec.runtimeClassName", `"other"`, "listed")

	setSpec(t, m, `{runtimeClasses: {default: own, matchLabels: {tier: gold}}}`)
	defaulted := harness.WantAdmitted(t, m, pod(`{}`))
	harness.WantEqual(t, defaulted.Spec.RuntimeClassName, new("own"))
	harness.WantEqual(t, defaulted.Spec.Overhead.Cpu().String(), "250m")
	harness.WantEqual(t, defaulted.Spec.NodeSelector, pairs{"kata": "yes"})
	// Kubernetes itself rejects an empty name, before any webhook could default it.
	if err := m.Create(t, pod(`runtimeClassName: ""`)); err == nil || harness.Denied(err) == nil {
		t.Errorf("an empty name gave %v, want the API server's own error", err)
	}
	harness.WantEqual(t, harness.WantAdmitted(t, m, pod(`runtimeClassName: selected`)).Spec.RuntimeClassName, new("selected"))
	m.WantDenied(t, pod(`runtimeClassName: listed`), reason)

	setSpec(t, m, `{runtimeClasses: {}}`)
	harness.WantAdmitted(t, m, pod(`runtimeClassName: other`))
}
