package custom_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota/custom"
)

func compile(t rapid.TB, spec string) (*custom.Formula, error) {
	var declared v1beta2.CustomQuotaSpec
	if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &declared); err != nil {
		t.Fatal(err)
	}
	var c policy.Compiler
	formula := custom.Compile(&c, &declared)
	return formula, c.Problems.ToAggregate()
}

func thing(t rapid.TB, fields string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{apiVersion: v1, kind: Thing, "+fields+"}"), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestWhatASourceReads(t *testing.T) {
	object := thing(t, `metadata: {labels: {tier: gold}}, size: 1Gi, count: 3, half: 0.5, debt: -2, idle: "False", word: hidden, vast: "1e999999999",
		parts: [{name: a=b, cpu: 100m}, {name: c, cpu: 1}]`)
	where := func(selectors string) string { return "op: count, selectors: [" + selectors + "]" }
	for source, want := range map[string]string{
		`op: count`:             "1",
		`path: .size`:           "1Gi",
		`path: .half`:           "500m",
		`path: .debt`:           "0",
		`path: ".parts[*].cpu"`: "1100m",
		`op: sub, path: .count`: "0",
		`path: .absent`:         "finds nothing",
		`path: .word`:           "no quantity",
		`path: .vast`:           "no quantity",

		`cel: "quantity(object.size)"`:                           "1Gi",
		`cel: "object.parts.map(p, quantity(string(p.cpu)))"`:    "1100m",
		`cel: "object.parts.map(p, false, quantity(p.cpu))"`:     "empty list",
		`cel: "quantity(object.absent)"`:                         "no such key: absent",
		`cel: "quantity(object[object.word])"`:                   "wrong type or form",
		`cel: "quantity(object.vast)"`:                           "wrong type or form",
		where(`{matchLabels: {tier: tin}}`):                      "0",
		where(`{matchLabels: {tier: tin}}, {}`):                  "1",
		where(`{fieldSelectors: [.count==3, ".word='hidden'"]}`): "1",

		where(`{fieldSelectors: [.count!=3]}`):                                "0",
		where(`{fieldSelectors: [.absent=, .count]}`):                         "1",
		where(`{fieldSelectors: [.idle]}`):                                    "0",
		where(`{fieldSelectors: [".parts[?(@.name=='a=b')].cpu=100m"]}`):      "1",
		where(`{fieldSelectors: [".word[?(@.a=='b')]"]}`):                     "does not fit",
		where(`{celExpressions: ["object.count > 3"]}`):                       "0",
		where(`{fieldSelectors: [.idle], celExpressions: ["object.a == 1"]}`): "0",
	} {
		formula, err := compile(t, "limit: 1, sources: [{kind: Thing, "+source+"}]")
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		count := countOf(t, formula, object)
		if fault := count.Fault(); fault == nil && count.Total.String() != want {
			t.Errorf("%s: got %s, want %s", source, &count.Total, want)
		} else if fault != nil && (len(want) < 6 || !strings.Contains(fault.Error(), want) || strings.Contains(fault.Error(), "hidden")) {
			t.Errorf("%s: got %v, want %s and nothing of the object", source, fault, want)
		}
	}
}

func TestBadSpecsAreNamed(t *testing.T) {
	for source, want := range map[string]string{
		`kind: "*", op: count`:                                        "must name one type",
		`kind: Thing, op: count, path: .a`:                            "neither path nor cel",
		`kind: Thing`:                                                 "exactly one",
		`kind: Thing, path: a`:                                        "starts with a dot",
		`kind: Thing, path: ".a}{.b"`:                                 "no braces",
		`kind: Thing, path: ".a["`:                                    "sources[0].path",
		`kind: Thing, cel: object.a`:                                  "must yield a quantity",
		`kind: Thing, cel: "quantity("`:                               "Syntax error",
		`kind: Thing, path: .a, selectors: [{fieldSelectors: [a=b]}]`: "fieldSelectors[0]",
	} {
		formula, err := compile(t, "limit: 0, sources: [{"+source+"}]")
		if text := fmt.Sprint(err); !strings.Contains(text, want) || !strings.Contains(text, "must be above zero") {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
		if strings.Contains(source, "Thing") && countOf(t, formula, thing(t, "a: 1")).Fault() == nil {
			t.Errorf("%s measures an object", source)
		}
	}
}

func TestObjectsOutsideTheScopeOrOnTheirWayOutDoNotCount(t *testing.T) {
	formula, _ := compile(t, "limit: 1, scopeSelectors: [{matchLabels: {a: b}}], sources: [{kind: Thing, op: count}]")
	for metadata, want := range map[string]bool{
		`labels: {a: b}`: true,
		`labels: {a: c}`: false,
		`labels: {a: b}, deletionTimestamp: "2030-01-01T00:00:00Z"`:                  false,
		`labels: {a: b}, deletionTimestamp: "2030-01-01T00:00:00Z", finalizers: [f]`: true,
	} {
		if got := countOf(t, formula, thing(t, "metadata: {"+metadata+"}")).Shares[0].Matches; got != want {
			t.Errorf("%s: got %v", metadata, got)
		}
	}
}

// Admission charges an object its own share, which is safe only if adding it raises the total by no more.
func TestAnObjectAddsAtMostItsShare(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sources := rapid.SliceOfN(rapid.SampledFrom([]string{"path: .a", "path: .b", "op: sub, path: .a", "op: sub, path: .b", "op: count"}), 1, 5).Draw(t, "sources")
		formula, _ := compile(t, "limit: 1, sources: [{kind: Thing, "+strings.Join(sources, "}, {kind: Thing, ")+"}]")
		var objects []*unstructured.Unstructured
		for range rapid.IntRange(1, 5).Draw(t, "objects") {
			objects = append(objects, thing(t, fmt.Sprintf("a: %d, b: %d", rapid.IntRange(-2, 9).Draw(t, "a"), rapid.IntRange(-2, 9).Draw(t, "b"))))
		}
		all, others := countOf(t, formula, objects...), countOf(t, formula, objects[1:]...)
		if total := all.Total.Value(); total < 0 || total > others.Total.Value()+all.Shares[0].Amount.Value() {
			t.Fatalf("a share of %s took the total from %s to %d", &all.Shares[0].Amount, &others.Total, total)
		}
	})
}

func countOf(t rapid.TB, formula *custom.Formula, objects ...*unstructured.Unstructured) custom.Count {
	t.Helper()
	count, err := formula.Count(context.Background(), objects...)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return count
}

func TestEachVersionOfAnObjectIsMeasuredOnce(t *testing.T) {
	formula, err := compile(t, `limit: 9, sources: [{kind: Thing, path: .size}]`)
	if err != nil {
		t.Fatal(err)
	}
	// Only a second measurement could see the other size.
	at := func(version, size string) *unstructured.Unstructured {
		return thing(t, `metadata: {uid: u, resourceVersion: "`+version+`"}, size: `+size)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := formula.Count(ended, at("1", "7")); !errors.Is(err, context.Canceled) {
		t.Errorf("after the context has ended: got %v", err)
	}
	for _, step := range [][3]string{{"1", "1", "1"}, {"1", "2", "1"}, {"2", "3", "3"}, {"", "4", "4"}, {"", "5", "5"}, {"2", "6", "6"}} {
		if got := countOf(t, formula, at(step[0], step[1])).Total; got.String() != step[2] {
			t.Errorf("%v: got %s", step, &got)
		}
	}
	if written, err := formula.Measure(t.Context(), at("2", "8")); err != nil || written.Amount.String() != "8" {
		t.Errorf("an update, which still has the old version: got %s and %v", &written.Amount, err)
	}
}
