// Package pools tests ResourcePools and their claims from outside, through a real API server.
package pools

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { cluster.Run(m, harness.Options{WithoutProxies: true, LoneManager: true}) }

// Spelled out, because other programs depend on these exact strings.
const (
	releaseAnnotation = "projectcapsule.dev/release"
	finalizer         = "controller.projectcapsule.dev/finalize"

	detached = "Ready=False/Failed"
	waiting  = "Ready=True/Succeeded Exhausted=True/PoolExhausted Bound=False/Failed"
	queued   = "Ready=True/Succeeded Exhausted=True/QueueExhausted Bound=False/Failed"
	unused   = "Ready=True/Succeeded Exhausted=False/NoExhaustions Bound=False/Unused"
	inUse    = "Ready=True/Succeeded Exhausted=False/NoExhaustions Bound=True/InUse"
)

type pairs = map[string]string

// fixture is a pool that selects the namespaces a and b.
type fixture struct {
	*testing.T
	admin *harness.User
	pool  *v1beta2.ResourcePool
	a, b  string
}

func newFixture(t *testing.T, hard string, changes ...func(*v1beta2.ResourcePoolSpec)) *fixture {
	t.Helper()
	f := &fixture{T: t, admin: cluster.ClusterAdmin, pool: newPool(hard)}
	for _, change := range changes {
		change(&f.pool.Spec)
	}
	f.a, f.b = f.member(), f.member()
	f.must(f.admin.Create(t.Context(), f.pool))
	return f
}

func newPool(hard string) *v1beta2.ResourcePool {
	name := harness.UniqueName("pool")
	return &v1beta2.ResourcePool{ObjectMeta: harness.Named(name), Spec: v1beta2.ResourcePoolSpec{
		Selectors: []metav1.LabelSelector{{MatchLabels: pairs{"pool": name}}},
		Quota:     corev1.ResourceQuotaSpec{Hard: harness.Resources(hard)},
	}}
}

func (f *fixture) must(errs ...error) {
	f.Helper()
	harness.Must(f.T, errors.Join(errs...))
}

func (f *fixture) member() string {
	f.Helper()
	namespace := harness.NewNamespace(pairs{"pool": f.pool.Name})
	f.must(f.admin.Create(f.Context(), namespace))
	return namespace.Name
}

func newClaim(namespace, pool, claimed string) *v1beta2.ResourcePoolClaim {
	return &v1beta2.ResourcePoolClaim{
		ObjectMeta: harness.NamedIn(namespace, harness.UniqueName("claim")),
		Spec:       v1beta2.ResourcePoolClaimSpec{Pool: pool, Claim: harness.Resources(claimed)},
	}
}

// claim creates a claim on the pool, and waits for it to reach the state.
func (f *fixture) claim(namespace, claimed, state string) *v1beta2.ResourcePoolClaim {
	f.Helper()
	claim := newClaim(namespace, f.pool.Name, claimed)
	f.must(f.admin.Create(f.Context(), claim))
	f.await(claim, state)
	return claim
}

func (f *fixture) resize(claim *v1beta2.ResourcePoolClaim, claimed string) error {
	f.Helper()
	return f.admin.Edit(f.T, claim, func() { claim.Spec.Claim = harness.Resources(claimed) })
}

func (f *fixture) setCapacity(hard string) error {
	f.Helper()
	return f.admin.Edit(f.T, f.pool, func() { f.pool.Spec.Quota.Hard = harness.Resources(hard) })
}

func stateOf(claim *v1beta2.ResourcePoolClaim) string {
	var parts []string
	for _, name := range []string{"Ready", "Exhausted", "Bound"} {
		if condition := meta.FindStatusCondition(claim.Status.Conditions, name); condition != nil {
			parts = append(parts, fmt.Sprintf("%s=%s/%s", name, condition.Status, condition.Reason))
		}
	}
	return strings.Join(parts, " ")
}

func (f *fixture) await(claim *v1beta2.ResourcePoolClaim, state string) {
	f.Helper()
	cluster.AwaitState(f.T, claim, func() error {
		return errors.Join(harness.Equal(stateOf(claim), state), harness.Equal(claim.Status.ObservedGeneration, claim.Generation))
	})
}

func (f *fixture) quota(namespace string) *corev1.ResourceQuota {
	return &corev1.ResourceQuota{ObjectMeta: harness.NamedIn(namespace, "capsule-pool-"+f.pool.Name)}
}

// awaitQuota waits until Kubernetes enforces those limits.
func (f *fixture) awaitQuota(namespace, hard string) *corev1.ResourceQuota {
	f.Helper()
	quota := f.quota(namespace)
	cluster.AwaitState(f.T, quota, func() error {
		return errors.Join(harness.Equal(harness.FormatResources(quota.Spec.Hard), hard),
			harness.Equal(harness.FormatResources(quota.Status.Hard), hard))
	})
	return quota
}

// run creates a Pod that requests CPUs.
func (f *fixture) run(namespace, cpus string) (*corev1.Pod, error) {
	f.Helper()
	cluster.EnsureDefaultAccount(f.T, namespace)
	pod := harness.NewPod(namespace, "cpu="+cpus)
	return pod, f.admin.Create(f.Context(), pod)
}

// busyClaim returns a claim for CPUs, all of which a Pod uses.
func (f *fixture) busyClaim(namespace, cpus string) (*v1beta2.ResourcePoolClaim, *corev1.Pod) {
	f.Helper()
	claim := f.claim(namespace, "cpu="+cpus, unused)
	f.awaitQuota(namespace, "cpu="+cpus)
	pod, err := f.run(namespace, cpus)
	f.must(err)
	f.await(claim, inUse)
	return claim, pod
}
