package await_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/tenure-project/tenure/internal/kube/await"
)

var errNotYet = errors.New("not yet")

func TestGivingUpKeepsTheLastFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := await.Success(t.Context(), "the server", func(ctx context.Context) error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return errNotYet
		})
		if !errors.Is(err, errNotYet) {
			t.Errorf("got %v", err)
		}
	})
}

func TestCancellationGivesItsCause(t *testing.T) {
	died := errors.New("the server died")
	ctx, cancel := context.WithCancelCause(t.Context())
	err := await.Success(ctx, "the server", func(context.Context) error {
		cancel(died)
		return errNotYet
	})
	if !errors.Is(err, died) {
		t.Errorf("got %v", err)
	}
}
