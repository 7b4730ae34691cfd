package quotas

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

const contenders, room = 30, 10

func sharing(hard string) func(*v1beta2.Tenant) {
	return func(tenant *v1beta2.Tenant) {
		tenant.Spec.ResourceQuotas = &v1beta2.ResourceQuotas{Items: []corev1.ResourceQuotaSpec{{Hard: harness.Resources(hard)}}}
	}
}

func withRuleQuota(name string, hard string) func(*v1beta2.Tenant) {
	return func(tenant *v1beta2.Tenant) {
		tenant.Spec.Rules = []v1beta2.Rule{
			{Quota: []v1beta2.RuleQuota{{Name: name, ResourceQuotaSpec: corev1.ResourceQuotaSpec{Hard: harness.Resources(hard)}}}},
		}
	}
}

// race creates Pods at once in all of the scope's namespaces, and returns the outcome of each.
func (m *quotaScope) race(t *testing.T, admitted func()) map[*corev1.Pod]error {
	t.Helper()
	for _, namespace := range m.namespaces {
		harness.Eventually(t, func() error { return m.Create(t.Context(), harness.NewPod(namespace, ""), client.DryRunAll) })
	}
	var (
		group    sync.WaitGroup
		lock     sync.Mutex
		outcomes = map[*corev1.Pod]error{}
	)
	for i := range contenders {
		group.Go(func() {
			pod := harness.NewPod(m.namespaces[i%len(m.namespaces)], "")
			err := m.Create(t.Context(), pod)
			// Kubernetes' own check gives up after a few lost updates of a ResourceQuota's status.
			for apierrors.IsConflict(err) && strings.Contains(err.Error(), "resourcequotas") {
				t.Log("trying again after:", err)
				err = m.Create(t.Context(), pod)
			}
			if err == nil {
				admitted()
			}
			lock.Lock()
			defer lock.Unlock()
			outcomes[pod] = err
		})
	}
	group.Wait()
	return outcomes
}

func (m *quotaScope) pods(t *testing.T) (all []corev1.Pod) {
	t.Helper()
	for _, namespace := range m.namespaces {
		var pods corev1.PodList
		harness.Must(t, m.List(t.Context(), &pods, client.InNamespace(namespace)))
		all = append(all, pods.Items...)
	}
	return all
}

func TestThirtyPodsRaceForTenPlaces(t *testing.T) {
	t.Parallel()
	for named, prepare := range map[string]func(*testing.T) *quotaScope{
		"spec.resourceQuotas.items[0]": func(t *testing.T) *quotaScope {
			t.Helper()
			members, _ := newTenantScope(t, 3, sharing("pods=10"))
			return members
		},
		"-from-a-rule": func(t *testing.T) *quotaScope {
			t.Helper()
			members, _ := newTenantScope(t, 3, withRuleQuota("from-a-rule", "pods=10"))
			return members
		},
		"the GlobalResourceQuota": func(t *testing.T) *quotaScope {
			t.Helper()
			members := newScope(t, 3)
			members.global(t, "pods=10")
			return members
		},
		"the CustomQuota": func(t *testing.T) *quotaScope {
			t.Helper()
			members := newScope(t, 1)
			members.custom(t, limitOn("10", "", "Pod", counted))
			return members
		},
		"the GlobalCustomQuota": func(t *testing.T) *quotaScope {
			t.Helper()
			members := newScope(t, 0)
			globalCustom(t, members.selectors(), limitOn("10", "v1", "Pod", counted))
			return members.grow(t, 3)
		},
	} {
		t.Run(named, func(t *testing.T) {
			t.Parallel()
			members := prepare(t)
			for _, err := range members.race(t, func() {}) {
				if err != nil {
					harness.Must(t, harness.Denied(err, "exceeded quota", named, "1 over the limit of 10"))
				}
			}
			pods := members.pods(t)
			harness.Must(t, harness.Equal(len(pods), room))

			harness.Must(t, members.Delete(t.Context(), &pods[0]))
			last := members.namespaces[len(members.namespaces)-1]
			// Under one name, a try that fails after the webhook leaves its reservation to the next.
			successor := harness.NewPod(last, "")
			harness.Eventually(t, func() error { return members.Create(t.Context(), successor) })
			harness.Must(t, harness.Denied(members.Create(t.Context(), harness.NewPod(last, "")), named))
		})
	}
}

func TestTheLimitHoldsWhenAReplicaIsKilledMidway(t *testing.T) {
	members, tenant := newTenantScope(t, 3, sharing("pods=10"))
	// Both replicas admit alike, and the other tests need a leader without waiting for an election.
	follower := cluster.Managers[slices.IndexFunc(cluster.Managers, func(manager *harness.Replica) bool {
		return !strings.Contains(manager.Metrics(t), tenant.Name)
	})]
	var admitted atomic.Int32
	outcomes := members.race(t, func() {
		if admitted.Add(1) == 3 {
			follower.Kill()
		}
	})
	defer follower.Start(t)
	if stored := len(members.pods(t)); stored > room {
		t.Fatalf("%d Pods were stored", stored)
	}

	// The dead replica may have reserved a place for any of the calls that it dropped. A retry takes that place.
	dropped := 0
	for pod, err := range outcomes {
		if err != nil && !apierrors.IsForbidden(err) {
			dropped++
			if members.Create(t.Context(), pod) == nil {
				admitted.Add(1)
			}
		}
	}
	t.Logf("%d calls were dropped", dropped)
	harness.Must(t, harness.Equal([]int{int(admitted.Load()), len(members.pods(t))}, []int{room, room}))
}
