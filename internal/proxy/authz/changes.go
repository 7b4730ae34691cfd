package authz

import (
	"context"
	"errors"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/tenure-project/tenure/internal/proxy/authn"
)

// pollInterval is how often open watches ask authorizers whose changes cannot be watched.
const pollInterval = 30 * time.Second

// Changes returns a channel that receives whenever a decision for the caller should be made again.
// Changes from before the call do not count.
func (d *Decider) Changes(ctx context.Context, who *authn.Principal) <-chan struct{} {
	notices, changes := d.Timeline.Follow(ctx, who.Caller()), make(chan struct{})
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-notices:
			case <-time.After(pollInterval):
				if rbacDecides, _ := d.Reviewer.RBACDecides(ctx); rbacDecides {
					continue
				}
			}
			select {
			case <-ctx.Done():
			case changes <- struct{}{}:
			}
		}
	}()
	return changes
}

// WhileAllowed returns a context that ends when the caller's own rights stop covering an action.
func (d *Decider) WhileAllowed(ctx context.Context, who *authn.Principal, action authorizationv1.ResourceAttributes) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	changes := d.Changes(ctx, who)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-changes:
			}
			if allowed, _ := d.Reviewer.Allows(ctx, who, action); !allowed {
				cancel(errors.New("the caller's rights no longer cover the request"))
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
