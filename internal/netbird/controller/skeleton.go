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
	converge func(context.Context, *pass[T]) error
	// finalizer and remove are absent for a kind that has nothing of its own in NetBird.
	finalizer string
	remove    func(context.Context, *pass[T]) error
}

// pass is one look at an object. Its steps change the status in memory.
type pass[T object] struct {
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
	p := &pass[T]{object: object, saved: clone(object), writer: s.live, recheck: recheckReady}
	var outcome error
	if object.GetDeletionTimestamp().IsZero() {
		outcome = s.maintain(ctx, p)
	} else if outcome = s.release(ctx, p); outcome == nil {
		return reconcile.Result{}, nil
	}
	if reconciler.LostRace(outcome) {
		return resultOf(outcome, p.recheck)
	}
	p.set(readyCondition(outcome, p.warning))
	object.Observed().ObservedGeneration = object.GetGeneration()
	if err := p.save(ctx); err != nil {
		outcome = err
	}
	return resultOf(outcome, p.recheck)
}

func (s *skeleton[T]) maintain(ctx context.Context, p *pass[T]) error {
	if err := s.checkHonoured(ctx, p.object.GetNamespace()); err != nil {
		return err
	}
	// Before anything is made, so that nothing can be left behind.
	if s.finalizer != "" {
		if err := reconciler.Patch(ctx, s.live, p.object, func() { controllerutil.AddFinalizer(p.object, s.finalizer) }); err != nil {
			return err
		}
		p.saved = clone(p.object)
	}
	return s.converge(ctx, p)
}

func (s *skeleton[T]) release(ctx context.Context, p *pass[T]) error {
	if !controllerutil.ContainsFinalizer(p.object, s.finalizer) {
		return nil
	}
	if p.object.GetAnnotations()[v1alpha1.KeepRemoteAnnotation] != "true" {
		err := s.checkHonoured(ctx, p.object.GetNamespace())
		if err == nil {
			err = s.remove(ctx, p)
		}
		if err != nil {
			return fmt.Errorf("%w; the annotation %s=true lets the object go and leaves NetBird as it is", err, v1alpha1.KeepRemoteAnnotation)
		}
	}
	return client.IgnoreNotFound(reconciler.Patch(ctx, s.live, p.object, func() { controllerutil.RemoveFinalizer(p.object, s.finalizer) }))
}

// checkHonoured keeps the account's power from whoever merely has a namespace.
func (a *account) checkHonoured(ctx context.Context, name string) error {
	refuse := func(why string) error {
		return &plan.Problem{Reason: v1alpha1.NotHonouredReason, Message: "netbird.io objects are not honoured in the namespace " + name + ", which " + why}
	}
	if !slices.Contains(a.options.Namespaces, name) {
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

func (p *pass[T]) set(condition metav1.Condition) {
	condition.ObservedGeneration = p.object.GetGeneration()
	reconciler.SetCondition(&p.object.Observed().Conditions, condition)
}

// save writes the status if it changed. A step calls it for what must survive a crash in the next step.
func (p *pass[T]) save(ctx context.Context) error {
	if equality.Semantic.DeepEqual(p.saved, p.object) {
		return nil
	}
	if err := p.writer.Status().Patch(ctx, p.object, client.MergeFromWithOptions(p.saved, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	p.saved = clone(p.object)
	return nil
}

func readyCondition(outcome error, warning string) metav1.Condition {
	if outcome != nil {
		return failed(v1alpha1.ReadyCondition, metav1.ConditionFalse, outcome)
	}
	return metav1.Condition{
		Type: v1alpha1.ReadyCondition, Status: metav1.ConditionTrue, Reason: v1alpha1.ReconciledReason, Message: strings.TrimSpace("Reconciled. " + warning),
	}
}

func failed(kind string, status metav1.ConditionStatus, err error) metav1.Condition {
	return metav1.Condition{Type: kind, Status: status, Reason: plan.ReasonOf(err), Message: strings.ReplaceAll(err.Error(), "\n", "; ")}
}

// resultOf says when to look again. Only a failed request backs off.
func resultOf(outcome error, recheck time.Duration) (reconcile.Result, error) {
	problem, isProblem := errors.AsType[*plan.Problem](outcome)
	switch {
	case outcome == nil, isProblem && problem.Reason == v1alpha1.NotHonouredReason:
		return reconcile.Result{RequeueAfter: recheck}, nil
	case isProblem:
		return reconcile.Result{RequeueAfter: recheckProblem}, nil
	case reconciler.LostRace(outcome):
		return reconcile.Result{RequeueAfter: retryRace}, nil
	}
	return reconcile.Result{}, outcome
}

func clone[T client.Object](object T) T {
	copied, _ := object.DeepCopyObject().(T)
	return copied
}
