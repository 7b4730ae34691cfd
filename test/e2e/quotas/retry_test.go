package quotas

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/test/harness"
)

func TestTheRetriesOfARefusedPodReserveItOnce(t *testing.T) {
	t.Parallel()
	members := newScope(t, 1)
	members.global(t, "pods=2")
	namespace := members.namespaces[0]
	set := harness.Parse[appsv1.ReplicaSet](`{metadata: {name: web, namespace: ` + namespace + `}, spec: {replicas: 0,
		selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a}]}}}}`)
	harness.Must(t, members.Create(t.Context(), &set))

	retry := func() error {
		pod := harness.NewPod(namespace, "")
		pod.Name, pod.GenerateName = "", "web-"
		// Storage refuses this, after every webhook has admitted it.
		pod.ResourceVersion = "1"
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: set.Name, UID: set.UID, Controller: new(true)}}
		return members.Create(t.Context(), pod)
	}
	harness.Eventually(t, func() error { return harness.Contains(fmt.Sprint(retry()), "resourceVersion should not be set") })
	for range 3 {
		harness.WantDenied(t, retry(), "its earlier creates have not arrived")
	}
	harness.Must(t, members.Create(t.Context(), harness.NewPod(namespace, "")))
}
