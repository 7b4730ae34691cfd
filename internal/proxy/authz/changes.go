package authz

import (
	"context"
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

// WhileAllowed returns a context that ends with the given one, or when the caller's own rights stop covering an action.
func (d *Decider) WhileAllowed(ctx context.Context, who *authn.Principal, action authorizationv1.ResourceAttributes) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	changes := d.Changes(ctx, who)
	go func() {
		defer cancel()
		for allowed := true; allowed; allowed, _ = d.Reviewer.Allows(ctx, who, action) {
			select {
			case <-ctx.Done():
				return
			case <-changes:
			}
		}
	}()
	return ctx
}
