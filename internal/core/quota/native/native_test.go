package native_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/internal/core/quota/native"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestUsage(t *testing.T) {
	for _, c := range []struct {
		of     schema.GroupResource
		object metav1.Object
		want   string
	}{
		{native.Pods, parse[corev1.Pod](t, `spec: {overhead: {cpu: 100m}, initContainers: [{resources: {requests: {cpu: 2}}}],
			containers: [{resources: {requests: {cpu: 1, a.b/gpu: 1}, limits: {memory: 1Gi, a.b/gpu: 1}}}]}`),
			"count/pods=1 cpu=2100m limits.memory=1Gi pods=1 requests.a.b/gpu=1 requests.cpu=2100m"},
		{native.Pods, parse[corev1.Pod](t, `spec: {resources: {requests: {memory: 2Gi}}, containers: [{resources: {requests: {memory: 1Gi}}}]}`),
			"count/pods=1 memory=2Gi pods=1 requests.memory=2Gi"},
		{native.Pods, parse[corev1.Pod](t, `spec: {containers: [{resources: {requests: {cpu: 1}}}]}, status: {phase: Failed}`), "count/pods=1"},
		{native.Pods, parse[corev1.Pod](t, `metadata: {deletionTimestamp: "2029-12-31T23:59:00Z", deletionGracePeriodSeconds: 30}`), "count/pods=1"},
		{native.Pods, parse[corev1.Pod](t, `metadata: {deletionTimestamp: "2029-12-31T23:59:00Z", deletionGracePeriodSeconds: 90}`), "count/pods=1 pods=1"},
		{native.Services, parse[corev1.Service](t, `spec: {type: NodePort, ports: [{}, {}]}`), "count/services=1 services=1 services.nodeports=2"},
		{native.Services, parse[corev1.Service](t, `spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{}, {nodePort: 30000}]}`),
			"count/services=1 services=1 services.loadbalancers=1 services.nodeports=1"},
		{native.Claims, parse[corev1.PersistentVolumeClaim](t, `spec: {storageClassName: s, resources: {requests: {storage: 1Gi}}}, status: {allocatedResources: {storage: 2Gi}}`),
			"count/persistentvolumeclaims=1 persistentvolumeclaims=1 requests.storage=2Gi " +
				"s.storageclass.storage.k8s.io/persistentvolumeclaims=1 s.storageclass.storage.k8s.io/requests.storage=2Gi"},
		{schema.GroupResource{Resource: "secrets"}, &metav1.ObjectMeta{}, "count/secrets=1 secrets=1"},
		{schema.GroupResource{Group: "a.b", Resource: "secrets"}, &metav1.ObjectMeta{}, "count/secrets.a.b=1"},
	} {
		usage := native.Usage(c.of, c.object, now)
		var got []string
		for _, name := range slices.Sorted(maps.Keys(usage)) {
			got = append(got, fmt.Sprintf("%s=%s", name, new(usage[name])))
			if user, known := native.UsedBy(name); !known || user != c.of {
				t.Errorf("%s is taken to be used by %s, not %s", name, user, c.of)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestScopes(t *testing.T) {
	pod := func(spec string) metav1.Object { return parse[corev1.Pod](t, "spec: {"+spec+"}") }
	term := func(text string) string { return "scopeSelector: {matchExpressions: [{" + text + "}]}" }
	busy := pod(`containers: [{resources: {limits: {memory: 1}}}]`)
	for _, c := range []struct {
		scopes          string
		inside, outside metav1.Object
	}{
		{"scopes: [Terminating]", pod("activeDeadlineSeconds: 1"), pod("")},
		{"scopes: [NotTerminating]", pod(""), &corev1.Service{}},
		{"scopes: [BestEffort]", pod(""), busy},
		{"scopes: [NotBestEffort, NotTerminating]", busy, pod("")},
		{"scopes: [PriorityClass]", pod("priorityClassName: a"), pod("")},
		{term("scopeName: PriorityClass, operator: In, values: [a]"), pod("priorityClassName: a"), pod("priorityClassName: b")},
		{term("scopeName: PriorityClass, operator: NotIn, values: [a]"), pod(""), pod("priorityClassName: a")},
		{"scopes: [CrossNamespacePodAffinity]", pod("affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{namespaces: [a]}]}}"), pod("")},
		{term("scopeName: VolumeAttributesClass, operator: In, values: [a]"),
			parse[corev1.PersistentVolumeClaim](t, "status: {currentVolumeAttributesClassName: a}"), &corev1.PersistentVolumeClaim{}},
	} {
		if spec := parse[corev1.ResourceQuotaSpec](t, c.scopes); !native.InScope(spec, c.inside) || native.InScope(spec, c.outside) {
			t.Errorf("%s does not tell the two objects apart", c.scopes)
		}
	}
}

func TestPredict(t *testing.T) {
	pod := parse[corev1.Pod](t, `spec: {containers: [{name: a, resources: {requests: {cpu: 1}}}]}`)
	for status, want := range map[string]string{
		``:                                  "<nil>",
		`hard: {cpu: 2}, used: {cpu: 1}`:    "<nil>",
		`hard: {secrets: 1}`:                "<nil>",
		`hard: {cpu: 2}, used: {cpu: 1.5}`:  "cpu: 1500m of 2 in use, 1 more requested",
		`hard: {pods: 2}`:                   "pods has not been measured yet; try again shortly",
		`hard: {limits.cpu: 2, memory: 1G}`: `the Pod must state limits.cpu of the container "a", memory of the container "a"`,
	} {
		stored := parse[corev1.ResourceQuota](t, "status: {"+status+"}")
		if got := fmt.Sprint(native.Predict(stored, native.Pods, nil, pod, now)); got != want {
			t.Errorf("%s: got %s, want %s", status, got, want)
		}
		if err := native.Predict(stored, native.Pods, pod, pod, now); err != nil {
			t.Errorf("%s: an update that adds nothing got %v", status, err)
		}
	}
}
