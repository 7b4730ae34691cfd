package pool

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	quota "k8s.io/apiserver/pkg/quota/v1"
)

// excess returns a less b, without the resources of which nothing is left.
func excess(a, b corev1.ResourceList) corev1.ResourceList {
	return quota.RemoveZeros(quota.SubtractWithNonNegativeResult(a, b))
}

// overlap returns the smaller of a and b for each resource.
func overlap(a, b corev1.ResourceList) corev1.ResourceList { return excess(a, excess(a, b)) }

// orZero returns the amounts, with a zero for each resource of others that they lack.
func orZero(amounts, others corev1.ResourceList) corev1.ResourceList {
	filled := corev1.ResourceList{}
	for name := range others {
		filled[name] = resource.Quantity{}
	}
	maps.Copy(filled, amounts)
	return filled
}

// magnitude adds up amounts as plain numbers.
func magnitude(amounts corev1.ResourceList) *resource.Quantity {
	var sum resource.Quantity
	for _, amount := range amounts {
		sum.Add(amount)
	}
	return &sum
}

// shortOf returns the resources that keep a request from fitting. One that has run out is short even for a request of zero.
func shortOf(request, free corev1.ResourceList) []corev1.ResourceName {
	return slices.DeleteFunc(namesOf(request), func(name corev1.ResourceName) bool {
		left := free[name]
		return left.Sign() > 0 && left.Cmp(request[name]) >= 0
	})
}

func namesOf(amounts corev1.ResourceList) []corev1.ResourceName {
	return slices.Sorted(maps.Keys(amounts))
}

func text(amount resource.Quantity) string { return amount.String() }
