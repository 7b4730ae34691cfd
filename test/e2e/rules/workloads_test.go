package rules

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/test/harness"
)

func patchSubresource(t *testing.T, pod *corev1.Pod, subresource, spec string) error {
	t.Helper()
	patch, err := yaml.YAMLToJSON([]byte("{spec: {" + spec + "}}"))
	harness.Must(t, err)
	return cluster.ClusterAdmin.SubResource(subresource).Patch(t.Context(), pod, client.RawPatch(types.StrategicMergePatchType, patch))
}

func TestImagesSchedulersAndQoS(t *testing.T) {
	t.Parallel()
	team := newTeam(t, example(t, "Images, schedulers and QoS"))
	const (
		image = `image: "registry.example.com/app:1", imagePullPolicy: Always`
		small = `resources: {requests: {cpu: 1m}}`
		good  = `containers: [{name: app, ` + image + `, ` + small + `}]`
	)
	pod := newPod(good)
	harness.Must(t, team.Create(t, pod))
	harness.Must(t, team.DryRun(t, newPod(`initContainers: [{name: init, `+image+`, `+small+`}], containers: [{name: app, `+image+`}]`)))

	team.WantDenied(t, newPod(good+`, initContainers: [{name: init, image: nginx}]`), "ForbiddenContainerRegistry",
		`spec.initContainers[0].image: the image "nginx"`)
	team.WantDenied(t, newPod(good+`, schedulerName: batch`), "ForbiddenScheduler", `(allowed: "default-scheduler")`)
	careless := newPod(`containers: [{name: app, image: "registry.example.com/app:1"}]`)
	team.WantDenied(t, careless, "ForbiddenPullPolicy", `"IfNotPresent"`, `"BestEffort" is denied`)
	cluster.AwaitEvent(t, careless, "Warning ValidationDenied ForbiddenQoSClass")

	harness.WantDenied(t, patchSubresource(t, pod, "ephemeralcontainers", `ephemeralContainers: [{name: debug, image: busybox}]`),
		"spec.ephemeralContainers[0].image")
	harness.Must(t, patchSubresource(t, pod, "ephemeralcontainers", `ephemeralContainers: [{name: debug, `+image+`}]`))

	harness.Must(t, team.DryRun(t, &appsv1.Deployment{Spec: harness.Parse[appsv1.DeploymentSpec](`{selector: {matchLabels: {a: b}},
		template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: nginx}]}}}`)}))
	harness.WantWarned(t, team.Owner, "spec.template.spec.containers[0].image")
}

func TestRequestsAndLimits(t *testing.T) {
	t.Parallel()
	team := newTeam(t, example(t, "Requests and limits"))
	pod := newPod(`containers: [{name: app, image: app, resources: {limits: {cpu: 1}}}], initContainers: [{name: init, image: app,
		resources: {requests: {memory: 1001}}}]`)
	harness.Must(t, team.Create(t, pod))
	harness.WantEqual(t, pod.Spec.Containers[0].Resources,
		harness.Parse[corev1.ResourceRequirements](`{requests: {cpu: 1, memory: 128Mi}, limits: {memory: 192Mi}}`))
	harness.WantEqual(t, pod.Spec.InitContainers[0].Resources.Limits, corev1.ResourceList{"memory": resource.MustParse("1501")})
	harness.WantEqual(t, pod.Spec.Resources, nil)

	team.WantDenied(t, newPod(`containers: [{name: app, image: app, resources: {requests: {memory: 1Gi}, limits: {memory: 2Gi}}}]`),
		"ForbiddenPodResources", "spec.containers[0].resources.limits[memory]: is 2Gi, but must be at most 1536Mi")
	harness.WantDenied(t, patchSubresource(t, pod, "resize", `containers: [{name: app, resources: {limits: {memory: 1Gi}}}]`),
		"must be at most 192Mi")
	harness.Must(t, patchSubresource(t, pod, "resize",
		`containers: [{name: app, resources: {requests: {memory: 1Gi}, limits: {memory: 1Gi}}}]`))
}

func TestPodLevelResources(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[{enforce: {action: audit,
		workloads: {resources: {requests: {cpu: {policy: Default, value: 100m}}, limits: {cpu: {policy: MatchRequest}}}}}}]`)
	pod := newPod(`containers: [{name: app, image: app, resources: {requests: {memory: 1Mi}}}]`)
	harness.Must(t, team.DryRun(t, pod))
	want := harness.Parse[corev1.ResourceRequirements](`{requests: {cpu: 100m, memory: 1Mi}, limits: {cpu: 100m}}`)
	harness.WantEqual(t, pod.Spec.Containers[0].Resources, want)
	harness.WantEqual(t, pod.Spec.Resources, &want)
}

func TestARemovedLimitStaysRemovedBesideALimitRange(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[{enforce: {action: allow, workloads: {resources: {limits: {cpu: {policy: Remove}}}}}}]`)
	harness.MustCreate(t, team.As(cluster.ClusterAdmin), harness.Parse[*corev1.LimitRange](`spec: {limits: [{type: Container, default: {cpu: 1, memory: 1Gi}}]}`))
	harness.Eventually(t, func() error {
		pod := harness.WantAdmitted(t, team, newPod(`containers: [{name: app, image: app}]`))
		return harness.Equal(harness.FormatResources(pod.Spec.Containers[0].Resources.Limits), "memory=1Gi")
	})
}
