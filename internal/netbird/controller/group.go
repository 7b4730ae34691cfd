package controller

import (
	"context"
	"net/http"
	"slices"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
	"github.com/tenure-project/tenure/internal/netbird/plan"
)

func (a *account) convergeGroup(ctx context.Context, rc *reconciliation[*v1alpha1.Group]) error {
	group := rc.object
	remote, err := a.remote.Groups(ctx)
	if err != nil {
		return err
	}
	own, exists := plan.OwnGroup(group.Status, remote)
	group.Status.GroupID, group.Status.PendingName = own.ID, ""
	if exists && own.Name == group.Spec.Name {
		return nil
	}

	var others v1alpha1.GroupList
	if err := a.live.List(ctx, &others); err != nil {
		return err
	}
	honoured := slices.DeleteFunc(others.Items, func(other v1alpha1.Group) bool { return !a.listed(other.Namespace) })
	if err := plan.CheckNameFree(group, remote, honoured); err != nil {
		return err
	}
	if !exists {
		return a.createGroup(ctx, rc)
	}
	// A group that was just adopted is known by its old name alone until this is saved.
	if err := rc.save(ctx); err != nil {
		return err
	}
	_, err = a.remote.RenameGroup(ctx, own.ID, group.Spec.Name)
	return err
}

// createGroup records its intent first, since a group has no field for a marker.
func (a *account) createGroup(ctx context.Context, rc *reconciliation[*v1alpha1.Group]) error {
	group := rc.object
	group.Status.PendingName = group.Spec.Name
	if err := rc.save(ctx); err != nil {
		return err
	}
	created, err := a.remote.CreateGroup(ctx, group.Spec.Name)
	// Only a refusal proves that no group was made.
	if status := management.StatusOf(err); err == nil || status >= http.StatusBadRequest && status < http.StatusInternalServerError {
		group.Status.GroupID, group.Status.PendingName = created.ID, ""
	}
	return err
}

func (a *account) removeGroup(ctx context.Context, rc *reconciliation[*v1alpha1.Group]) error {
	remote, err := a.remote.Groups(ctx)
	if err != nil {
		return err
	}
	own, exists := plan.OwnGroup(rc.object.Status, remote)
	if !exists {
		return nil
	}
	refusal := deleteAll(ctx, a.remote.DeleteGroup, own.ID)
	if management.StatusOf(refusal) != http.StatusBadRequest {
		return refusal
	}
	// The status is the same for a group in use and for one that is gone.
	if _, err := a.remote.Group(ctx, own.ID); management.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	return &plan.Problem{Reason: v1alpha1.InUseReason, Message: refusal.Error()}
}
