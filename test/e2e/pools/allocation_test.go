package pools

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

func TestClaimsWaitForCapacity(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "cpu=10 pods=4", func(spec *v1beta2.ResourcePoolSpec) { spec.Config.OrderedQueue = true })
	first := f.claim(f.a, "cpu=6", unused)
	large := f.claim(f.b, "cpu=5", waiting)
	small := f.claim(f.b, "cpu=1", queued)
	cluster.AwaitEvent(t, first, "Normal Allocation NoExhaustions")
	cluster.AwaitEvent(t, large, "Warning Allocation PoolExhausted")

	f.must(cluster.Refresh(t, f.pool))
	status := f.pool.Status
	f.must(
		harness.Equal(first.Status.Pool, v1beta2.PoolReference{Name: f.pool.Name, UID: f.pool.UID}),
		harness.Equal(first.OwnerReferences,
			[]metav1.OwnerReference{{APIVersion: "capsule.clastix.io/v1beta2", Kind: "ResourcePool", Name: f.pool.Name, UID: f.pool.UID}}),
		harness.Equal(status.Namespaces, []string{f.a, f.b}),
		harness.Equal(status.Claims,
			map[string][]v1beta2.PoolShare{f.a: {{Name: first.Name, Namespace: f.a, UID: first.UID, Claims: harness.Resources("cpu=6")}}}),
		harness.Equal(harness.FormatResources(status.Allocation.Used)+", "+harness.FormatResources(status.Allocation.Available),
			"cpu=6 pods=0, cpu=4 pods=4"),
		harness.Equal(meta.IsStatusConditionTrue(status.Conditions, "Exhausted"), true),
	)

	f.must(f.admin.Delete(t.Context(), first))
	f.await(large, unused)
	f.await(small, unused)
	f.awaitQuota(f.a, "")
	f.awaitQuota(f.b, "cpu=6")

	f.must(f.resize(large, "cpu=50"))
	f.await(large, waiting)
	f.awaitQuota(f.b, "cpu=1")
	f.must(f.setCapacity("cpu=51"))
	f.await(large, unused)
}

func TestAReleaseFreesOnlyWhatIsNoLongerUsed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "cpu=10")
	claim, pod := f.busyClaim(f.a, "8")
	next := f.claim(f.b, "cpu=8", waiting)

	f.must(f.admin.Edit(t, claim, func() { claim.Annotations = pairs{releaseAnnotation: "TRUE"} }))
	cluster.AwaitState(t, claim, func() error { return harness.Equal(claim.Annotations, nil) })
	cluster.AwaitEvent(t, claim, "Normal Allocation Disassociated")
	f.awaitQuota(f.a, "cpu=0")
	harness.Consistently(t, func() error {
		return errors.Join(cluster.Refresh(t, f.pool), cluster.Refresh(t, claim), cluster.Refresh(t, next),
			harness.Equal(stateOf(claim), detached), harness.Equal(claim.OwnerReferences, nil), harness.Equal(claim.Status.Pool.Name, ""),
			harness.Equal(stateOf(next), waiting), harness.Equal(harness.FormatResources(f.pool.Status.Withheld[f.a]), "cpu=8"))
	})

	f.must(f.admin.Delete(t.Context(), pod))
	f.await(next, unused)
	f.must(f.resize(claim, "cpu=2"))
	f.await(claim, unused)
}

func TestAClaimIsAssignedOnceItsPoolCanServeIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "cpu=1")
	later := newPool("cpu=1")
	later.Spec.Selectors = f.pool.Spec.Selectors
	claim := newClaim(f.a, later.Name, "pods=1")
	because := func(cause string) {
		t.Helper()
		cluster.AwaitState(t, claim, func() error {
			return errors.Join(harness.Equal(stateOf(claim), detached), harness.Contains(fmt.Sprint(claim.Status.Conditions), cause))
		})
	}
	f.must(f.admin.Create(t.Context(), claim))
	because("does not exist")
	f.must(f.admin.Create(t.Context(), later))
	because("does not offer [pods]")
	f.must(f.admin.Edit(t, later, func() { later.Spec.Quota.Hard = harness.Resources("pods=1") }))
	f.await(claim, unused)

	f.must(f.setCapacity("pods=2"), f.admin.Edit(t, claim, func() { claim.Spec.Pool = f.pool.Name }))
	f.awaitQuota(f.a, "pods=1")
	cluster.AwaitState(t, later, func() error { return harness.Equal(later.Status.ClaimCount, 0) })

	namespace := &corev1.Namespace{ObjectMeta: harness.Named(f.a)}
	f.must(f.admin.Edit(t, namespace, func() { delete(namespace.Labels, "pool") }))
	because("is not a member")
	cluster.AwaitGone(t, f.quota(f.a))
}

func TestQuotasAreProtectedAndRepaired(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "cpu=10", func(spec *v1beta2.ResourcePoolSpec) { spec.Defaults = harness.Resources("cpu=1") })
	f.claim(f.a, "cpu=2", unused)
	quota := f.awaitQuota(f.a, "cpu=3")
	f.must(
		harness.Equal(quota.Labels, pairs{"projectcapsule.dev/pool": f.pool.Name, "projectcapsule.dev/managed-by": "controller"}),
		harness.Equal(metav1.IsControlledBy(quota, f.pool), true),
	)
	_, err := f.run(f.a, "4")
	f.must(harness.Contains(fmt.Sprint(err), "exceeded quota"))

	tamper := func() { quota.Spec.Hard, quota.Labels = harness.Resources("cpu=99"), nil }
	f.must(harness.Denied(f.admin.Edit(t, quota, tamper), "managed-by"), cluster.Administrator.Edit(t, quota, tamper))
	f.must(cluster.Administrator.Delete(t.Context(), f.awaitQuota(f.a, "cpu=3")))
	f.awaitQuota(f.a, "cpu=3")

	setScope := func(scope corev1.ResourceQuotaScope, ready metav1.ConditionStatus) {
		t.Helper()
		f.must(f.admin.Edit(t, f.pool, func() { f.pool.Spec.Quota.Scopes = []corev1.ResourceQuotaScope{scope} }))
		cluster.AwaitState(t, f.pool, func() error {
			return errors.Join(harness.Equal(f.pool.Status.ObservedGeneration, f.pool.Generation),
				harness.Equal(meta.IsStatusConditionPresentAndEqual(f.pool.Status.Conditions, "Ready", ready), true))
		})
	}
	setScope("Unheard", metav1.ConditionFalse)
	f.must(harness.Contains(fmt.Sprint(f.pool.Status.Conditions), f.a, "Unheard"),
		harness.Equal(f.awaitQuota(f.a, "cpu=3").Spec.Scopes, nil))
	setScope(corev1.ResourceQuotaScopeNotTerminating, metav1.ConditionTrue)
	f.must(harness.Equal(f.awaitQuota(f.a, "cpu=3").Spec.Scopes, f.pool.Spec.Quota.Scopes))
}

func TestADeletedPoolLeavesItsClaims(t *testing.T) {
	t.Parallel()
	for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground} {
		t.Run(string(policy), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "cpu=2")
			busy, _ := f.busyClaim(f.a, "1")
			claims := []*v1beta2.ResourcePoolClaim{busy, f.claim(f.b, "cpu=1", unused), f.claim(f.b, "cpu=1", waiting)}
			f.must(cluster.Refresh(t, f.pool), harness.Equal(f.pool.Finalizers, []string{finalizer}))
			f.must(f.admin.Delete(t.Context(), f.pool, client.PropagationPolicy(policy)))
			cluster.AwaitGone(t, f.quota(f.a))
			cluster.AwaitGone(t, f.pool)
			for _, claim := range claims {
				f.await(claim, detached)
				f.must(harness.Equal(claim.OwnerReferences, nil))
			}
		})
	}
}

func TestADeletedPoolCanTakeItsClaimsAlong(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "cpu=1", func(spec *v1beta2.ResourcePoolSpec) { spec.Config.DeleteBoundResources = true })
	busy, _ := f.busyClaim(f.a, "1")
	next := f.claim(f.b, "cpu=1", waiting)
	f.must(f.admin.Delete(t.Context(), f.pool))
	cluster.AwaitGone(t, busy)
	cluster.AwaitGone(t, next)
}

func TestADeletedNamespaceGivesItsShareBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "cpu=1")
	f.busyClaim(f.a, "1")
	next := f.claim(f.b, "cpu=1", waiting)
	f.must(f.admin.Delete(t.Context(), &corev1.Namespace{ObjectMeta: harness.Named(f.a)}))
	f.await(next, unused)
}

func TestMetricsFollowTheirObjects(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "cpu=10")
	first, second := f.claim(f.a, "cpu=7500m", unused), f.claim(f.b, "cpu=5", waiting)
	ofPool := fmt.Sprintf(`{pool=%q,resource="cpu"`, f.pool.Name)
	lasting := []string{"capsule_pool_resource" + ofPool + "} 1\n", "capsule_pool_limit" + ofPool + "} 10\n"}
	transient := []string{
		"capsule_pool_usage" + ofPool + "} 7.5\n",
		"capsule_pool_available" + ofPool + "} 2.5\n",
		"capsule_pool_usage_percentage" + ofPool + "} 75\n",
		"capsule_pool_exhaustion" + ofPool + "} 5\n",
		"capsule_pool_exhaustion_percentage" + ofPool + "} 100\n",
		fmt.Sprintf("capsule_pool_namespace_usage%s,target_namespace=%q} 7.5\n", ofPool, f.a),
		fmt.Sprintf("capsule_pool_namespace_usage_percentage%s,target_namespace=%q} 75\n", ofPool, f.a),
		fmt.Sprintf(`capsule_pool_condition{condition="Exhausted",pool=%q} 1`, f.pool.Name),
		fmt.Sprintf(`capsule_claim_pool{name=%q,pool=%q,target_namespace=%q} 1`, first.Name, f.pool.Name, f.a),
		fmt.Sprintf(`capsule_claim_resource{name=%q,resource="cpu",target_namespace=%q} 5`, second.Name, f.b),
		fmt.Sprintf(`capsule_claim_condition{condition="Exhausted",name=%q,target_namespace=%q} 1`, second.Name, f.b),
	}
	cluster.AwaitSeries(t, transient...)

	f.must(f.admin.Delete(t.Context(), second), f.admin.Delete(t.Context(), first))
	harness.Eventually(t, func() error {
		metrics := cluster.Managers[0].Metrics(t)
		return errors.Join(harness.Lacks(metrics, transient...), harness.Contains(metrics, lasting...))
	})
}
