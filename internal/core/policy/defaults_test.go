package policy_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/internal/core/policy"
)

func TestDefaultsOfAPodsOwnRequests(t *testing.T) {
	const containers = `containers: [{image: a, resources: {limits: {cpu: 1}}}]`
	for own, want := range map[string]string{
		`{limits: {cpu: 2, memory: 1Gi}}`:        `{cpu: 1, memory: 1Gi}`,
		`{limits: {cpu: 4}, requests: {cpu: 3}}`: `{cpu: 3}`,
		`{requests: {memory: 1Gi}}`:              `{memory: 1Gi}`,
	} {
		var pod corev1.Pod
		var wanted corev1.ResourceList
		if err := yaml.Unmarshal([]byte(`{spec: {resources: `+own+`, `+containers+`}}`), &pod); err != nil {
			t.Fatal(err)
		}
		if err := yaml.Unmarshal([]byte(want), &wanted); err != nil {
			t.Fatal(err)
		}
		policy.Default(&pod)
		if got := pod.Spec.Resources.Requests; !equality.Semantic.DeepEqual(got, wanted) {
			t.Errorf("%s: got the requests %v, want %s", own, got, want)
		}
	}
}
