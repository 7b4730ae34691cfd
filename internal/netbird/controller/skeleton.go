package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
	"github.com/tenure-project/tenure/internal/netbird/plan"
)

// NetBird has no watch, so whatever changes there is found by looking again.
const (
	recheckReady   = 15 * time.Minute
	recheckProblem = time.Minute
	retryRace      = 250 * time.Millisecond
)

type object interface {
	client.Object
	Observed() *v1alpha1.ObservedStatus
}

// skeleton is the part of reconciling that all kinds share.
type skeleton[T object] struct {
	*account

	empty    T
	converge func(context.Context, *reconciliation[T]) error
	// finalizer and remove are absent for a kind that has nothing of its own in NetBird.
	finalizer string
	remove    func(context.Context, *reconciliation[T]) error
}

// reconciliation is one look at an object. Its steps change the status in memory.
type reconciliation[T object] struct {
	object, saved T
	writer        client.StatusClient
	// warning is added to the message of a Ready object.
	warning string
	recheck time.Duration
}

// Reconcile implements reconcile.Reconciler.
func (s *skeleton[T]) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	object := clone(s.empty)
	if err := s.live.Get(ctx, req.NamespacedName, object); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	rc := &reconciliation[T]{object: object, saved: clone(object), writer: s.live, recheck: recheckReady}
	step, deleting := s.maintain, object.GetDeletionTimestamp() != nil
	if deleting {
		step = s.release
	}
	outcome := step(ctx, rc)
	if deleting && outcome == nil {
		return reconcile.Result{}, nil
	}
	if reconciler.LostRace(outcome) {
		return resultOf(outcome, nil, rc.recheck)
	}
	rc.set(readyCondition(outcome, rc.warning))
	object.Observed().ObservedGeneration = object.GetGeneration()
	return resultOf(outcome, rc.save(ctx), rc.recheck)
}

func (s *skeleton[T]) maintain(ctx context.Context, rc *reconciliation[T]) error {
	if err := s.checkHonoured(ctx, rc.object.GetNamespace()); err != nil {
		return err
	}
	// Before anything is made, so that nothing can be left behind.
	if s.finalizer != "" {
		if err := reconciler.Patch(ctx, s.live, rc.object, func() { controllerutil.AddFinalizer(rc.object, s.finalizer) }); err != nil {
			return err
		}
		rc.saved = clone(rc.object)
	}
	return s.converge(ctx, rc)
}

func (s *skeleton[T]) release(ctx context.Context, rc *reconciliation[T]) error {
	if !controllerutil.ContainsFinalizer(rc.object, s.finalizer) {
		return nil
	}
	if rc.object.GetAnnotations()[v1alpha1.KeepRemoteAnnotation] != "true" {
		err := s.checkHonoured(ctx, rc.object.GetNamespace())
		if err == nil {
			err = s.remove(ctx, rc)
		}
		if err != nil {
			return fmt.Errorf("%w; the annotation %s=true lets the object go and leaves NetBird as it is", err, v1alpha1.KeepRemoteAnnotation)
		}
	}
	return client.IgnoreNotFound(reconciler.Patch(ctx, s.live, rc.object, func() { controllerutil.RemoveFinalizer(rc.object, s.finalizer) }))
}

func (a *account) listed(namespace string) bool {
	return slices.Contains(a.options.Namespaces, namespace)
}

// checkHonoured keeps the account's power from whoever merely has a namespace.
func (a *account) checkHonoured(ctx context.Context, name string) error {
	refuse := func(why string) error {
		message := "netbird.io objects are not honoured in the namespace " + name + ", which " + why
		return &plan.Problem{Reason: v1alpha1.NotHonouredReason, Message: message}
	}
	if !a.listed(name) {
		return refuse("is not in the manager's --netbird-namespaces")
	}
	var namespace corev1.Namespace
	if err := a.live.Get(ctx, client.ObjectKey{Name: name}, &namespace); err != nil {
		return err
	}
	if tenant := tenancy.ReferenceOf(&namespace.ObjectMeta).Name; tenant != "" {
		return refuse("belongs to the Tenant " + tenant)
	}
	return nil
}

func (rc *reconciliation[T]) set(condition metav1.Condition) {
	condition.ObservedGeneration = rc.object.GetGeneration()
	reconciler.SetCondition(&rc.object.Observed().Conditions, condition)
}

// save writes the status if it changed. A step calls it for what must survive a crash in the next step.
func (rc *reconciliation[T]) save(ctx context.Context) error {
	if equality.Semantic.DeepEqual(rc.saved, rc.object) {
		return nil
	}
	patch := client.MergeFromWithOptions(rc.saved, client.MergeFromWithOptimisticLock{})
	if err := rc.writer.Status().Patch(ctx, rc.object, patch); err != nil {
		return err
	}
	rc.saved = clone(rc.object)
	return nil
}

func readyCondition(outcome error, warning string) metav1.Condition {
	if outcome != nil {
		return failed(v1alpha1.ReadyCondition, metav1.ConditionFalse, outcome)
	}
	return metav1.Condition{
		Type: v1alpha1.ReadyCondition, Status: metav1.ConditionTrue, Reason: v1alpha1.ReconciledReason,
		Message: strings.TrimSpace("Reconciled. " + warning),
	}
}

func failed(kind string, status metav1.ConditionStatus, err error) metav1.Condition {
	return metav1.Condition{Type: kind, Status: status, Reason: plan.ReasonOf(err), Message: strings.ReplaceAll(err.Error(), "\n", "; ")}
}

// resultOf says when to look again, given the outcome and the error of saving it. Only a failed request backs off.
func resultOf(outcome, unsaved error, recheck time.Duration) (reconcile.Result, error) {
	if problem, is := errors.AsType[*plan.Problem](outcome); is {
		outcome = nil
		if problem.Reason != v1alpha1.NotHonouredReason {
			recheck = recheckProblem
		}
	}
	switch err := errors.Join(outcome, unsaved); {
	case reconciler.LostRace(err):
		recheck = retryRace
	case err != nil:
		return reconciler.Result(err)
	}
	return reconcile.Result{RequeueAfter: recheck}, nil
}

func clone[T client.Object](object T) T {
	copied, _ := object.DeepCopyObject().(T)
	return copied
}
