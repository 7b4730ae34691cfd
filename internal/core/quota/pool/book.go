package pool

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	quota "k8s.io/apiserver/pkg/quota/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// book is the arithmetic of one pool. A namespace is charged the larger of what its claims are allocated
// and what it occupies, so a share that is given back stays charged for as long as it may be in use.
type book struct {
	capacity, charged   corev1.ResourceList
	allocated, occupied map[string]corev1.ResourceList
	// used is what each namespace's workloads hold beyond the defaults.
	used map[string]corev1.ResourceList
}

func newBook(capacity corev1.ResourceList) *book {
	type byNamespace = map[string]corev1.ResourceList
	return &book{capacity: capacity, allocated: byNamespace{}, occupied: byNamespace{}, used: byNamespace{}}
}

// recordedBook returns the book as the pool's status has it, with one claim's share credited back.
func recordedBook(pool *v1beta2.ResourcePool, credited types.UID) *book {
	b := newBook(pool.Spec.Quota.Hard)
	for _, namespace := range pool.Status.Namespaces {
		b.occupy(namespace, held(&pool.Status, namespace))
		for _, share := range pool.Status.Claims[namespace] {
			if share.UID != credited {
				b.grant(namespace, share.Claims)
			}
		}
	}
	return b
}

// held returns all that the record charges a namespace with.
func held(record *v1beta2.ResourcePoolStatus, namespace string) corev1.ResourceList {
	sum := record.Withheld[namespace]
	for _, share := range record.Claims[namespace] {
		sum = quota.Add(sum, share.Claims)
	}
	return sum
}

// occupied returns how much of what a namespace holds it uses, or could still begin to use. The API
// server enforces a quota's status, which follows its spec after a while. stored may be nil.
func occupied(held, defaults corev1.ResourceList, stored *corev1.ResourceQuota) corev1.ResourceList {
	if stored == nil {
		return held
	}
	reach := quota.Max(stored.Status.Used, quota.Max(stored.Status.Hard, stored.Spec.Hard))
	result := overlap(held, excess(reach, defaults))
	for name, amount := range held {
		if _, measured := stored.Status.Hard[name]; !measured {
			result[name] = amount
		}
	}
	return result
}

func (b *book) occupy(namespace string, amounts corev1.ResourceList) {
	b.rebook(namespace, func() { b.occupied[namespace] = amounts })
}

func (b *book) grant(namespace string, amounts corev1.ResourceList) {
	b.rebook(namespace, func() { b.allocated[namespace] = quota.Add(b.allocated[namespace], amounts) })
}

func (b *book) revoke(namespace string, amounts corev1.ResourceList) {
	b.rebook(namespace, func() { b.allocated[namespace] = excess(b.allocated[namespace], amounts) })
}

func (b *book) rebook(namespace string, change func()) {
	b.charged = excess(b.charged, quota.Max(b.allocated[namespace], b.occupied[namespace]))
	change()
	b.charged = quota.Add(b.charged, quota.Max(b.allocated[namespace], b.occupied[namespace]))
}

func (b *book) withheld(namespace string) corev1.ResourceList {
	return excess(b.occupied[namespace], b.allocated[namespace])
}

func (b *book) free() corev1.ResourceList { return excess(b.capacity, b.charged) }

// freeFor includes what is withheld on the namespace's own account.
func (b *book) freeFor(namespace string) corev1.ResourceList {
	return excess(quota.Add(b.capacity, b.withheld(namespace)), b.charged)
}

// freeInQueue includes only the part of that which is in use. The rest is about to be free for all, and
// an older claim in another namespace must get its turn at it.
func (b *book) freeInQueue(namespace string) corev1.ResourceList {
	inUse := overlap(b.withheld(namespace), excess(b.used[namespace], b.allocated[namespace]))
	return excess(quota.Add(b.capacity, inUse), b.charged)
}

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
