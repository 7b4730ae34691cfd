package budget

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/internal/core/hostname"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

var (
	// ErrUnmeasurable does not name the object, which may be in another Tenant's namespace.
	ErrUnmeasurable = errors.New("it cannot measure some stored object, which its status names")
	// ErrNameTaken is about the create of an object that exists. Its reservation could never be fulfilled, and would
	// outlast the deletion of that object.
	ErrNameTaken = errors.New("an object of that name exists")
)

// Reservation is what one write takes from, or gives back to, one budget.
type Reservation struct {
	*Budget
	Charge
	Write Write
	// Namespace is that of the write, or nil.
	Namespace *metav1.ObjectMeta
	// Targets are the resources whose stored objects count.
	Targets []Target
	// Hostnames is set in place of the Write and the Targets, for the budget that has no evaluator and no limits.
	Hostnames *hostname.Claim
}

// ReserveHostnames returns the reservation that keeps simultaneous writes of two Tenants from taking one hostname.
func ReserveHostnames(config *tenancy.Configuration, claim *hostname.Claim) Reservation {
	return Reservation{
		Budget: &Budget{Title: "the hostnames", Owner: config.OwnerReference(), Ledger: "hostnames"},
		Charge: Charge{Grows: len(claim.Added) > 0, Shrinks: len(claim.Dropped) > 0}, Hostnames: claim,
	}
}

// Key returns the name of the reservation in its ledger.
func (r Reservation) Key() string {
	if r.Hostnames != nil {
		return r.Hostnames.Key()
	}
	return r.Evaluator.Key(r.Write.New)
}

// AddTo returns the ledger with the reservation, given the stored objects of its targets in its scope.
func (r Reservation) AddTo(ctx context.Context, ledger quota.Ledger, objects []metav1.Object, now time.Time) (quota.Ledger, error) {
	if r.Hostnames != nil {
		return r.Hostnames.AddTo(ledger, now)
	}
	tally, err := r.Tally(ctx, objects, now)
	if err != nil {
		return nil, err
	}
	return r.AddToTallied(ledger, tally, now)
}

// Tally is what the stored objects take from a budget. Reservations of one Version of it can share that.
type Tally struct {
	quota.Stored
	// Partial says that some object could not be measured.
	Partial bool
}

// Tally fails only if the context ends.
func (b *Budget) Tally(ctx context.Context, objects []metav1.Object, now time.Time) (Tally, error) {
	stored, fault := b.Evaluator.Tally(ctx, objects, now)
	return Tally{stored, fault != nil}, ctx.Err()
}

// AddToTallied is AddTo for a budget that has an evaluator.
func (r Reservation) AddToTallied(ledger quota.Ledger, tally Tally, now time.Time) (quota.Ledger, error) {
	if tally.Partial && !r.Repairs {
		return nil, ErrUnmeasurable
	}
	stored := tally.Stored
	if _, taken := stored[r.Key()]; taken && r.Write.Old == nil {
		return nil, ErrNameTaken
	}
	limits := r.Limits
	if limits == nil {
		limits = r.Amounts
	}
	return ledger.Reserve(r.Key(), quota.Usage{UID: r.Write.New.GetUID(), Amounts: r.Amounts, Origin: r.origin()}, limits, stored, now)
}

// Violations words an error of AddTo. It returns none for an error that is not the write's fault.
func (r Reservation) Violations(err error) []policy.Violation {
	if exceeded, is := errors.AsType[*quota.ExceededError](err); is {
		return r.Evaluator.Exceeded(r, exceeded)
	}
	if denied, is := errors.AsType[hostname.DeniedError](err); is {
		return denied
	}
	if errors.Is(err, ErrRetriedTooSoon) {
		return []policy.Violation{{Detail: fmt.Sprintf("%s has no more room for this Pod's controller: %v", r.Title, err)}}
	}
	if errors.Is(err, ErrUnmeasurable) {
		return r.UsageUnknown(err)
	}
	return nil
}

// UsageUnknown denies a write because the budget cannot be counted.
func (b *Budget) UsageUnknown(cause error) []policy.Violation {
	return []policy.Violation{{Detail: fmt.Sprintf("%s does not know its usage: %v", b.Title, cause)}}
}
