package controller

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
	"github.com/tenure-project/tenure/internal/netbird/plan"
)

// leastKeyAge keeps a tiny duration, or a clock that is off, from making keys without a pause.
const leastKeyAge = 5 * time.Second

func (a *account) convergeSetupKey(ctx context.Context, rc *reconciliation[*v1alpha1.SetupKey]) error {
	key := rc.object
	recorded, err := a.deleteStrayKeys(ctx, key)
	if err != nil {
		return err
	}
	groups, err := a.groupsFor(ctx, key.Namespace)
	if err != nil {
		return err
	}
	groupIDs, err := groups.ResolveJoined("spec.autoGroups", key.Spec.AutoGroups)
	if err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: plan.KeySecretName(key.Name)}}
	if err := a.loadChild(ctx, key, secret); err != nil {
		return err
	}

	step, err := plan.NextKeyStep(key, recorded, string(secret.Data[plan.KeyField]), groupIDs, time.Now())
	switch step {
	case plan.ReplaceKey:
		recorded, err = a.replaceKey(ctx, rc, secret, recorded, groupIDs)
	case plan.RegroupKey:
		_, err = a.remote.UpdateSetupKey(ctx, recorded.ID, management.SetupKeyUpdate{AutoGroups: groupIDs})
	case plan.KeepKey:
	}
	if err != nil {
		return err
	}
	key.Status.AutoGroupIDs, key.Status.ExpiresAt = groupIDs, nil
	if !recorded.Expires.IsZero() {
		key.Status.ExpiresAt = new(metav1.NewTime(recorded.Expires.Truncate(time.Second)))
		rc.recheck = min(rc.recheck, max(time.Until(plan.RenewalOf(key, recorded)), leastKeyAge))
	}
	return nil
}

// deleteStrayKeys deletes the keys that an interrupted reconcile left, and returns the recorded one if it exists.
func (a *account) deleteStrayKeys(ctx context.Context, key *v1alpha1.SetupKey) (*management.SetupKey, error) {
	remote, err := a.remote.SetupKeys(ctx)
	if err != nil {
		return nil, err
	}
	recorded, strays := plan.OwnKeys(key, remote)
	return recorded, deleteAll(ctx, a.remote.DeleteSetupKey, strays...)
}

func (a *account) replaceKey(
	ctx context.Context, rc *reconciliation[*v1alpha1.SetupKey], secret *corev1.Secret, old *management.SetupKey, groupIDs []string,
) (*management.SetupKey, error) {
	key := rc.object
	store := func(c client.Client, secret *corev1.Secret, value string) error {
		return saveChild(ctx, c, key, secret, func() { secret.Data = map[string][]byte{plan.KeyField: []byte(value)} })
	}
	request, err := plan.DesiredKey(key, groupIDs)
	if err != nil {
		return nil, err
	}
	// A key that cannot be stored would be made anew at every retry.
	if err := store(client.NewDryRunClient(a.live), secret.DeepCopy(), "trial"); err != nil {
		return nil, err
	}
	created, err := a.remote.CreateSetupKey(ctx, request)
	if err != nil {
		return nil, err
	}
	key.Status.SetupKeyID = created.ID
	// A ClusterProxy must not start pods for the new id while the Secret has the old key.
	rc.set(metav1.Condition{
		Type: v1alpha1.ReadyCondition, Status: metav1.ConditionUnknown, Reason: v1alpha1.ReconcilingReason, Message: "storing a new key",
	})
	if err := rc.save(ctx); err != nil {
		return nil, err
	}
	if err := store(a.live, secret, created.Key); err != nil || old == nil {
		return &created, err
	}
	return &created, deleteAll(ctx, a.remote.DeleteSetupKey, old.ID)
}

func (a *account) removeSetupKey(ctx context.Context, rc *reconciliation[*v1alpha1.SetupKey]) error {
	recorded, err := a.deleteStrayKeys(ctx, rc.object)
	if err != nil || recorded == nil {
		return err
	}
	return deleteAll(ctx, a.remote.DeleteSetupKey, recorded.ID)
}
