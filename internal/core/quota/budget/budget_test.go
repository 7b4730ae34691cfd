package budget_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestWhichBudgetsBindANamespace(t *testing.T) {
	model := tenancy.NewModel("")
	model.SetTenant(parse[v1beta2.Tenant](t, `metadata: {name: oil, uid: u}, spec: {resourceQuotas: {items: [{hard: {pods: 1, cpu: 1}}]}}`))
	model.SetTenant(
		parse[v1beta2.Tenant](t, `metadata: {name: gas, uid: u}, spec: {resourceQuotas: {scope: Namespace, items: [{hard: {pods: 1}}]}}`))
	registry := budget.NewRegistry(model, "own")
	for name, selectors := range map[string]string{
		"none": `[]`, "blank": `[{}]`, "either": `[{matchLabels: {a: b}}, {matchLabels: {c: d}}]`,
		"rule": `[{matchLabels: {capsule.clastix.io/tenant: oil, a: b}}]`,
	} {
		registry.Set(budget.CompileGlobal(parse[v1beta2.GlobalResourceQuota](t,
			fmt.Sprintf(`metadata: {name: %s}, spec: {namespaceSelectors: %s, quota: {hard: {pods: 1}}}`, name, selectors))))
	}
	registry.Set(budget.CompileCustom(parse[v1beta2.CustomQuota](t, `metadata: {name: local, namespace: home}, spec: {limit: 2}`)))
	member := func(tenant, labels string) string {
		return fmt.Sprintf(
			`name: a, labels: {capsule.clastix.io/tenant: %s, %s}, ownerReferences: [{apiVersion: capsule.clastix.io/v1beta2, kind: Tenant, name: %[1]s, uid: u}]`, tenant, labels)
	}
	expect := func(namespace, want string, marked bool) {
		t.Helper()
		var names []string
		for _, b := range registry.Binding(parse[metav1.ObjectMeta](t, namespace)) {
			names = append(names, b.Ref.Name)
		}
		if needsMark := registry.NeedsLabel(parse[metav1.ObjectMeta](t, namespace), served.Resources{}); strings.Join(names, " ") != want ||
			needsMark != marked {
			t.Errorf("%s: got %v and %v, want %s and %v", namespace, names, needsMark, want, marked)
		}
	}
	expect(`name: a`, "", false)
	expect(`name: a, labels: {c: d}`, "either", true)
	expect(`name: kube-system, labels: {c: d}`, "", false)
	expect(`name: own, labels: {c: d}`, "", false)
	expect(member("oil", ""), "oil", false)
	expect(member("gas", ""), "", false)
	expect(member("oil", "a: b"), "oil either rule", true)

	registry.Set(budget.CompileGlobalCustom(parse[v1beta2.GlobalCustomQuota](t, `metadata: {name: wide}, spec: {limit: 3}`)))
	expect(`name: a`, "wide", false)
	registry.Set(budget.CompileGlobalCustom(
		parse[v1beta2.GlobalCustomQuota](t, `metadata: {name: all}, spec: {limit: 2, namespaceSelectors: [{matchLabels: {}}]}`)))
	expect(`name: home`, "all local wide", true)
	if cluster := registry.Binding(nil); len(cluster) != 1 || cluster[0].Ref.Name != "wide" {
		t.Errorf("cluster-scoped objects are bound by %v", cluster)
	}
	registry.ReportOnly = true
	expect(`name: home`, "", false)
}

func TestACustomMeter(t *testing.T) {
	meter := budget.CompileCustom(
		parse[v1beta2.CustomQuota](t, `spec: {limit: 9, sources: [{kind: A, path: .a}, {kind: A, op: sub, path: .b}]}`)).Budgets[0].Evaluator
	object := func(fields string) metav1.Object {
		return parse[unstructured.Unstructured](t, "apiVersion: v1, kind: A, "+fields)
	}
	for _, c := range []struct {
		old, updated   string
		grows, refused bool
	}{
		{old: "a: 1, b: 0", updated: "a: 2, b: 0", grows: true},
		{old: "a: 2, b: 0", updated: "a: 2, b: 1"},
		{old: "a: 2, b: 0", updated: "b: 0", refused: true},
		{old: "b: 0", updated: "b: 0, c: 1"},
		{old: "a: 1", updated: "a: 2", refused: true},
		{old: "b: 0", updated: "a: 1, b: 0", grows: true},
	} {
		if charge, err := meter.Charge(t.Context(), budget.Write{Old: object(c.old), New: object(c.updated)}, time.Time{}); charge.Grows != c.grows ||
			(err != nil) != c.refused {
			t.Errorf("%+v: got %+v, %v", c, charge, err)
		}
	}
	stored, err := meter.Tally(t.Context(), []metav1.Object{object("metadata: {name: a}, a: 5, b: 0"), object("metadata: {name: b}, a: 0, b: 2")},
		time.Time{})
	if used := (quota.Ledger{}).Used(stored)[budget.Amount]; err != nil || used.Value() != 3 {
		t.Errorf("one object's subtraction left %s, %v", &used, err)
	}
}

func TestEditsOfAGlobalQuota(t *testing.T) {
	old, used := parse[v1beta2.GlobalResourceQuotaSpec](t, `quota: {hard: {pods: 5, cpu: 1, secrets: 1}}`), *parse[corev1.ResourceList](t,
		`pods: 3, cpu: 2`)
	for edit, want := range map[string][]string{
		`quota: {hard: {pods: 3, cpu: 1}}`:                                       nil,
		`quota: {hard: {pods: 2}}`:                                               {"hard[cpu]", "hard[pods]"},
		`quota: {hard: {pods: 6, cpu: 1, secrets: 1}}, namespaceSelectors: [{}]`: nil,
		`quota: {hard: {pods: 4, cpu: 1, secrets: 1}}, namespaceSelectors: [{}]`: {"hard[pods]"},
	} {
		var got []string
		for _, problem := range budget.ValidateGlobalEdit(field.NewPath("hard"), old, parse[v1beta2.GlobalResourceQuotaSpec](t, edit), used) {
			got = append(got, problem.Field)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", edit, got, want)
		}
	}
}

func TestEditsOfACustomQuota(t *testing.T) {
	old := parse[v1beta2.CustomQuotaSpec](t, `limit: 2, sources: [{kind: A, path: .a}]`)
	for edit, want := range map[string]int{
		`limit: 3, sources: [{apiVersion: v1, kind: A, op: add, path: .a, selectors: [{}]}]`: 0,
		`limit: 1, sources: [{kind: A, path: .a}]`:                                           1,
		`limit: 1, sources: [{kind: B, path: .a}]`:                                           2,
	} {
		updated := parse[v1beta2.CustomQuotaSpec](t, edit)
		if got := budget.ValidateCustomEdit(old, updated, v1beta2.CustomQuotaUsage{Used: resource.MustParse("4")}); len(got) != want {
			t.Errorf("%s: got %v", edit, got)
		}
		if got := budget.ValidateCustomEdit(old, updated, v1beta2.CustomQuotaUsage{}); len(got) > 0 {
			t.Errorf("%s: an unused quota got %v", edit, got)
		}
	}
}
