// Package quota decides whether a request fits a budget that many requests compete for. It is
// pure: no client and no I/O.
//
// Between admission and storage an object is in no list, so counting what exists lets a burst
// overshoot. A Ledger closes that gap: it holds a reservation for each admitted object until the object
// is seen or can no longer arrive.
package quota

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	apiquota "k8s.io/apiserver/pkg/quota/v1"
)

const (
	// ReservationLifetime outlasts the 34 seconds after which the API server abandons a write.
	ReservationLifetime = 40 * time.Second
	// MaxReservations bounds a ledger's size.
	MaxReservations = 2048
	// MaxInTenant leaves room for other Tenants.
	MaxInTenant = MaxReservations / 2
	// MaxInNamespace leaves room for the Tenant's other namespaces.
	MaxInNamespace = MaxInTenant / 2
)

// ErrTooManyReservations means that too many writes are in flight. The request may be retried.
var ErrTooManyReservations = fmt.Errorf("too many admitted writes are still waiting to be seen: at most %d in a namespace, %d in a "+
	"Tenant and %d under one budget; try again shortly", MaxInNamespace, MaxInTenant, MaxReservations)

// Origin says who has made a reservation. Any part may be empty.
type Origin struct {
	Namespace  string    `json:"namespace,omitempty"`
	Tenant     string    `json:"tenant,omitempty"`
	Controller types.UID `json:"controller,omitempty"`
}

// Usage is what one object takes from a budget.
type Usage struct {
	UID     types.UID           `json:"uid"`
	Amounts corev1.ResourceList `json:"amounts"`
	// Version is the stored object's resource version, where the budget tracks that. In a reservation it is
	// the version that the write replaces: once another is stored, the write has landed or never will.
	Version string `json:"version,omitempty"`
	// Origin is set in a reservation only.
	Origin `json:",inline"`
}

// Stored is the usage of the objects that exist, by key. Two objects with one key cannot exist
// together, so a key is charged once.
type Stored map[string]Usage

// Entry is a reservation: the usage of an object that was admitted but has not been seen yet.
type Entry struct {
	Usage   `json:",inline"`
	Expires time.Time `json:"expires"`
}

// Ledger holds the open reservations on one budget, by key.
type Ledger map[string]Entry

// Settle returns the ledger without the reservations that are stored or have expired.
func (l Ledger) Settle(stored Stored, now time.Time) Ledger {
	open := Ledger{}
	for key, reservation := range l {
		object, exists := stored[key]
		arrived := exists && object.UID == reservation.UID &&
			(object.Version != reservation.Version || len(Increase(object.Amounts, reservation.Amounts)) == 0)
		if !arrived && now.Before(reservation.Expires) {
			open[key] = reservation
		}
	}
	return open
}

// Reserve returns the settled ledger with a reservation for the usage, or an *ExceededError. Only the
// resources that the usage increases are tested, so a budget that is already overdrawn blocks
// nothing else.
func (l Ledger) Reserve(key string, usage Usage, limits corev1.ResourceList, stored Stored, now time.Time) (Ledger, error) {
	open := l.Settle(stored, now)
	held := apiquota.Max(stored[key].Amounts, open[key].Amounts)
	if err := Fit(Increase(held, usage.Amounts), open.Used(stored), limits); err != nil {
		if exceeded, is := errors.AsType[*ExceededError](err); is {
			exceeded.Reserved = Increase(Ledger{}.Used(stored), open.Used(stored))
		}
		return nil, err
	}
	if _, renewed := open[key]; !renewed && open.full(usage.Origin) {
		return nil, ErrTooManyReservations
	}

	// An earlier write of the same key may still win, so its amounts stay reserved.
	usage.Amounts = apiquota.Max(usage.Amounts, open[key].Amounts)
	usage.Version = ""
	if stored[key].UID == usage.UID {
		usage.Version = stored[key].Version
	}
	open[key] = Entry{Usage: usage, Expires: now.Add(ReservationLifetime)}
	return open, nil
}

// Count returns how many reservations are of some origins.
func (l Ledger) Count(matches func(Origin) bool) (count int) {
	for _, reservation := range l {
		if matches(reservation.Origin) {
			count++
		}
	}
	return count
}

func (l Ledger) full(of Origin) bool {
	return len(l) >= MaxReservations ||
		of.Tenant != "" && l.Count(func(other Origin) bool { return other.Tenant == of.Tenant }) >= MaxInTenant ||
		of.Namespace != "" && l.Count(func(other Origin) bool { return other.Namespace == of.Namespace }) >= MaxInNamespace
}

// Increase returns the amounts that have grown, and by how much.
func Increase(before, after corev1.ResourceList) corev1.ResourceList {
	return apiquota.RemoveZeros(apiquota.SubtractWithNonNegativeResult(after, before))
}

// Fit returns an *ExceededError if an increase on top of what is used passes a limit.
func Fit(increase, used, limits corev1.ResourceList) error {
	var excesses []Excess
	for _, name := range slices.Sorted(maps.Keys(increase)) {
		limit, limited := limits[name]
		projected := used[name].DeepCopy()
		projected.Add(increase[name])
		if limited && projected.Cmp(limit) > 0 {
			excesses = append(excesses, Excess{Resource: name, Requested: increase[name], Used: used[name], Limit: limit})
		}
	}
	if len(excesses) > 0 {
		return &ExceededError{Excesses: excesses}
	}
	return nil
}

// Used returns what is stored and reserved together.
func (l Ledger) Used(stored Stored) corev1.ResourceList {
	total := corev1.ResourceList{}
	add := func(amounts corev1.ResourceList) {
		for name, amount := range amounts {
			sum := total[name]
			sum.Add(amount)
			total[name] = sum
		}
	}
	for key, object := range stored {
		if _, reserved := l[key]; !reserved {
			add(object.Amounts)
		}
	}
	for key, reservation := range l {
		add(apiquota.Max(stored[key].Amounts, reservation.Amounts))
	}
	return total
}

// Excess is one resource that a request would overdraw. Used includes open reservations.
type Excess struct {
	Resource               corev1.ResourceName
	Requested, Used, Limit resource.Quantity
}

// ExceededError says which limits a request would pass.
type ExceededError struct {
	Excesses []Excess
	// Reserved is the part of what is used that writes in flight have reserved.
	Reserved corev1.ResourceList
}

func (e *ExceededError) Error() string {
	parts := make([]string, len(e.Excesses))
	for i, excess := range e.Excesses {
		parts[i] = fmt.Sprintf("%s: %s of %s in use, %s more requested",
			excess.Resource, excess.Used.String(), excess.Limit.String(), excess.Requested.String())
	}
	return strings.Join(parts, "; ")
}
