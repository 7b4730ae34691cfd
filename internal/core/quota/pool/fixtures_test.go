package pool_test

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota/pool"
)

// Properties draw the same cases on every run. Pass -rapid.seed=0 to draw fresh ones.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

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

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if difference := cmp.Diff(want, got, cmpopts.EquateEmpty()); difference != "" {
		t.Errorf("(-want +got):\n%s", difference)
	}
}

var member = map[string]string{"pooled": "yes"}

func newPool(name, hard string) *v1beta2.ResourcePool {
	return &v1beta2.ResourcePool{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)},
		Spec:       v1beta2.ResourcePoolSpec{Selectors: []metav1.LabelSelector{{MatchLabels: member}}, Quota: corev1.ResourceQuotaSpec{Hard: amounts(hard)}},
	}
}

// world stands in for the cluster and the controller. Its pool has the members a, b and c.
type world struct {
	pool.State
	clock int64
}

func newSnapshot(hard string) *world {
	w := &world{State: pool.State{Pool: newPool("shared", hard), Quotas: map[string]*corev1.ResourceQuota{}}}
	for _, name := range []string{"a", "b", "c"} {
		w.Namespaces = append(w.Namespaces, corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: member}})
	}
	return w
}

// add creates the claim "namespace/name", younger than all others.
func (w *world) add(key, claimed string) *v1beta2.ResourcePoolClaim {
	namespace, name, _ := strings.Cut(key, "/")
	w.clock++
	w.Claims = append(w.Claims, v1beta2.ResourcePoolClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(key), CreationTimestamp: metav1.NewTime(time.Unix(w.clock, 0))},
		Spec:       v1beta2.ResourcePoolClaimSpec{Pool: "shared", Claim: amounts(claimed)},
	})
	return w.claim(key)
}

func (w *world) claim(key string) *v1beta2.ResourcePoolClaim {
	return &w.Claims[slices.IndexFunc(w.Claims, func(claim v1beta2.ResourcePoolClaim) bool { return claim.UID == types.UID(key) })]
}

func (w *world) resize(key, claimed string) {
	w.claim(key).Spec.Claim = amounts(claimed)
	w.claim(key).Generation++
}

func (w *world) release(key string) {
	w.claim(key).Annotations = map[string]string{v1beta2.ReleaseAnnotation: "True"}
}

func (w *world) remove(key string) {
	w.Claims = slices.DeleteFunc(w.Claims, func(claim v1beta2.ResourcePoolClaim) bool { return claim.UID == types.UID(key) })
}

func (w *world) useInA(used string) { w.Quotas["a"].Status.Used = amounts(used) }

// measure is Kubernetes' quota controller.
func (w *world) measure(namespace string) {
	if stored := w.Quotas[namespace]; stored != nil {
		stored.Status.Hard = stored.Spec.Hard
		maps.DeleteFunc(stored.Status.Used, func(name corev1.ResourceName, _ resource.Quantity) bool {
			_, limited := stored.Spec.Hard[name]
			return !limited
		})
	}
}

// writes returns the controller's writes for a plan, in its order.
func (w *world) writes(plan *pool.Plan) []func() {
	record := plan.Record()
	writes := []func(){func() { w.Pool.Status = record }}
	for _, namespace := range w.Namespaces {
		writes = append(writes, func() {
			wanted := plan.Quota(namespace.Name)
			if stored := w.Quotas[namespace.Name]; stored != nil {
				wanted.Status = stored.Status
			}
			if w.Quotas[namespace.Name] = wanted; !slices.Contains(plan.Members, namespace.Name) {
				delete(w.Quotas, namespace.Name)
			}
		})
	}
	for _, outcome := range plan.Outcomes {
		claim := outcome.Claim
		writes = append(writes, func() { claim.OwnerReferences = outcome.Owners() }, func() { claim.Status = outcome.Status() }, func() { claim.Annotations = nil })
	}
	return writes
}

func (w *world) plan() *pool.Plan {
	plan, err := pool.Allocate(w.State)
	if err != nil {
		panic(err)
	}
	return plan
}

// settle runs as many passes as it takes for a share to go from one namespace to the next.
func (w *world) settle() {
	for range 4 {
		for _, write := range w.writes(w.plan()) {
			write()
		}
		for namespace := range w.Quotas {
			w.measure(namespace)
		}
	}
}

type phases = map[types.UID]pool.Phase

func (w *world) phases() phases {
	all := phases{}
	for _, outcome := range w.plan().Outcomes {
		all[outcome.Claim.UID] = outcome.Phase
	}
	return all
}
