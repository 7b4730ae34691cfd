package manager

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrl "sigs.k8s.io/controller-runtime/pkg/manager"
)

// addChecks takes the context that ends when the shutdown begins. Readiness is about admission alone, and health about the
// controllers alone.
func (r *replica) addChecks(ctx context.Context, mgr ctrl.Manager) error {
	return errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddHealthzCheck("reconcilers", func(*http.Request) error {
			if !r.model.Synced() {
				// The API server may be away, which no restart mends.
				return nil
			}
			return r.checkStalls()
		}),
		mgr.AddHealthzCheck("handover", func(probe *http.Request) error {
			// A restart is worth asking for only if another replica keeps answering webhooks meanwhile.
			if err := r.checkStalls(); err != nil && r.peers.OthersAlive(probe.Context()) {
				return fmt.Errorf("another replica can take over: %w", err)
			}
			return nil
		}),
		mgr.AddReadyzCheck("serving", func(*http.Request) error { return ctx.Err() }),
		mgr.AddReadyzCheck("webhooks", func(probe *http.Request) error {
			_, err := r.webhooks.certificate(probe.Context())
			return err
		}),
		mgr.AddReadyzCheck("model", func(*http.Request) error {
			if err := r.model.CheckSynced(); err != nil || r.peers.Joined() {
				return err
			}
			return errors.New("the leader cannot know of this replica yet")
		}),
	)
}

func (r *replica) checkStalls() error {
	if found := r.watchdog.Stalls(); len(found) > 0 {
		return fmt.Errorf("stalled: %v", found)
	}
	return nil
}
