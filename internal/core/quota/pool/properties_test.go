package pool_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/internal/core/quota/pool"
)

func drawAmounts(t *rapid.T, least, most int) string {
	var text string
	for _, name := range rapid.SampledFrom([][]string{{"cpu"}, {"pods"}, {"cpu", "pods"}}).Draw(t, "resources") {
		text += fmt.Sprintf("%s=%d ", name, rapid.IntRange(least, most).Draw(t, name))
	}
	return text
}

// Users edit claims without admission, which may always lag behind usage. The controller dies after any
// write, and Kubernetes takes its time to enforce each quota.
func TestNoSeriesOfChangesOverdrawsAPool(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newSnapshot("cpu=10 pods=10")
		w.Pool.Spec.Defaults = amounts(fmt.Sprintf("cpu=%d pods=0", rapid.IntRange(0, 1).Draw(t, "default")))
		w.Pool.Spec.Config.OrderedQueue = rapid.Bool().Draw(t, "ordered")
		w.settle()
		namespaces := rapid.SampledFrom(w.Pool.Status.Namespaces)
		onClaim := func(change func(t *rapid.T, key string)) func(*rapid.T) {
			return func(t *rapid.T) {
				if len(w.Claims) > 0 {
					change(t, string(w.Claims[rapid.IntRange(0, len(w.Claims)-1).Draw(t, "claim")].UID))
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"create":  func(t *rapid.T) { w.add(fmt.Sprint(namespaces.Draw(t, "in"), "/", w.clock), drawAmounts(t, -1, 8)) },
			"resize":  onClaim(func(t *rapid.T, key string) { w.resize(key, drawAmounts(t, -1, 12)) }),
			"release": onClaim(func(_ *rapid.T, key string) { w.release(key) }),
			"delete":  onClaim(func(_ *rapid.T, key string) { w.remove(key) }),
			"fill": func(t *rapid.T) {
				status := &w.Quotas[namespaces.Draw(t, "in")].Status
				status.Used = quota.Max(status.Used, status.Hard)
			},
			"drain": func(t *rapid.T) {
				status := &w.Quotas[namespaces.Draw(t, "in")].Status
				status.Used = quota.SubtractWithNonNegativeResult(status.Used, amounts(drawAmounts(t, 1, 10)))
			},
			"measure": func(t *rapid.T) { w.measure(namespaces.Draw(t, "in")) },
			"settle":  func(*rapid.T) { w.settle() },
			"crash": func(t *rapid.T) {
				plan := w.plan()
				checkNoShareIsLost(t, w, plan)
				writes := w.writes(plan)
				for _, write := range writes[:rapid.IntRange(1, len(writes)).Draw(t, "writes")] {
					write()
				}
			},
			"": func(t *rapid.T) { checkFigures(t, w) },
		})

		w.settle()
		checkFigures(t, w)
		checkIdle(t, w)
	})
}

func checkFigures(t *rapid.T, w *world) {
	status := w.Pool.Status
	var allocated, withheld, reachable corev1.ResourceList
	seen := map[types.UID]bool{}
	figures := slices.AppendSeq([]corev1.ResourceList{status.Allocation.Used, status.Allocation.Available}, maps.Values(status.Withheld))
	for _, namespace := range status.Namespaces {
		for _, share := range status.Claims[namespace] {
			if seen[share.UID] {
				t.Fatalf("%s is allocated twice", share.UID)
			}
			seen[share.UID], allocated, figures = true, quota.Add(allocated, share.Claims), append(figures, share.Claims)
		}
		stored := w.Quotas[namespace]
		reach := quota.Max(stored.Status.Used, quota.Max(stored.Status.Hard, stored.Spec.Hard))
		reachable = quota.Add(reachable, quota.SubtractWithNonNegativeResult(reach, w.Pool.Spec.Defaults))
		withheld, figures = quota.Add(withheld, status.Withheld[namespace]), append(figures, stored.Spec.Hard)
	}
	for name, exhaustion := range status.Exhaustions {
		figures = append(figures, corev1.ResourceList{name: exhaustion.Available}, corev1.ResourceList{name: exhaustion.Requesting})
	}
	for _, figure := range figures {
		if len(quota.IsNegative(figure)) > 0 {
			t.Fatalf("negative figure %s", spell(figure))
		}
	}
	for what, total := range map[string]corev1.ResourceList{"the record charges": quota.Add(allocated, withheld), "workloads can use": reachable} {
		if fits, _ := quota.LessThanOrEqual(total, w.Pool.Spec.Quota.Hard); !fits {
			t.Fatalf("%s %s", what, spell(total))
		}
	}
	if total := quota.Add(allocated, status.Allocation.Available); !quota.Equals(total, w.Pool.Spec.Quota.Hard) {
		t.Fatalf("allocated and available add up to %s", spell(total))
	}
}

func checkNoShareIsLost(t *rapid.T, w *world, plan *pool.Plan) {
	for _, share := range plan.Revoked() {
		for _, claim := range w.Claims {
			if claim.UID == share.UID && quota.Equals(claim.Spec.Claim, share.Claims) && !pool.AsksForRelease(&claim) {
				t.Fatalf("%s lost its share without a change", share.UID)
			}
		}
	}
}

func checkIdle(t *rapid.T, w *world) {
	plan := w.plan()
	same := func(what string, unchanged bool) {
		if !unchanged {
			t.Fatalf("a settled pool still changes %s", what)
		}
	}
	same("its record", equality.Semantic.DeepEqual(plan.Record(), w.Pool.Status))
	for namespace, stored := range w.Quotas {
		same("the quota in "+namespace, equality.Semantic.DeepEqual(plan.Quota(namespace).Spec, stored.Spec))
	}
	for _, outcome := range plan.Outcomes {
		same(string(outcome.Claim.UID), equality.Semantic.DeepEqual(outcome.Status(), outcome.Claim.Status))
	}
}
