package manager

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"
)

// addChecks adds the probes. Readiness depends only on the webhooks, and liveness only on the controllers.
// The context must be the one that is cancelled when shutdown begins.
func (r *replica) addChecks(ctx context.Context, mgr ctrl.Manager) error {
	return errors.Join(
		mgr.AddHealthzCheck("reconcilers", func(*http.Request) error {
			if !r.Model.Synced() {
				// The API server may be unreachable, and a restart would not fix that.
				return nil
			}
			return r.checkStalls()
		}),
		mgr.AddHealthzCheck("handover", func(probe *http.Request) error {
			// Ask for a restart only if another replica can answer the webhooks in the meantime.
			if err := r.checkStalls(); err != nil && r.Replicas.OthersAlive(probe.Context()) {
				return fmt.Errorf("another replica can take over: %w", err)
			}
			return nil
		}),
		mgr.AddReadyzCheck("serving", func(*http.Request) error { return ctx.Err() }),
		mgr.AddReadyzCheck("webhooks", func(probe *http.Request) error {
			_, err := r.configurations.Certificate(probe.Context())
			return errors.Join(err, r.configurations.CheckPublished(probe.Context()))
		}),
		mgr.AddReadyzCheck("model", func(*http.Request) error {
			if err := r.Model.CheckSynced(); err != nil || r.Replicas.Joined() {
				return err
			}
			return errors.New("the leader cannot know of this replica yet")
		}),
	)
}

func (r *replica) checkStalls() error {
	if stalls := r.watchdog.Stalls(); len(stalls) > 0 {
		return fmt.Errorf("stalled: %v", stalls)
	}
	return nil
}
