package tenancy_test

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func TestATenantFindsExactlyTheTenantOwnersThatMatch(t *testing.T) {
	anyKey, anyValue := rapid.SampledFrom([]string{"a", "b", v1beta2.TenantObjectLabel}), rapid.SampledFrom([]string{"", "oil", "gas"})
	anyTerm := rapid.Custom(func(t *rapid.T) metav1.LabelSelectorRequirement {
		term := metav1.LabelSelectorRequirement{Key: anyKey.Draw(t, "key"), Values: rapid.SliceOfN(anyValue, 0, 2).Draw(t, "values")}
		operators := []metav1.LabelSelectorOperator{metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn}
		if len(term.Values) == 0 {
			operators = []metav1.LabelSelectorOperator{metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist}
		}
		term.Operator = rapid.SampledFrom(operators).Draw(t, "operator")
		return term
	})
	rapid.Check(t, func(t *rapid.T) {
		declared := metav1.LabelSelector{
			MatchLabels: rapid.MapOfN(anyKey, anyValue, 0, 1).Draw(t, "labels"), MatchExpressions: rapid.SliceOfN(anyTerm, 0, 2).Draw(t, "terms"),
		}
		selector, err := metav1.LabelSelectorAsSelector(&declared)
		if err != nil {
			t.Fatal(err)
		}
		model := tenancy.NewModel("")
		model.SetTenant(&v1beta2.Tenant{
			ObjectMeta: metav1.ObjectMeta{Name: "oil"},
			Spec:       v1beta2.TenantSpec{Permissions: &v1beta2.Permissions{MatchOwners: []metav1.LabelSelector{declared}}},
		})
		for range 12 {
			changed := &v1beta2.TenantOwner{ObjectMeta: metav1.ObjectMeta{
				Name: fmt.Sprint(rapid.IntRange(0, 3).Draw(t, "name")), Labels: rapid.MapOf(anyKey, anyValue).Draw(t, "labels"),
			}}
			changed.Spec.Subject = tenancy.Account(changed.Name)
			model.SetTenantOwner(changed)
			if rapid.IntRange(0, 3).Draw(t, "removed") == 3 {
				model.RemoveTenantOwner(changed)
			}
			var want, got []string
			for _, stored := range model.TenantOwners() {
				if stored.Labels[v1beta2.TenantObjectLabel] == "oil" || (len(stored.Labels) > 0 && selector.Matches(labels.Set(stored.Labels))) {
					want = append(want, stored.Name)
				}
			}
			for _, found := range model.Owners("oil") {
				got = append(got, found.Name)
			}
			slices.Sort(want)
			if !slices.Equal(got, want) {
				t.Fatalf("the owners are %q, want %q", got, want)
			}
		}
	})
}
