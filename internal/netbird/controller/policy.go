package controller

import (
	"context"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
	"github.com/tenure-project/tenure/internal/netbird/plan"
)

func (a *account) convergePolicy(ctx context.Context, rc *reconciliation[*v1alpha1.Policy]) error {
	policy := rc.object
	remote, err := a.remote.Policies(ctx)
	if err != nil {
		return err
	}
	own, strays := plan.OwnPolicies(policy, remote)
	policy.Status.PolicyID, rc.warning = "", plan.AllToAllWarning(remote)
	if own != nil {
		policy.Status.PolicyID = own.ID
	}
	if err := deleteAll(ctx, a.remote.DeletePolicy, strays...); err != nil {
		return err
	}
	groups, err := a.groupsFor(ctx, policy.Namespace)
	if err != nil {
		return err
	}

	desired, unresolved := plan.DesiredPolicy(policy, groups)
	if unresolved == nil {
		return a.writePolicy(ctx, policy, desired, own)
	}
	// Taking access away must not wait for a group.
	if update, wanted := plan.SwitchOff(policy, own); wanted {
		if _, err := a.remote.UpdatePolicy(ctx, own.ID, update); err != nil {
			return err
		}
	}
	return unresolved
}

func (a *account) writePolicy(
	ctx context.Context, policy *v1alpha1.Policy, desired management.PolicyRequest, own *management.Policy,
) (err error) {
	var stored management.Policy
	if own == nil {
		stored, err = a.remote.CreatePolicy(ctx, desired)
	} else if update, differs := plan.PolicyUpdate(desired, *own); differs {
		stored, err = a.remote.UpdatePolicy(ctx, own.ID, update)
	} else {
		return nil
	}
	if err != nil {
		return err
	}
	policy.Status.PolicyID = stored.ID
	return plan.CheckStored(desired, stored)
}

func (a *account) removePolicy(ctx context.Context, rc *reconciliation[*v1alpha1.Policy]) error {
	remote, err := a.remote.Policies(ctx)
	if err != nil {
		return err
	}
	own, strays := plan.OwnPolicies(rc.object, remote)
	if own == nil {
		return nil
	}
	return deleteAll(ctx, a.remote.DeletePolicy, append(strays, own.ID)...)
}
