package replication

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

const legacyFinalizer = "capsule.clastix.io/resources"

// unsavedError is a failure to write the replication itself.
type unsavedError struct{ error }

// announce saves the finalizer and the inventory before any object is written.
func (rc *reconciliation) announce(ctx context.Context) error {
	stored := *rc.subject.Status.DeepCopy()
	err := reconciler.Patch(ctx, rc.Client, rc.object, func() {
		if len(rc.inventory) > 0 && !rc.deleting() {
			controllerutil.AddFinalizer(rc.object, v1beta2.Finalizer)
		}
	})
	if err == nil {
		err = reconciler.PatchStatus(ctx, rc.Client, rc.object, func() {
			rc.recordInventory()
			if rc.subject.Status.ObservedGeneration != rc.subject.Generation {
				reconciler.Report(&rc.subject.Status.ObservedStatus, rc.subject.Generation, reconciler.PendingError("Working on a new generation"))
			}
		})
	}
	if err != nil {
		*rc.subject.Status, rc.inventory = stored, stored.ProcessedItems
		return fmt.Errorf("saving the inventory: %w", err)
	}
	return nil
}

func (rc *reconciliation) recordInventory() {
	status := rc.subject.Status
	status.ProcessedItems, status.Size = slices.Clone(rc.inventory), int32(len(rc.inventory))
	if rc.identity.Username != "" {
		status.ServiceAccount, status.ActingAs = rc.account(), rc.identity.Username
	}
	if global := rc.subject.Global; global != nil && rc.selected != nil {
		global.Status.SelectedTenants = rc.selected
	}
}

// finish saves the outcome, and lets the replication go once it tracks nothing.
func (rc *reconciliation) finish(ctx context.Context, outcome error) error {
	err := reconciler.PatchStatus(ctx, rc.Client, rc.object, func() {
		rc.recordInventory()
		report(rc.subject, rc.paused(), outcome)
	})
	if err != nil {
		return err
	}
	return reconciler.Patch(ctx, rc.Client, rc.object, func() {
		delete(rc.subject.Annotations, v1beta2.RequestedAtAnnotation)
		if len(rc.inventory) == 0 {
			controllerutil.RemoveFinalizer(rc.object, v1beta2.Finalizer)
		} else if !rc.deleting() {
			controllerutil.AddFinalizer(rc.object, v1beta2.Finalizer)
		}
		if len(rc.inventory) == 0 || !rc.deleting() {
			controllerutil.RemoveFinalizer(rc.object, legacyFinalizer)
		}
	})
}

func report(subject replication.Replication, paused bool, outcome error) {
	status := &subject.Status.ObservedStatus
	if last := meta.FindStatusCondition(status.Conditions, v1beta2.ReadyCondition); paused && last != nil {
		// A cordon neither releases dependants nor holds them back.
		last.ObservedGeneration, status.ObservedGeneration = subject.Generation, subject.Generation
	} else {
		reconciler.Report(status, subject.Generation, outcome)
	}
	reconciler.SetCondition(&status.Conditions, reconciler.Cordoned(subject.Generation, subject.Spec.Cordoned, "nothing is applied or pruned"))
}
