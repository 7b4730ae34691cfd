package pool_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota/pool"
)

const detached, short, queued, unused, needed = pool.Detached, pool.Short, pool.Queued, pool.Unused, pool.Needed

func TestTheQueue(t *testing.T) {
	for name, test := range map[string]struct {
		ordered bool
		claims  []string
		want    []pool.Phase
	}{
		"to the last unit":                     {claims: []string{"cpu=6", "cpu=4", "cpu=1m"}, want: []pool.Phase{unused, unused, short}},
		"whole or not at all":                  {claims: []string{"cpu=1 pods=5", "cpu=10"}, want: []pool.Phase{short, unused}},
		"zero fits only while some is free":    {claims: []string{"cpu=0", "cpu=10", "cpu=0"}, want: []pool.Phase{unused, unused, short}},
		"a younger claim overtakes":            {claims: []string{"cpu=11", "cpu=1"}, want: []pool.Phase{short, unused}},
		"but not in an ordered queue":          {ordered: true, claims: []string{"cpu=11", "cpu=1", "cpu=12"}, want: []pool.Phase{short, queued, queued}},
		"unless it is for another resource":    {ordered: true, claims: []string{"cpu=11 pods=1", "pods=4"}, want: []pool.Phase{short, unused}},
		"a negative amount enlarges nothing":   {claims: []string{"cpu=-5", "cpu=11"}, want: []pool.Phase{detached, short}},
		"a resource that is not offered":       {ordered: true, claims: []string{"cpu=11 memory=1", "cpu=1"}, want: []pool.Phase{detached, unused}},
		"an absurd amount is never added to":   {claims: []string{"cpu=1e999999999"}, want: []pool.Phase{detached}},
		"a queued claim holds its own place":   {ordered: true, claims: []string{"cpu=11", "cpu=1 pods=5", "pods=1"}, want: []pool.Phase{short, queued, queued}},
		"a fraction would break its own quota": {claims: []string{"pods=0.5"}, want: []pool.Phase{detached}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newSnapshot("cpu=10 pods=4")
			w.Pool.Spec.Config.OrderedQueue = test.ordered
			for i, claimed := range test.claims {
				// Names sort against age.
				w.add(fmt.Sprintf("%c/%d", 'a'+i, 9-i), claimed)
			}
			var got []pool.Phase
			for _, outcome := range w.plan().Outcomes {
				got = append(got, outcome.Phase)
			}
			equal(t, got, test.want)
		})
	}
}

func TestClaimsOfOneAgeGoByNameAndThenNamespace(t *testing.T) {
	w := newSnapshot("cpu=1")
	for _, key := range []string{"a/y", "c/x", "b/x"} {
		w.add(key, "cpu=1").CreationTimestamp = metav1.Time{}
	}
	equal(t, w.phases(), phases{"b/x": unused, "c/x": short, "a/y": short})
}

func TestChangesToAFullPool(t *testing.T) {
	inUse := func(change func(*world)) func(*world) {
		return func(w *world) {
			w.useInA("cpu=5")
			w.settle()
			change(w)
		}
	}
	releaseAndSettle := func(w *world) {
		w.release("a/x")
		w.settle()
	}
	for name, test := range map[string]struct {
		change   func(*world)
		x, y, z  pool.Phase
		withheld string
	}{
		"none":                        {func(*world) {}, unused, short, unused, ""},
		"more capacity":               {func(w *world) { w.Pool.Spec.Quota.Hard = amounts("cpu=15") }, unused, unused, unused, ""},
		"less capacity preempts none": {func(w *world) { w.Pool.Spec.Quota.Hard = amounts("cpu=1") }, unused, short, unused, ""},
		"shrinking frees the rest":    {func(w *world) { w.resize("a/x", "cpu=1") }, unused, unused, unused, ""},
		"growing skips the queue":     {func(w *world) { w.Pool.Spec.Config.OrderedQueue = true; w.resize("c/z", "cpu=4") }, unused, short, unused, ""},
		"growing too far loses all":   {func(w *world) { w.resize("a/x", "cpu=50") }, short, unused, unused, ""},
		"but not what is in use":      {inUse(func(w *world) { w.resize("a/x", "cpu=50") }), short, short, unused, "cpu=5"},
		"a namespace leaves":          {func(w *world) { w.Namespaces[0].Labels = nil }, detached, unused, unused, ""},
		"a namespace terminates":      {func(w *world) { w.Namespaces[0].DeletionTimestamp = &metav1.Time{} }, detached, unused, unused, ""},
		"a claim terminates":          {func(w *world) { w.claim("a/x").DeletionTimestamp = &metav1.Time{} }, detached, unused, unused, ""},
		"the pool terminates":         {func(w *world) { w.Pool.DeletionTimestamp = &metav1.Time{} }, detached, detached, detached, ""},
		"a release withholds usage":   {inUse(releaseAndSettle), detached, short, unused, "cpu=5"},
		"until it ends":               {inUse(func(w *world) { releaseAndSettle(w); w.useInA("cpu=1") }), detached, unused, unused, "cpu=1"},
		"defaults cover usage":        {inUse(func(w *world) { w.Pool.Spec.Defaults = amounts("cpu=4"); w.release("a/x") }), detached, unused, unused, "cpu=1"},
		"an edit undoes a release":    {inUse(func(w *world) { releaseAndSettle(w); w.resize("a/x", "cpu=7") }), needed, short, unused, ""},
		"and so does a new capacity":  {inUse(func(w *world) { releaseAndSettle(w); w.Pool.Spec.Quota.Hard = amounts("cpu=11") }), needed, short, unused, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newSnapshot("cpu=10")
			w.add("a/x", "cpu=6")
			w.add("b/y", "cpu=5")
			w.add("c/z", "cpu=3")
			w.settle()
			test.change(w)
			w.settle()
			equal(t, w.phases(), phases{"a/x": test.x, "b/y": test.y, "c/z": test.z})
			equal(t, spell(w.Pool.Status.Withheld["a"]), test.withheld)
		})
	}
}

func TestAShareMovesOnOnlyOnceItsQuotaIsEnforced(t *testing.T) {
	w := newSnapshot("cpu=10")
	w.add("a/x", "cpu=10")
	w.add("b/y", "cpu=10")
	w.settle()
	w.remove("a/x")
	equal(t, w.plan().Revoked(), w.Pool.Status.Claims["a"])
	for _, write := range w.writes(w.plan()) {
		write()
	}
	equal(t, w.phases(), phases{"b/y": short})

	lowered := w.Quotas["a"]
	delete(w.Quotas, "a")
	equal(t, w.phases(), phases{"b/y": short})

	w.Quotas["a"] = lowered
	w.measure("a")
	equal(t, w.phases(), phases{"b/y": unused})
	w.settle()
	equal(t, spell(w.Quotas["a"].Spec.Hard), "")
}

func TestAFreedShareGoesToTheOldestClaimInAnyNamespace(t *testing.T) {
	w := newSnapshot("cpu=10")
	for _, key := range []string{"a/x", "b/older", "a/younger"} {
		w.add(key, "cpu=10")
	}
	w.settle()
	w.remove("a/x")
	w.settle()
	equal(t, w.phases(), phases{"b/older": unused, "a/younger": short})
}

func TestWhichClaimsAreInUse(t *testing.T) {
	for used, want := range map[string]phases{
		"":             {"a/small": unused, "a/large": unused, "a/pods": unused},
		"memory=1Gi":   {"a/small": unused, "a/large": unused, "a/pods": unused},
		"cpu=1":        {"a/small": needed, "a/large": unused, "a/pods": unused},
		"cpu=3":        {"a/small": unused, "a/large": needed, "a/pods": unused},
		"cpu=6":        {"a/small": needed, "a/large": needed, "a/pods": unused},
		"cpu=1 pods=1": {"a/small": unused, "a/large": unused, "a/pods": needed},
		"cpu=99":       {"a/small": needed, "a/large": needed, "a/pods": needed},
	} {
		t.Run(used, func(t *testing.T) {
			w := newSnapshot("cpu=10 pods=4")
			w.Pool.Spec.Defaults = amounts("cpu=1 memory=1Gi")
			w.add("a/small", "cpu=2")
			w.add("a/large", "cpu=5")
			w.add("a/pods", "cpu=1 pods=2")
			w.settle()
			w.useInA(used)
			equal(t, w.phases(), want)
		})
	}
}

func TestTheRecordAndTheQuotas(t *testing.T) {
	w := newSnapshot("cpu=10 memory=4Gi pods=4")
	w.Pool.Spec.Defaults = amounts("cpu=1 secrets=0")
	w.Pool.Spec.Config.OrderedQueue = true
	w.add("a/x", "cpu=2 pods=0")
	w.add("a/y", "cpu=500u memory=1Gi")
	w.add("b/short", "cpu=1 memory=5Gi")
	w.add("c/queued", "memory=1Gi")
	w.settle()

	status := w.Pool.Status
	equal(t, []int32{status.ClaimCount, status.NamespaceCount}, []int32{2, 3})
	equal(t, spell(status.Allocation.Used), "cpu=2000500u memory=1Gi pods=0")
	equal(t, spell(status.Allocation.Available), "cpu=7999500u memory=3Gi pods=4")
	equal(t, status.Exhaustions, map[corev1.ResourceName]v1beta2.PoolExhaustion{"memory": {Available: amounts("m=3Gi")["m"], Requesting: amounts("m=5Gi")["m"]}})
	equal(t, meta.IsStatusConditionTrue(status.Conditions, v1beta2.ExhaustedCondition), true)
	equal(t, spell(w.Quotas["a"].Spec.Hard), "cpu=3001m memory=1Gi secrets=0")
	equal(t, spell(w.Quotas["b"].Spec.Hard), "cpu=1 secrets=0")
	for key, want := range map[string]string{"b/short": "memory: requested 5Gi, available 3Gi", "c/queued": "memory: requested 1Gi, queued 5Gi"} {
		equal(t, meta.FindStatusCondition(w.claim(key).Status.Conditions, v1beta2.ExhaustedCondition).Message, want)
	}
}

func TestOwners(t *testing.T) {
	deleting := func(deleteClaims bool) func(*world) {
		return func(w *world) {
			w.Pool.DeletionTimestamp, w.Pool.Spec.Config.DeleteBoundResources = &metav1.Time{}, deleteClaims
		}
	}
	for name, test := range map[string]struct {
		change func(*world)
		want   string
	}{
		"assigned":                  {func(*world) {}, "app shared"},
		"moved":                     {func(w *world) { w.Pool, w.Claims[0].Spec.Pool = newPool("other", "cpu=1"), "other" }, "app other"},
		"moved to no pool":          {func(w *world) { w.Pool, w.Claims[0].Spec.Pool = nil, "other" }, "app"},
		"released":                  {func(w *world) { w.release("a/x") }, "app"},
		"spared by a deletion":      {deleting(false), "app"},
		"deleted with the pool":     {deleting(true), "app shared"},
		"unless released":           {func(w *world) { deleting(true)(w); w.release("a/x") }, "app"},
		"left to garbage collector": {func(w *world) { w.Pool = nil }, "app shared"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newSnapshot("cpu=1")
			w.add("a/x", "cpu=2").OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "ResourcePool", Name: "app"}}
			w.settle()
			test.change(w)
			var names []string
			for _, owner := range w.plan().Outcomes[0].Owners() {
				names = append(names, owner.Name)
			}
			equal(t, strings.Join(names, " "), test.want)
		})
	}
}

func TestAnInvalidPoolGetsNoPlan(t *testing.T) {
	w := newSnapshot("cpu=1")
	w.Pool.Spec.Selectors[0].MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "team", Operator: "Near"}}
	if plan, err := pool.Allocate(w.State); plan != nil || err == nil || !strings.Contains(err.Error(), "spec.selectors[0]") {
		t.Errorf("got %v and %v, want only an error that names the selector", plan, err)
	}
}

func TestAShareStandsUntilItsClaimOrNamespaceChanges(t *testing.T) {
	for name, change := range map[string]func(*world){
		"unchanged": func(*world) {},
		"resized":   func(w *world) { w.resize("a/x", "cpu=2") },
		"released":  func(w *world) { w.release("a/x") },
		"moved":     func(w *world) { w.Claims[0].Spec.Pool = "other" },
		"recreated": func(w *world) { w.Claims[0].UID = "new" },
		"left":      func(w *world) { w.Namespaces[0].Labels = nil },
	} {
		t.Run(name, func(t *testing.T) {
			w := newSnapshot("cpu=5")
			w.add("a/x", "cpu=1")
			w.settle()
			change(w)
			equal(t, pool.ShareIsCurrent(w.Pool, w.Pool.Status.Claims["a"][0], &w.Claims[0], &w.Namespaces[0]), name == "unchanged")
		})
	}
}
