//nolint:thelper // The steps are subtests, whose own lines should be reported.
package lifecycle_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/test/harness"
)

const forceAfter = 3 * time.Second

func held[T client.Object](t *testing.T, m *team, object T) T {
	object.SetFinalizers([]string{harness.HoldFinalizer})
	return harness.MustCreate(t, m.Team, object)
}

func (m *team) awaitBlocked(t *testing.T, parts ...string) {
	cluster.AwaitState(t, m.Tenant, func() error {
		for _, space := range m.Tenant.Status.Spaces {
			if space.Name == m.Namespace.Name {
				return harness.Contains(fmt.Sprint(meta.FindStatusCondition(space.Conditions, "Terminating")), parts...)
			}
		}
		return fmt.Errorf("the namespace %s is gone", m.Namespace.Name)
	})
}

func finalizersAreForced(t *testing.T) {
	m := newTeam(t)
	podless := &team{m.InNewNamespace(t, nil)}
	pod, beside, alone := held(t, m, harness.NewPod("", "")), held(t, m, &corev1.ConfigMap{}), held(t, podless, &corev1.ConfigMap{})
	harness.Must(t, m.Owner.Delete(t.Context(), m.Namespace))
	harness.Must(t, m.Owner.Delete(t.Context(), podless.Namespace))

	harness.AwaitValue(t, &cluster, alone, func() bool { return alone.DeletionTimestamp != nil }, true)
	cluster.AwaitGone(t, alone)
	if lasted := time.Since(alone.DeletionTimestamp.Time); lasted < forceAfter {
		t.Errorf("the finalizer lasted %s from the object's own deletion", lasted)
	}
	harness.WantContains(t, cluster.AwaitEvent(t, podless.Namespace, "Warning Cleanup FinalizersRemoved").Note, alone.Name)
	m.awaitBlocked(t, "PendingUnmanagedContent")
	harness.Consistently(t, func() error { return cluster.Refresh(t, beside) })

	// The owner can still edit what blocks her namespace.
	harness.Must(t, m.Owner.Edit(t, pod, func() { pod.Finalizers = nil }))
	cluster.AwaitGone(t, beside)
}

// finalizersAreRespected runs while the time after which they would be forced is one second.
func finalizersAreRespected(t *testing.T) {
	m := newTeam(t)
	backup := held(t, m, &corev1.ConfigMap{})
	harness.Must(t, m.Owner.Delete(t.Context(), backup))
	harness.Must(t, m.Owner.Delete(t.Context(), m.Namespace))
	m.awaitBlocked(t, "PendingUnmanagedContent", "the finalizers of configmaps/"+backup.Name)
	harness.Consistently(t, func() error { return cluster.Refresh(t, backup) })
	harness.Must(t, m.Owner.Edit(t, backup, func() { backup.Finalizers = nil }))
	cluster.AwaitGone(t, m.Namespace)
}
