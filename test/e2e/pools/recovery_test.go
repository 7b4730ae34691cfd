package pools

import (
	"strings"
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
func (s *scene) killOnce(changes watch.Interface, reached func(client.Object) bool) {
	s.Helper()
	defer changes.Stop()
	for change := range changes.ResultChan() {
		if object, ok := change.Object.(client.Object); ok && reached(object) {
			cluster.Managers[0].Kill()
			cluster.Managers[0].Start(s.T)
			return
		}
	}
	s.Fatal("the watch ended early")
}

func (s *scene) watch(list client.ObjectList, namespace string) watch.Interface {
	s.Helper()
	changes, err := s.admin.Watch(s.Context(), list, client.InNamespace(namespace), &client.ListOptions{Raw: &metav1.ListOptions{TimeoutSeconds: new(int64(60))}})
	s.must(err)
	return changes
}

func TestAKilledManagerLosesAndDuplicatesNothing(t *testing.T) {
	s := newScene(t, "cpu=1")
	giant := s.claim(s.a, "cpu=9", waiting)
	// Once the capacity is 9, only the record tells that this claim, and not the older one, has a share.
	holder := s.claim(s.b, "cpu=1", unused)
	var claims []*v1beta2.ResourcePoolClaim
	for _, namespace := range []string{s.a, s.b, s.a, s.b, s.a, s.b} {
		claims = append(claims, s.claim(namespace, "cpu=2", waiting))
	}
	awaitAllocated := func(count int, inA, inB string) {
		t.Helper()
		s.awaitQuota(s.a, inA)
		s.awaitQuota(s.b, inB)
		s.await(giant, waiting)
		s.await(holder, unused)
		for _, claim := range claims[:count] {
			s.await(claim, unused)
		}
		for _, claim := range claims[count:] {
			s.await(claim, waiting)
		}
		s.must(cluster.Refresh(t, s.pool))
		s.must(harness.Equal(int(s.pool.Status.ClaimCount), count+1), harness.Equal(spell(s.pool.Status.Allocation.Available), "cpu=0"))
	}

	// Between the record and the quotas.
	pools := s.watch(&v1beta2.ResourcePoolList{}, "")
	s.must(s.setCapacity("cpu=9"))
	s.killOnce(pools, func(object client.Object) bool {
		return object.GetUID() == s.pool.UID && object.(*v1beta2.ResourcePool).Status.ClaimCount > 1
	})
	awaitAllocated(4, "cpu=4", "cpu=5")

	// While a share is on its way from one namespace to another.
	quotas := s.watch(&corev1.ResourceQuotaList{}, s.b)
	s.must(s.admin.Delete(t.Context(), claims[1]))
	s.killOnce(quotas, func(object client.Object) bool { return spell(object.(*corev1.ResourceQuota).Spec.Hard) == "cpu=3" })
	claims = append(claims[:1], claims[2:]...)
	awaitAllocated(4, "cpu=6", "cpu=3")
}

func TestAnIdlePoolCausesNoWrites(t *testing.T) {
	s := newScene(t, "cpu=4 memory=1000Mi", func(spec *v1beta2.ResourcePoolSpec) { spec.Defaults = amounts("memory=1500u") })
	s.claim(s.a, "cpu=1000m memory=0.5Gi", unused)
	s.claim(s.a, "pods=1", detached)
	last := s.claim(s.b, "cpu=5", waiting)
	s.eventually(s.pool, func() error {
		return harness.Equal(meta.IsStatusConditionTrue(s.pool.Status.Conditions, "Ready"), true)
	})
	writes := func() (all []string) {
		for _, event := range cluster.AuditLog(t) {
			target := event.ObjectRef
			if event.User.Username == harness.ManagerUsername && target != nil && strings.HasPrefix(target.Resource, "resource") &&
				event.Verb != "get" && event.Verb != "list" && event.Verb != "watch" && (target.Name == s.pool.Name || target.Namespace == s.a || target.Namespace == s.b) {
				all = append(all, event.Verb+" "+event.RequestURI)
			}
		}
		return all
	}
	s.awaitEvent(last, "Warning/PoolExhausted")
	harness.Eventually(t, func() error { return harness.Contains(strings.Join(writes(), " "), last.Name+"/status") })

	before := writes()
	// A new label makes the controller look at everything again.
	s.must(s.admin.Edit(t, s.pool, func() { s.pool.Labels = pairs{"looked-at": "again"} }))
	harness.Consistently(t, func() error { return harness.Equal(writes(), before) })
}
