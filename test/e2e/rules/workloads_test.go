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
	admitted(t, err)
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
	pod := team.pod(t, good)
	admitted(t, team.owner.Create(t.Context(), pod))
	admitted(t, team.try(t, team.pod(t, `initContainers: [{name: init, `+image+`, `+small+`}], containers: [{name: app, `+image+`}]`)))

	team.refusedWithEvent(t, team.pod(t, good+`, initContainers: [{name: init, image: nginx}]`), "ForbiddenContainerRegistry", `spec.initContainers[0].image: the image "nginx"`)
	team.refusedWithEvent(t, team.pod(t, good+`, schedulerName: batch`), "ForbiddenScheduler", `(allowed: "default-scheduler")`)
	careless := team.pod(t, `containers: [{name: app, image: "registry.example.com/app:1"}]`)
	team.refusedWithEvent(t, careless, "ForbiddenPullPolicy", `"IfNotPresent"`, `"BestEffort" is denied`)
	awaitEvent(t, careless, "Warning ValidationDenied ForbiddenQoSClass")

	harness.WantDenied(t, patchSubresource(t, pod, "ephemeralcontainers", `ephemeralContainers: [{name: debug, image: busybox}]`), "spec.ephemeralContainers[0].image")
	admitted(t, patchSubresource(t, pod, "ephemeralcontainers", `ephemeralContainers: [{name: debug, `+image+`}]`))

	admitted(t, team.try(t, &appsv1.Deployment{ObjectMeta: team.meta(), Spec: read[appsv1.DeploymentSpec](t,
		`{selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: nginx}]}}}`)}))
	harness.WantWarned(t, team.owner, "spec.template.spec.containers[0].image")
}

func TestTargetsNarrowRegistries(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[{enforce: {workloads: {targets: [pod/initcontainers], registries: [{exact: [nginx]}]}}}]`)
	admitted(t, team.try(t, team.pod(t, `containers: [{name: app, image: nginx}], initContainers: [{name: init, image: "nginx:1"}]`)))
	harness.WantDenied(t, team.try(t, team.pod(t, `containers: [{name: app, image: nginx}], initContainers: [{name: init, image: nginx}]`)), "initContainers[0]")
}

func TestRequestsAndLimits(t *testing.T) {
	t.Parallel()
	team := newTeam(t, example(t, "Requests and limits"))
	pod := team.pod(t, `containers: [{name: app, image: app, resources: {limits: {cpu: 1}}}], initContainers: [{name: init, image: app, resources: {requests: {memory: 1001}}}]`)
	admitted(t, team.owner.Create(t.Context(), pod))
	harness.WantEqual(t, pod.Spec.Containers[0].Resources, read[corev1.ResourceRequirements](t, `{requests: {cpu: 1, memory: 128Mi}, limits: {memory: 192Mi}}`))
	harness.WantEqual(t, pod.Spec.InitContainers[0].Resources.Limits, corev1.ResourceList{"memory": resource.MustParse("1501")})
	harness.WantEqual(t, pod.Spec.Resources, nil)

	team.refusedWithEvent(t, team.pod(t, `containers: [{name: app, image: app, resources: {requests: {memory: 1Gi}, limits: {memory: 2Gi}}}]`),
		"ForbiddenPodResources", "spec.containers[0].resources.limits[memory]: is 2Gi, but must be at most 1536Mi")
	harness.WantDenied(t, patchSubresource(t, pod, "resize", `containers: [{name: app, resources: {limits: {memory: 1Gi}}}]`), "must be at most 192Mi")
	admitted(t, patchSubresource(t, pod, "resize", `containers: [{name: app, resources: {requests: {memory: 1Gi}, limits: {memory: 1Gi}}}]`))
}

func TestPodLevelResources(t *testing.T) {
	t.Parallel()
	team := newTeam(t, `[{enforce: {action: audit, workloads: {resources: {requests: {cpu: {policy: Default, value: 100m}}, limits: {cpu: {policy: MatchRequest}}}}}}]`)
	pod := team.pod(t, `containers: [{name: app, image: app, resources: {requests: {memory: 1Mi}}}]`)
	admitted(t, team.try(t, pod))
	want := read[corev1.ResourceRequirements](t, `{requests: {cpu: 100m, memory: 1Mi}, limits: {cpu: 100m}}`)
	harness.WantEqual(t, pod.Spec.Containers[0].Resources, want)
	harness.WantEqual(t, pod.Spec.Resources, &want)
}
