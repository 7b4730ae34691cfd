package ledger

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/internal/core/quota/budget"
)

// reader shares each reading, and its tally, among the jobs of one attempt, whose ledger was read before it.
type reader struct {
	// objects returns stored objects, as of the reading of the ledger or later.
	objects func(budget.Scope, []budget.Target) ([]metav1.Object, error)
	tallies map[string]budget.Tally
}

func (s *Store) newReader(ctx context.Context) reader {
	known := map[string][]metav1.Object{}
	return reader{tallies: map[string]budget.Tally{}, objects: func(scope budget.Scope, targets []budget.Target) ([]metav1.Object, error) {
		key := fmt.Sprint(scope, targets)
		if objects, found := known[key]; found {
			return objects, nil
		}
		objects, err := s.Objects(ctx, scope, targets)
		if err == nil {
			known[key] = objects
		}
		return objects, err
	}}
}

// tally measures under the context of the job that asks first.
func (r reader) tally(ctx context.Context, b *budget.Budget, targets []budget.Target) (budget.Tally, error) {
	key := fmt.Sprint(b.Version, b.Scope, targets)
	if tally, found := r.tallies[key]; found {
		return tally, nil
	}
	objects, err := r.objects(b.Scope, targets)
	if err != nil {
		return budget.Tally{}, err
	}
	tally, err := b.Tally(ctx, objects, time.Now())
	if err == nil {
		r.tallies[key] = tally
	}
	return tally, err
}
