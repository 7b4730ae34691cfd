package pool_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota/pool"
)

func fieldsOf(problems field.ErrorList) string {
	var fields []string
	for _, problem := range problems {
		fields = append(fields, problem.Field)
	}
	return strings.Join(fields, " ")
}

func TestCheck(t *testing.T) {
	for manifest, want := range map[string]struct {
		Problems string
		Warnings int
	}{
		`spec: {selectors: [{matchLabels: {a: b}}], quota: {hard: {cpu: 0.5, pods: 0}}}`: {},
		`spec: {selectors: [{}, {matchLabels: {}}]}`:                                     {Warnings: 2},
		`spec: {selectors: [{matchExpressions: [{key: a, operator: In}]}]}`:              {Problems: "spec.selectors[0].matchExpressions[0].values"},
		`spec: {quota: {hard: {cpu: -1}}, defaults: {count/jobs.batch: 1.5}}`:            {Problems: "spec.quota.hard[cpu] spec.defaults[count/jobs.batch]"},
		`metadata: {name: ` + strings.Repeat("a", 63) + `}`:                              {},
		`metadata: {name: ` + strings.Repeat("a", 64) + `}`:                              {Problems: "metadata.name"},
	} {
		t.Run(manifest, func(t *testing.T) {
			var object v1beta2.ResourcePool
			if err := yaml.UnmarshalStrict([]byte(manifest), &object); err != nil {
				t.Fatal(err)
			}
			findings := pool.Check(&object)
			equal(t, fieldsOf(findings.Problems), want.Problems)
			equal(t, len(findings.Warnings), want.Warnings)
		})
	}
}

func TestCheckClaim(t *testing.T) {
	for _, test := range []struct{ pool, claimed, want string }{
		{"", "cpu=0.5 memory=7Ei pods=0", ""},
		{"shared", "cpu=-1m memory=1e19 pods=1.5", "spec.claim[cpu] spec.claim[memory] spec.claim[pods]"},
		{"a/b", "cpu=1", "spec.pool"},
	} {
		claim := &v1beta2.ResourcePoolClaim{Spec: v1beta2.ResourcePoolClaimSpec{Pool: test.pool, Claim: amounts(test.claimed)}}
		equal(t, fieldsOf(pool.CheckClaim(claim).Problems), test.want)
	}
}

func TestEmptySelectorsSelectNothing(t *testing.T) {
	w := newSnapshot("cpu=1")
	w.Pool.Spec.Selectors = []metav1.LabelSelector{{}, {MatchLabels: map[string]string{}}}
	equal(t, pool.Members(w.Pool, w.Namespaces...), nil)
	w.Pool.Spec.Selectors = append(w.Pool.Spec.Selectors, metav1.LabelSelector{MatchLabels: member})
	equal(t, pool.Members(w.Pool, w.Namespaces...), []string{"a", "b", "c"})
}

func TestDefaults(t *testing.T) {
	spec := newPool("shared", "cpu=4 pods=4").Spec
	spec.Defaults = amounts("cpu=1 secrets=2")
	equal(t, spell(pool.Defaults(&spec)), "cpu=1 secrets=2")
	spec.Config.DefaultsZero = true
	equal(t, spell(pool.Defaults(&spec)), "cpu=1 pods=0 secrets=2")
}

func TestValidateUpdate(t *testing.T) {
	w := newSnapshot("cpu=10 pods=4")
	w.add("a/x", "cpu=6")
	w.settle()
	for hard, want := range map[string]string{"cpu=6": "", "cpu=20 pods=0": "", "cpu=5999m": "spec.quota.hard[cpu]", "pods=4": "spec.quota.hard[cpu]"} {
		t.Run(hard, func(t *testing.T) { equal(t, fieldsOf(pool.ValidateUpdate(w.Pool, newPool("shared", hard))), want) })
	}
}

func TestValidateClaimChange(t *testing.T) {
	w := newSnapshot("cpu=10")
	w.add("a/busy", "cpu=1")
	w.add("b/idle", "cpu=1")
	w.settle()
	w.useInA("cpu=1")
	w.settle()
	changed := func(name, claimed string) *v1beta2.ResourcePoolClaim {
		return &v1beta2.ResourcePoolClaim{Spec: v1beta2.ResourcePoolClaimSpec{Pool: name, Claim: amounts(claimed)}}
	}
	for updated, want := range map[*v1beta2.ResourcePoolClaim]string{
		nil: "spec.claim", changed("shared", "cpu=1000m"): "", changed("shared", "cpu=2"): "spec.claim", changed("other", "cpu=1"): "spec.pool",
	} {
		equal(t, fieldsOf(pool.ValidateClaimChange(w.claim("a/busy"), updated)), want)
		equal(t, fieldsOf(pool.ValidateClaimChange(w.claim("b/idle"), updated)), "")
	}
}

func TestChoose(t *testing.T) {
	w := newSnapshot("cpu=10")
	w.add("a/x", "cpu=8")
	w.settle()
	foreign := newPool("foreign", "cpu=99 pods=99 memory=1Gi")
	foreign.Spec.Selectors = nil
	pools := []v1beta2.ResourcePool{*newPool("wide", "cpu=5 pods=4"), *w.Pool, *foreign}
	for claimed, want := range map[string]string{"cpu=2": "shared", "cpu=3": "wide", "cpu=50": "shared", "cpu=1 pods=9": "wide", "memory=1": ""} {
		t.Run(claimed, func(t *testing.T) {
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "b", Labels: member}}
			equal(t, pool.Choose(pools, newSnapshot("").add("b/y", claimed), namespace), want)
		})
	}
	equal(t, pool.Choose(pools, newSnapshot("").add("a/x", "cpu=4"), &w.Namespaces[0]), "shared")
}
