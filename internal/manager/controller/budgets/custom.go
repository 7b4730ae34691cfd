package budgets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

// countTime leaves a count that cannot finish the time to say so. The next one goes on from there.
const countTime = 90 * time.Second

// customQuota is a CustomQuota or a GlobalCustomQuota.
type customQuota struct {
	object client.Object
	kind   string
	spec   *v1beta2.CustomQuotaSpec
	status *v1beta2.CustomQuotaStatus
	// namespaces is nil for a CustomQuota.
	namespaces *[]string
}

func emptyCustomQuota(namespace string) customQuota {
	if namespace != "" {
		object := &v1beta2.CustomQuota{}
		return customQuota{object, budget.CustomKind, &object.Spec, &object.Status, nil}
	}
	object := &v1beta2.GlobalCustomQuota{}
	status := &object.Status
	return customQuota{object, budget.GlobalCustomKind, &object.Spec.CustomQuotaSpec, &status.CustomQuotaStatus, &status.Namespaces}
}

func (c *Controllers) setUpCustom(mgr manager.Manager) error {
	edited := builder.WithPredicates(predicate.Or[client.Object](
		predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))
	return reconciler.BuildFair(mgr, c.TurnOf).For(&v1beta2.CustomQuota{}, edited).
		Watches(&v1beta2.CustomQuota{}, c.counting.Interrupter()).Watches(&v1beta2.GlobalCustomQuota{}, c.counting.Interrupter()).
		Watches(&v1beta2.GlobalCustomQuota{}, &handler.EnqueueRequestForObject{}, edited).
		Watches(&corev1.Namespace{}, c.coveringOfKind(budget.GlobalCustomKind), builder.WithPredicates(predicate.LabelChangedPredicate{})).
		WatchesRawSource(&c.customs).
		Complete(reconciler.Func(c.reconcileCustom))
}

func (c *Controllers) reconcileCustom(ctx context.Context, key client.ObjectKey) error {
	current, done := c.counting.Begin(ctx, key)
	defer done()
	work, cancel := context.WithTimeout(current, countTime)
	defer cancel()
	q := emptyCustomQuota(key.Namespace)
	if err := c.Client.Get(ctx, key, q.object); apierrors.IsNotFound(err) {
		return c.forgetLedger(ctx, budget.Ref{Kind: q.kind, NamespacedName: key})
	} else if err != nil {
		return err
	}
	declared, err := c.compiled(q.kind, q.object)
	if err != nil {
		return err
	}
	evaluator := declared.Budgets[0].Evaluator.(budget.CustomEvaluator)
	targets, unserved := evaluator.Targets(c.Discovery.Snapshot().Resources)
	objects, unread := c.Reservations.Objects(work, declared.Scope, targets)
	covered, err := c.coveredNames(ctx, declared.Scope)
	if err != nil {
		return err
	}
	count, uncounted := evaluator.Count(work, objects)
	if current.Err() != nil {
		// An edit has queued the next reconcile, unless this one has run out of time.
		return ctx.Err()
	}
	unread = cmp.Or(unread, uncounted)

	outcome := unread
	if outcome == nil {
		outcome = c.inForce(ctx, q.object, &q.status.ObservedStatus, declared)
	}
	if outcome == nil {
		// An edit of the quota, of an object or of a CRD fixes these, and triggers a reconcile.
		outcome = reconciler.Invalid(errors.Join(declared.Problems.ToAggregate(), unserved, count.Fault()))
	}
	if err := reconciler.Conclude(ctx, c.Client, q.object, &q.status.ObservedStatus, outcome, func() {
		if unread == nil {
			q.reportTruncation(desired.ReportCount(q.status, q.spec, targets, count))
		}
		if q.namespaces != nil {
			*q.namespaces = covered
		}
	}); err != nil {
		return err
	}
	return reconciler.Patch(ctx, c.Client, q.object, func() { delete(q.object.GetAnnotations(), v1beta2.RecountAnnotation) })
}

func (c *Controllers) coveredNames(ctx context.Context, scope budget.Scope) (names []string, _ error) {
	if scope.Everywhere {
		return []string{"*"}, nil
	}
	if len(scope.Selectors) == 0 {
		return nil, nil
	}
	namespaces, err := c.namespacesIn(ctx, scope)
	for _, namespace := range namespaces {
		names = append(names, namespace.Name)
	}
	return names, err
}

func (q customQuota) reportTruncation(claims int) {
	if claims <= desired.MaxListedClaims {
		meta.RemoveStatusCondition(&q.status.Conditions, v1beta2.ClaimsTruncatedCondition)
		return
	}
	reconciler.SetCondition(&q.status.Conditions, metav1.Condition{
		Type: v1beta2.ClaimsTruncatedCondition, Status: metav1.ConditionTrue, Reason: "TooManyObjects",
		ObservedGeneration: q.object.GetGeneration(),
		Message:            fmt.Sprintf("status.claims lists %d of %d objects; the totals include them all", desired.MaxListedClaims, claims),
	})
}

// forgetLedger is for a CustomQuota, whose ledger would otherwise last as long as its namespace.
func (c *Controllers) forgetLedger(ctx context.Context, ref budget.Ref) error {
	namespace := model.Ask(c.Model, func(m *model.Model) *metav1.ObjectMeta { return m.Namespace(ref.Namespace) })
	if namespace == nil {
		return nil
	}
	return c.Reservations.Forget(ctx, &budget.Budget{Ref: ref, Ledger: budget.LedgerOf(ref)}, namespace)
}
