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
	s := newScene(t, "cpu=10 pods=4", func(spec *v1beta2.ResourcePoolSpec) { spec.Config.OrderedQueue = true })
	first := s.claim(s.a, "cpu=6", unused)
	large := s.claim(s.b, "cpu=5", waiting)
	small := s.claim(s.b, "cpu=1", queued)
	s.awaitEvent(first, "Normal/NoExhaustions")
	s.awaitEvent(large, "Warning/PoolExhausted")

	s.must(cluster.Refresh(t, s.pool))
	status := s.pool.Status
	s.must(
		harness.Equal(first.Status.Pool, v1beta2.PoolReference{Name: s.pool.Name, UID: s.pool.UID}),
		harness.Equal(first.OwnerReferences, []metav1.OwnerReference{{APIVersion: "capsule.clastix.io/v1beta2", Kind: "ResourcePool", Name: s.pool.Name, UID: s.pool.UID}}),
		harness.Equal(status.Namespaces, []string{s.a, s.b}),
		harness.Equal(status.Claims, map[string][]v1beta2.PoolShare{s.a: {{Name: first.Name, Namespace: s.a, UID: first.UID, Claims: amounts("cpu=6")}}}),
		harness.Equal(spell(status.Allocation.Used)+", "+spell(status.Allocation.Available), "cpu=6 pods=0, cpu=4 pods=4"),
		harness.Equal(meta.IsStatusConditionTrue(status.Conditions, "Exhausted"), true),
	)

	s.must(s.admin.Delete(t.Context(), first))
	s.await(large, unused)
	s.await(small, unused)
	s.awaitQuota(s.a, "")
	s.awaitQuota(s.b, "cpu=6")

	s.must(s.resize(large, "cpu=50"))
	s.await(large, waiting)
	s.awaitQuota(s.b, "cpu=1")
	s.must(s.setCapacity("cpu=51"))
	s.await(large, unused)
}

func TestAReleaseFreesOnlyWhatIsNoLongerUsed(t *testing.T) {
	t.Parallel()
	s := newScene(t, "cpu=10")
	claim, pod := s.busyClaim(s.a, "8")
	next := s.claim(s.b, "cpu=8", waiting)

	s.must(s.admin.Edit(t, claim, func() { claim.Annotations = pairs{releaseAnnotation: "TRUE"} }))
	s.eventually(claim, func() error { return harness.Equal(claim.Annotations, nil) })
	s.awaitEvent(claim, "Normal/Disassociated")
	s.awaitQuota(s.a, "cpu=0")
	harness.Consistently(t, func() error {
		return errors.Join(cluster.Refresh(t, s.pool), cluster.Refresh(t, claim), cluster.Refresh(t, next),
			harness.Equal(stateOf(claim), detached), harness.Equal(claim.OwnerReferences, nil), harness.Equal(claim.Status.Pool.Name, ""),
			harness.Equal(stateOf(next), waiting), harness.Equal(spell(s.pool.Status.Withheld[s.a]), "cpu=8"))
	})

	s.must(s.admin.Delete(t.Context(), pod))
	s.await(next, unused)
	s.must(s.resize(claim, "cpu=2"))
	s.await(claim, unused)
}

func TestAClaimIsAssignedOnceItsPoolCanServeIt(t *testing.T) {
	t.Parallel()
	s := newScene(t, "cpu=1")
	later := newPool("cpu=1")
	later.Spec.Selectors = s.pool.Spec.Selectors
	claim := newClaim(s.a, later.Name, "pods=1")
	because := func(cause string) {
		t.Helper()
		s.eventually(claim, func() error {
			return errors.Join(harness.Equal(stateOf(claim), detached), harness.Contains(fmt.Sprint(claim.Status.Conditions), cause))
		})
	}
	s.must(s.admin.Create(t.Context(), claim))
	because("does not exist")
	s.must(s.admin.Create(t.Context(), later))
	because("does not offer [pods]")
	s.must(s.admin.Edit(t, later, func() { later.Spec.Quota.Hard = amounts("pods=1") }))
	s.await(claim, unused)

	s.must(s.setCapacity("pods=2"), s.admin.Edit(t, claim, func() { claim.Spec.Pool = s.pool.Name }))
	s.awaitQuota(s.a, "pods=1")
	s.eventually(later, func() error { return harness.Equal(later.Status.ClaimCount, 0) })

	namespace := &corev1.Namespace{ObjectMeta: harness.Named(s.a)}
	s.must(s.admin.Edit(t, namespace, func() { delete(namespace.Labels, "pool") }))
	because("is not a member")
	s.awaitGone(s.quota(s.a))
}

func TestQuotasAreProtectedAndRepaired(t *testing.T) {
	t.Parallel()
	s := newScene(t, "cpu=10", func(spec *v1beta2.ResourcePoolSpec) { spec.Defaults = amounts("cpu=1") })
	s.claim(s.a, "cpu=2", unused)
	quota := s.awaitQuota(s.a, "cpu=3")
	s.must(
		harness.Equal(quota.Labels, pairs{"projectcapsule.dev/pool": s.pool.Name, "projectcapsule.dev/managed-by": "controller"}),
		harness.Equal(metav1.IsControlledBy(quota, s.pool), true),
	)
	_, err := s.run(s.a, "4")
	s.must(harness.Contains(fmt.Sprint(err), "exceeded quota"))

	tamper := func() { quota.Spec.Hard, quota.Labels = amounts("cpu=99"), nil }
	s.must(harness.Denied(s.admin.Edit(t, quota, tamper), "managed-by"), cluster.Administrator.Edit(t, quota, tamper))
	s.must(cluster.Administrator.Delete(t.Context(), s.awaitQuota(s.a, "cpu=3")))
	s.awaitQuota(s.a, "cpu=3")

	setScope := func(scope corev1.ResourceQuotaScope, ready metav1.ConditionStatus) {
		t.Helper()
		s.must(s.admin.Edit(t, s.pool, func() { s.pool.Spec.Quota.Scopes = []corev1.ResourceQuotaScope{scope} }))
		s.eventually(s.pool, func() error {
			return errors.Join(harness.Equal(s.pool.Status.ObservedGeneration, s.pool.Generation),
				harness.Equal(meta.IsStatusConditionPresentAndEqual(s.pool.Status.Conditions, "Ready", ready), true))
		})
	}
	setScope("Unheard", metav1.ConditionFalse)
	s.must(harness.Contains(fmt.Sprint(s.pool.Status.Conditions), s.a, "Unheard"), harness.Equal(s.awaitQuota(s.a, "cpu=3").Spec.Scopes, nil))
	setScope(corev1.ResourceQuotaScopeNotTerminating, metav1.ConditionTrue)
	s.must(harness.Equal(s.awaitQuota(s.a, "cpu=3").Spec.Scopes, s.pool.Spec.Quota.Scopes))
}

func TestADeletedPoolLeavesItsClaims(t *testing.T) {
	t.Parallel()
	for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground} {
		t.Run(string(policy), func(t *testing.T) {
			t.Parallel()
			s := newScene(t, "cpu=2")
			busy, _ := s.busyClaim(s.a, "1")
			claims := []*v1beta2.ResourcePoolClaim{busy, s.claim(s.b, "cpu=1", unused), s.claim(s.b, "cpu=1", waiting)}
			s.must(cluster.Refresh(t, s.pool), harness.Equal(s.pool.Finalizers, []string{finalizer}))
			s.must(s.admin.Delete(t.Context(), s.pool, client.PropagationPolicy(policy)))
			s.awaitGone(s.quota(s.a))
			s.awaitGone(s.pool)
			for _, claim := range claims {
				s.await(claim, detached)
				s.must(harness.Equal(claim.OwnerReferences, nil))
			}
		})
	}
}

func TestADeletedPoolCanTakeItsClaimsAlong(t *testing.T) {
	t.Parallel()
	s := newScene(t, "cpu=1", func(spec *v1beta2.ResourcePoolSpec) { spec.Config.DeleteBoundResources = true })
	busy, _ := s.busyClaim(s.a, "1")
	next := s.claim(s.b, "cpu=1", waiting)
	s.must(s.admin.Delete(t.Context(), s.pool))
	s.awaitGone(busy)
	s.awaitGone(next)
}

func TestADeletedNamespaceGivesItsShareBack(t *testing.T) {
	t.Parallel()
	s := newScene(t, "cpu=1")
	s.busyClaim(s.a, "1")
	next := s.claim(s.b, "cpu=1", waiting)
	s.must(s.admin.Delete(t.Context(), &corev1.Namespace{ObjectMeta: harness.Named(s.a)}))
	s.await(next, unused)
}

func TestMetricsFollowTheirObjects(t *testing.T) {
	t.Parallel()
	s := newScene(t, "cpu=10")
	first, second := s.claim(s.a, "cpu=7500m", unused), s.claim(s.b, "cpu=5", waiting)
	ofPool := fmt.Sprintf(`{pool=%q,resource="cpu"`, s.pool.Name)
	lasting := []string{"capsule_pool_resource" + ofPool + "} 1\n", "capsule_pool_limit" + ofPool + "} 10\n"}
	passing := []string{
		"capsule_pool_usage" + ofPool + "} 7.5\n",
		"capsule_pool_available" + ofPool + "} 2.5\n",
		"capsule_pool_usage_percentage" + ofPool + "} 75\n",
		"capsule_pool_exhaustion" + ofPool + "} 5\n",
		"capsule_pool_exhaustion_percentage" + ofPool + "} 100\n",
		fmt.Sprintf("capsule_pool_namespace_usage%s,target_namespace=%q} 7.5\n", ofPool, s.a),
		fmt.Sprintf("capsule_pool_namespace_usage_percentage%s,target_namespace=%q} 75\n", ofPool, s.a),
		fmt.Sprintf(`capsule_pool_condition{condition="Exhausted",pool=%q} 1`, s.pool.Name),
		fmt.Sprintf(`capsule_claim_pool{name=%q,pool=%q,target_namespace=%q} 1`, first.Name, s.pool.Name, s.a),
		fmt.Sprintf(`capsule_claim_resource{name=%q,resource="cpu",target_namespace=%q} 5`, second.Name, s.b),
		fmt.Sprintf(`capsule_claim_condition{condition="Exhausted",name=%q,target_namespace=%q} 1`, second.Name, s.b),
	}
	harness.Eventually(t, func() error { return harness.Contains(cluster.Managers[0].Metrics(t), passing...) })

	s.must(s.admin.Delete(t.Context(), second), s.admin.Delete(t.Context(), first))
	harness.Eventually(t, func() error {
		metrics := cluster.Managers[0].Metrics(t)
		for _, series := range passing {
			if harness.Contains(metrics, series) == nil {
				return fmt.Errorf("%s lingers", series)
			}
		}
		return harness.Contains(metrics, lasting...)
	})
}
