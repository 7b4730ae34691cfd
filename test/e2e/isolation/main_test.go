// Package isolation tests what a Tenant with nothing but an owner guarantees, on an API server with no Pod Security defaults.
package isolation

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { cluster.Run(m, harness.Options{WithoutProxies: true}) }

// Spelled out, because other programs depend on these exact strings.
const (
	enforce       = "pod-security.kubernetes.io/enforce"
	isolatedLabel = "tenure-project.github.io/isolated"
)

type pairs = map[string]string

func newTeam(t *testing.T, spec string) harness.Team {
	t.Helper()
	return cluster.NewTeam(t, harness.WithSpec(spec))
}

// setSpec replaces all of the Tenant's spec but its owners, and waits until that is in force.
func setSpec(t *testing.T, m harness.Team, spec string) {
	t.Helper()
	cluster.EditTenant(t, m.Tenant, func() { harness.WithSpec(spec)(m.Tenant) })
}

func pod(spec string) *corev1.Pod {
	object := &corev1.Pod{Spec: harness.Parse[corev1.PodSpec](spec)}
	object.Spec.Containers = append(object.Spec.Containers, corev1.Container{Name: "app", Image: "example.com/app"})
	return object
}

const (
	privileged = `containers: [{name: root, image: example.com/root, securityContext: {privileged: true}}]`
	critical   = `priorityClassName: system-node-critical`
)

func named(name string) *corev1.Namespace { return &corev1.Namespace{ObjectMeta: harness.Named(name)} }

// awaitPod waits for the API server, which reads a namespace's labels from a cache. Without parts it wants the Pod admitted.
func awaitPod(t *testing.T, m harness.Team, spec string, parts ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if len(parts) == 0 {
			return m.DryRun(t, pod(spec))
		}
		return harness.Failed(m.DryRun(t, pod(spec)), parts...)
	})
}
