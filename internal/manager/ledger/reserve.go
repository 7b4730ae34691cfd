package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
)

// Reserve makes all of a write's reservations or, if it returns violations or an error, none. A dry run gets the same
// answer and writes nothing. Conflicts are retried until the context ends.
func (s *Store) Reserve(ctx context.Context, reservations []budget.Reservation, dryRun bool) ([]policy.Violation, error) {
	growing := slices.DeleteFunc(slices.Clone(reservations), func(r budget.Reservation) bool { return !r.Grows })
	// With several budgets, a dry run first finds every violation, and spares the first a reservation that the last would undo.
	if dryRun || len(growing) > 1 {
		if violations, err := s.try(ctx, growing); dryRun || len(violations) > 0 || err != nil {
			return violations, err
		}
	}
	var undos []change
	for i, r := range growing {
		undo, err := s.add(ctx, r)
		if err == nil {
			undos = append(undos, undo)
			continue
		}
		for j, made := range growing[:i] {
			logFailure(ctx, s.update(ctx, s.objectOf(made.Budget, made.Namespace), undos[j]), made)
		}
		return violationsOf(r, err)
	}
	for _, r := range reservations {
		if r.Shrinks && !r.Grows {
			logFailure(ctx, s.giveBack(ctx, r), r)
		}
	}
	return nil, nil
}

// giveBack frees at once what a write no longer takes.
func (s *Store) giveBack(ctx context.Context, r budget.Reservation) error {
	if r.Hostnames == nil {
		return s.Settle(ctx, r.Budget, r.Namespace, r.Targets)
	}
	return s.update(ctx, s.objectOf(r.Budget, nil), func(ledger quota.Ledger, _ reader) (quota.Ledger, error) {
		if _, reserved := ledger[r.Key()]; !reserved {
			return nil, nil
		}
		return r.Hostnames.Release(ledger, time.Now()), nil
	})
}

func (s *Store) try(ctx context.Context, reservations []budget.Reservation) (all []policy.Violation, _ error) {
	for _, r := range reservations {
		violations, err := violationsOf(r, s.update(ctx, s.objectOf(r.Budget, r.Namespace),
			func(ledger quota.Ledger, read reader) (quota.Ledger, error) {
				_, err := with(ctx, r, ledger, read)
				return nil, err
			}))
		if err != nil {
			return nil, err
		}
		all = append(all, violations...)
	}
	return all, nil
}

// add makes one reservation, and returns the change that takes it back.
func (s *Store) add(ctx context.Context, r budget.Reservation) (undo change, _ error) {
	var replaced, made quota.Entry
	key := r.Key()
	err := s.update(ctx, s.objectOf(r.Budget, r.Namespace), func(ledger quota.Ledger, read reader) (quota.Ledger, error) {
		next, err := with(ctx, r, ledger, read)
		replaced, made = ledger[key], next[key]
		return next, err
	})
	return func(ledger quota.Ledger, _ reader) (quota.Ledger, error) {
		switch {
		case !ledger[key].Expires.Equal(made.Expires):
			// A later write of the same key has taken the reservation over.
			return nil, nil
		case replaced.Expires.IsZero():
			delete(ledger, key)
		default:
			ledger[key] = replaced
		}
		return ledger, nil
	}, err
}

func with(ctx context.Context, r budget.Reservation, ledger quota.Ledger, read reader) (quota.Ledger, error) {
	if r.Hostnames != nil {
		return r.Hostnames.AddTo(ledger, time.Now())
	}
	tally, err := read.tally(ctx, r.Budget, r.Targets)
	if err != nil {
		return nil, err
	}
	next, err := r.AddToTallied(ledger, tally, time.Now())
	if err != nil {
		return nil, err
	}
	return next, r.CheckController(next, read.objects)
}

// violationsOf keeps an error that is not the write's fault.
func violationsOf(r budget.Reservation, err error) ([]policy.Violation, error) {
	if violations := r.Violations(err); len(violations) > 0 {
		return violations, nil
	}
	return nil, err
}

// logFailure is for a clean-up, which never fails a write since reservations expire by themselves.
func logFailure(ctx context.Context, err error, r budget.Reservation) {
	if err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Could not drop a reservation", "budget", r.Title)
	}
}
