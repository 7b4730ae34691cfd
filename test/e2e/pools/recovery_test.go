package pools

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// These tests are not parallel: one kills the manager, and the other counts all its writes.

// killOnce kills the manager as soon as the watch shows an object that passes the check, and starts it again.
func (f *fixture) killOnce(changes watch.Interface, reached func(client.Object) bool) {
	f.Helper()
	defer changes.Stop()
	for change := range changes.ResultChan() {
		if object, ok := change.Object.(client.Object); ok && reached(object) {
			cluster.Managers[0].Kill()
			cluster.Managers[0].Start(f.T)
			return
		}
	}
	f.Fatal("the watch ended early")
}

func (f *fixture) watch(list client.ObjectList, namespace string) watch.Interface {
	f.Helper()
	changes, err := f.admin.Watch(f.Context(), list, client.InNamespace(namespace),
		&client.ListOptions{Raw: &metav1.ListOptions{TimeoutSeconds: new(int64(60))}})
	f.must(err)
	return changes
}

func TestAKilledManagerLosesAndDuplicatesNothing(t *testing.T) {
	f := newFixture(t, "cpu=1")
	giant := f.claim(f.a, "cpu=9", waiting)
	// Once the capacity is 9, only the record tells that this claim, and not the older one, has a share.
	holder := f.claim(f.b, "cpu=1", unused)
	var claims []*v1beta2.ResourcePoolClaim
	for _, namespace := range []string{f.a, f.b, f.a, f.b, f.a, f.b} {
		claims = append(claims, f.claim(namespace, "cpu=2", waiting))
	}
	awaitAllocated := func(count int, inA, inB string) {
		t.Helper()
		f.awaitQuota(f.a, inA)
		f.awaitQuota(f.b, inB)
		f.await(giant, waiting)
		f.await(holder, unused)
		for _, claim := range claims[:count] {
			f.await(claim, unused)
		}
		for _, claim := range claims[count:] {
			f.await(claim, waiting)
		}
		f.must(cluster.Refresh(t, f.pool))
		f.must(harness.Equal(int(f.pool.Status.ClaimCount), count+1),
			harness.Equal(harness.FormatResources(f.pool.Status.Allocation.Available), "cpu=0"))
	}

	// Between the record and the quotas.
	pools := f.watch(&v1beta2.ResourcePoolList{}, "")
	f.must(f.setCapacity("cpu=9"))
	f.killOnce(pools, func(object client.Object) bool {
		return object.GetUID() == f.pool.UID && object.(*v1beta2.ResourcePool).Status.ClaimCount > 1
	})
	awaitAllocated(4, "cpu=4", "cpu=5")

	// While a share is on its way from one namespace to another.
	quotas := f.watch(&corev1.ResourceQuotaList{}, f.b)
	f.must(f.admin.Delete(t.Context(), claims[1]))
	f.killOnce(quotas, func(object client.Object) bool {
		return harness.FormatResources(object.(*corev1.ResourceQuota).Spec.Hard) == "cpu=3"
	})
	claims = append(claims[:1], claims[2:]...)
	awaitAllocated(4, "cpu=6", "cpu=3")
}

func TestAnIdlePoolCausesNoWrites(t *testing.T) {
	f := newFixture(t, "cpu=4 memory=1000Mi", func(spec *v1beta2.ResourcePoolSpec) { spec.Defaults = harness.Resources("memory=1500u") })
	f.claim(f.a, "cpu=1000m memory=0.5Gi", unused)
	f.claim(f.a, "pods=1", detached)
	last := f.claim(f.b, "cpu=5", waiting)
	cluster.AwaitState(t, f.pool, func() error {
		return harness.Equal(meta.IsStatusConditionTrue(f.pool.Status.Conditions, "Ready"), true)
	})
	cluster.AwaitEvent(t, last, "Warning Allocation PoolExhausted")
	cluster.WantNoWrites(t, func() { f.must(f.admin.Touch(t, f.pool)) }, "pool")
}
