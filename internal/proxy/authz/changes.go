package authz

import (
	"context"
	"errors"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/tenure-project/tenure/internal/core/temporary"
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
// Its cause then says so.
func (d *Decider) WhileAllowed(ctx context.Context, who *authn.Principal, action authorizationv1.ResourceAttributes) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	changes := d.Changes(ctx, who)
	go func() {
		// The right may have ended between the decision and the subscription.
		ended := d.endedByModel(who, action)
		for ended == nil {
			select {
			case <-ctx.Done():
				return
			case <-changes:
			}
			if ended = d.endedByModel(who, action); ended == nil {
				ended = d.endedByReview(ctx, who, action)
			}
		}
		cancel(ended)
	}()
	return ctx
}

var errTemporaryEnded = errors.New("the temporary access behind it has ended")

func (d *Decider) endedByModel(who *authn.Principal, action authorizationv1.ResourceAttributes) error {
	switch {
	case slices.ContainsFunc(who.Groups, temporary.IsGroup) && !d.Model.Synced():
		return errors.New("it cannot tell whether the temporary access still holds")
	case d.Expired(who, action):
		return errTemporaryEnded
	}
	return nil
}

func (d *Decider) endedByReview(ctx context.Context, who *authn.Principal, action authorizationv1.ResourceAttributes) error {
	switch allowed, err := d.Reviewer.Allows(ctx, who, action); {
	case err != nil:
		return errors.New("the right behind it could not be confirmed")
	case !allowed && slices.ContainsFunc(who.Groups, temporary.IsGroup):
		return errTemporaryEnded
	case !allowed:
		return errors.New("the right behind it has ended")
	}
	return nil
}
