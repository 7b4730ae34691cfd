// Package pools tests ResourcePools and their claims from outside, through a real API server.
package pools

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

// amounts reads "cpu=2 pods=1".
func amounts(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for entry := range strings.FieldsSeq(text) {
		name, amount, _ := strings.Cut(entry, "=")
		list[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}

func spell(list corev1.ResourceList) string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(list)) {
		entries = append(entries, string(name)+"="+new(list[name]).String())
	}
	return strings.Join(entries, " ")
}

// scene is a pool with the members a and b.
type scene struct {
	*testing.T
	admin *harness.User
	pool  *v1beta2.ResourcePool
	a, b  string
}

func newScene(t *testing.T, hard string, changes ...func(*v1beta2.ResourcePoolSpec)) *scene {
	t.Helper()
	s := &scene{T: t, admin: cluster.ClusterAdmin, pool: newPool(hard)}
	for _, change := range changes {
		change(&s.pool.Spec)
	}
	s.a, s.b = s.member(), s.member()
	s.must(s.admin.Create(t.Context(), s.pool))
	return s
}

func newPool(hard string) *v1beta2.ResourcePool {
	name := harness.UniqueName("pool")
	return &v1beta2.ResourcePool{ObjectMeta: harness.Named(name), Spec: v1beta2.ResourcePoolSpec{
		Selectors: []metav1.LabelSelector{{MatchLabels: pairs{"pool": name}}}, Quota: corev1.ResourceQuotaSpec{Hard: amounts(hard)},
	}}
}

func (s *scene) must(errs ...error) {
	s.Helper()
	harness.Must(s.T, errors.Join(errs...))
}

func (s *scene) member() string {
	s.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: harness.UniqueName("space"), Labels: pairs{"pool": s.pool.Name}}}
	s.must(s.admin.Create(s.Context(), namespace))
	return namespace.Name
}

func newClaim(namespace, pool, claimed string) *v1beta2.ResourcePoolClaim {
	return &v1beta2.ResourcePoolClaim{
		ObjectMeta: harness.NamedIn(namespace, harness.UniqueName("claim")),
		Spec:       v1beta2.ResourcePoolClaimSpec{Pool: pool, Claim: amounts(claimed)},
	}
}

// claim creates a claim on the pool, and waits for it to reach the state.
func (s *scene) claim(namespace, claimed, state string) *v1beta2.ResourcePoolClaim {
	s.Helper()
	claim := newClaim(namespace, s.pool.Name, claimed)
	s.must(s.admin.Create(s.Context(), claim))
	s.await(claim, state)
	return claim
}

func (s *scene) resize(claim *v1beta2.ResourcePoolClaim, claimed string) error {
	s.Helper()
	return s.admin.Edit(s.T, claim, func() { claim.Spec.Claim = amounts(claimed) })
}

func (s *scene) setCapacity(hard string) error {
	s.Helper()
	return s.admin.Edit(s.T, s.pool, func() { s.pool.Spec.Quota.Hard = amounts(hard) })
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

// eventually refreshes the object until the check passes.
func (s *scene) eventually(object client.Object, check func() error) {
	s.Helper()
	harness.Eventually(s.T, func() error {
		if err := cluster.Refresh(s.T, object); err != nil {
			return err
		}
		return check()
	})
}

func (s *scene) await(claim *v1beta2.ResourcePoolClaim, state string) {
	s.Helper()
	s.eventually(claim, func() error {
		return errors.Join(harness.Equal(stateOf(claim), state), harness.Equal(claim.Status.ObservedGeneration, claim.Generation))
	})
}

func (s *scene) quota(namespace string) *corev1.ResourceQuota {
	return &corev1.ResourceQuota{ObjectMeta: harness.NamedIn(namespace, "capsule-pool-"+s.pool.Name)}
}

// awaitQuota waits until Kubernetes enforces those limits.
func (s *scene) awaitQuota(namespace, hard string) *corev1.ResourceQuota {
	s.Helper()
	quota := s.quota(namespace)
	s.eventually(quota, func() error {
		return errors.Join(harness.Equal(spell(quota.Spec.Hard), hard), harness.Equal(spell(quota.Status.Hard), hard))
	})
	return quota
}

func (s *scene) awaitGone(object client.Object) {
	s.Helper()
	harness.Eventually(s.T, func() error { return harness.Equal(apierrors.IsNotFound(cluster.Refresh(s.T, object)), true) })
}

func (s *scene) awaitEvent(claim *v1beta2.ResourcePoolClaim, typeAndReason string) {
	s.Helper()
	harness.Eventually(s.T, func() error {
		var events eventsv1.EventList
		err := s.admin.List(s.Context(), &events, client.InNamespace(claim.Namespace))
		var seen []string
		for _, event := range events.Items {
			if event.Regarding.UID == claim.UID {
				seen = append(seen, event.Type+"/"+event.Reason)
			}
		}
		return errors.Join(err, harness.Contains(strings.Join(seen, " "), typeAndReason))
	})
}

// run creates a Pod that requests CPUs.
func (s *scene) run(namespace, cpus string) (*corev1.Pod, error) {
	s.Helper()
	s.must(client.IgnoreAlreadyExists(s.admin.Create(s.Context(), &corev1.ServiceAccount{ObjectMeta: harness.NamedIn(namespace, "default")})))
	pod := &corev1.Pod{ObjectMeta: harness.NamedIn(namespace, harness.UniqueName("pod")), Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Name: "app", Image: "example.com/app", Resources: corev1.ResourceRequirements{Requests: amounts("cpu=" + cpus)},
	}}}}
	return pod, s.admin.Create(s.Context(), pod)
}

// busyClaim returns a claim for CPUs, all of which a Pod uses.
func (s *scene) busyClaim(namespace, cpus string) (*v1beta2.ResourcePoolClaim, *corev1.Pod) {
	s.Helper()
	claim := s.claim(namespace, "cpu="+cpus, unused)
	s.awaitQuota(namespace, "cpu="+cpus)
	pod, err := s.run(namespace, cpus)
	s.must(err)
	s.await(claim, inUse)
	return claim, pod
}
