package replication

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

const legacyFinalizer = "capsule.clastix.io/resources"

// unsavedError is a failure to write the replication itself.
type unsavedError struct{ error }

// announce saves the finalizer and the inventory before any object is written.
func (p *pass) announce(ctx context.Context) error {
	stored := *p.subject.Status.DeepCopy()
	err := reconciler.Patch(ctx, p.Client, p.object, func() {
		if len(p.inventory) > 0 && !p.deleting() {
			controllerutil.AddFinalizer(p.object, v1beta2.Finalizer)
		}
	})
	if err == nil {
		err = reconciler.PatchStatus(ctx, p.Client, p.object, func() {
			if p.takeStock(); p.subject.Status.ObservedGeneration != p.subject.Generation {
				reconciler.Report(&p.subject.Status.ObservedStatus, p.subject.Generation, reconciler.PendingError("Working on a new generation"))
			}
		})
	}
	if err != nil {
		*p.subject.Status, p.inventory = stored, stored.ProcessedItems
		return fmt.Errorf("saving the inventory: %w", err)
	}
	return nil
}

func (p *pass) takeStock() {
	status := p.subject.Status
	status.ProcessedItems, status.Size = slices.Clone(p.inventory), int32(len(p.inventory))
	if p.identity.Username != "" {
		status.ServiceAccount, status.ActingAs = p.account(), p.identity.Username
	}
	if global := p.subject.Global; global != nil && p.selected != nil {
		global.Status.SelectedTenants = p.selected
	}
}

// finish saves the outcome, and lets the replication go once it tracks nothing.
func (p *pass) finish(ctx context.Context, outcome error) error {
	err := reconciler.PatchStatus(ctx, p.Client, p.object, func() {
		p.takeStock()
		report(p.subject, p.paused(), outcome)
	})
	if err != nil {
		return err
	}
	return reconciler.Patch(ctx, p.Client, p.object, func() {
		delete(p.subject.Annotations, v1beta2.RequestedAtAnnotation)
		if len(p.inventory) == 0 {
			controllerutil.RemoveFinalizer(p.object, v1beta2.Finalizer)
		} else if !p.deleting() {
			controllerutil.AddFinalizer(p.object, v1beta2.Finalizer)
		}
		if len(p.inventory) == 0 || !p.deleting() {
			controllerutil.RemoveFinalizer(p.object, legacyFinalizer)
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
	cordoned := metav1.Condition{
		Type: v1beta2.CordonedCondition, ObservedGeneration: subject.Generation, Status: metav1.ConditionFalse, Reason: v1beta2.ActiveReason, Message: "not cordoned",
	}
	if subject.Spec.Cordoned {
		cordoned.Status, cordoned.Reason, cordoned.Message = metav1.ConditionTrue, v1beta2.CordonedReason, "nothing is applied or pruned"
	}
	reconciler.SetCondition(&status.Conditions, cordoned)
}
