package webhook

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/quota/native"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func (r *request) clusterScoped() bool { return r.Namespace == "" || r.resource() == namespaces }

// meteredDemands returns what a write takes from the shared budgets that bind it. A write that one
// of them cannot measure is refused in the verdict.
func (w *Webhooks) meteredDemands(ctx context.Context, req *request, verdict *tenancy.Verdict) (demands []demand, _ error) {
	namespace, budgets := w.bindingBudgets(req)
	if len(budgets) == 0 {
		return nil, nil
	}
	kind, err := w.kindWritten(ctx, req)
	if err != nil {
		return nil, err
	}
	decoded := map[budget.Form]budget.Write{}
	for _, b := range budgets {
		form, reads := b.Evaluator.Reads(req.resource(), kind.GroupKind())
		if !reads || req.SubResource == scale && form != budget.Unstructured {
			continue
		}
		if _, done := decoded[form]; !done {
			if decoded[form], err = w.decodeWrite(ctx, req, kind, form); err != nil {
				return nil, err
			}
		}
		write := decoded[form]
		charge, fault := b.Evaluator.Charge(write, time.Now())
		if fault != nil {
			verdict.Violations = append(verdict.Violations, policy.Violation{Detail: fmt.Sprintf("%s cannot measure this %s: %v", b.Title, kind.Kind, fault)})
		} else if charge.Grows {
			targets, fault := w.targetsOf(ctx, b)
			if fault != nil {
				verdict.Violations = append(verdict.Violations, policy.Violation{Detail: fmt.Sprintf("%s does not know its usage: %v", b.Title, fault)})
				continue
			}
			demands = append(demands, demand{
				budget: w.Reservations.Metered(b, namespace, targets, charge.Repairs), title: b.Title, grows: true,
				key: b.Evaluator.Key(write.New), usage: quota.Usage{UID: write.New.GetUID(), Amounts: charge.Amounts},
				refuse: func(exceeded *quota.ExceededError) []policy.Violation { return overdrawn(b, exceeded) },
			})
		}
	}
	return demands, nil
}

func (w *Webhooks) bindingBudgets(req *request) (namespace *metav1.ObjectMeta, budgets []*budget.Budget) {
	if req.updated == nil || !slices.Contains([]string{"", resize, scale}, req.SubResource) {
		return nil, nil
	}
	w.Model.Read(func(m *model.Model) {
		if req.clusterScoped() {
			budgets = m.Budgets.Binding(nil)
		} else if namespace = m.Namespace(req.Namespace); namespace != nil && namespace.DeletionTimestamp == nil {
			budgets = m.Budgets.Binding(namespace)
		}
	})
	return namespace, budgets
}

// targetsOf looks again before it gives up, since a kind may have been installed a moment ago.
func (w *Webhooks) targetsOf(ctx context.Context, b *budget.Budget) ([]budget.Target, error) {
	targets, err := b.Evaluator.Targets(w.Discovery.Snapshot().All())
	if err != nil && w.Discovery.Refresh(ctx) == nil {
		return b.Evaluator.Targets(w.Discovery.Snapshot().All())
	}
	return targets, err
}

func (w *Webhooks) kindWritten(ctx context.Context, req *request) (schema.GroupVersionKind, error) {
	if req.SubResource != scale {
		return schema.GroupVersionKind(req.Kind), nil
	}
	scaled, _, err := w.Discovery.Lookup(ctx, served.ByVersionedResource(schema.GroupVersionResource(req.Resource)))
	return schema.GroupVersionKind{Group: scaled.Group, Version: scaled.Version, Kind: scaled.Kind}, err
}

func (w *Webhooks) decodeWrite(ctx context.Context, req *request, kind schema.GroupVersionKind, form budget.Form) (budget.Write, error) {
	if req.SubResource == scale {
		return w.scaledWrite(ctx, req, kind)
	}
	decode := func(raw []byte) (object metav1.Object, _ error) {
		switch {
		case len(raw) == 0:
			return nil, nil
		case form == budget.Unstructured:
			object = &unstructured.Unstructured{}
		case form == budget.Typed:
			object = policy.NewObject(kind.GroupKind())
		default:
			object = &metav1.PartialObjectMetadata{}
		}
		if err := utiljson.Unmarshal(raw, object); err != nil {
			return nil, fmt.Errorf("decoding the %s: %w", kind.Kind, err)
		}
		return object, nil
	}
	old, oldErr := decode(req.OldObject.Raw)
	updated, newErr := decode(req.Object.Raw)
	return budget.Write{Old: old, New: updated, Resizes: req.SubResource == resize}, errors.Join(oldErr, newErr)
}

// scaledWrite returns the update that a write of the scale subresource amounts to.
func (w *Webhooks) scaledWrite(ctx context.Context, req *request, kind schema.GroupVersionKind) (budget.Write, error) {
	wanted, err := decodeObject[autoscalingv1.Scale](req.Object)
	if err != nil {
		return budget.Write{}, err
	}
	// The manager may list any resource, but not get it.
	var found unstructured.UnstructuredList
	found.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := w.Live.List(ctx, &found, client.InNamespace(req.Namespace), client.MatchingFields{metav1.ObjectNameField: req.Name}); err != nil {
		return budget.Write{}, fmt.Errorf("reading the %s: %w", kind.Kind, err)
	}
	if len(found.Items) == 0 {
		return budget.Write{}, fmt.Errorf("the %s %q is gone", kind.Kind, req.Name)
	}
	updated := found.Items[0].DeepCopy()
	return budget.Write{Old: &found.Items[0], New: updated}, unstructured.SetNestedField(updated.Object, int64(wanted.Spec.Replicas), "spec", "replicas")
}

// foreseeNative returns the refusal that a ResourceQuota of the namespace has in store for a write.
// A controller that retries such a write under new names would otherwise fill a budget with claims.
func (w *Webhooks) foreseeNative(ctx context.Context, req *request) ([]policy.Violation, error) {
	form := budget.Metadata
	if native.ReadsContent(req.resource()) {
		form = budget.Typed
	}
	if req.clusterScoped() || req.old != nil && form == budget.Metadata {
		return nil, nil
	}
	write, err := w.decodeWrite(ctx, req, schema.GroupVersionKind(req.Kind), form)
	if err != nil {
		return nil, err
	}
	var quotas corev1.ResourceQuotaList
	if err := w.Live.List(ctx, &quotas, client.InNamespace(req.Namespace)); err != nil {
		return nil, fmt.Errorf("listing the namespace's ResourceQuotas: %w", err)
	}
	var violations []policy.Violation
	for i, stored := range quotas.Items {
		if refusal := native.Predict(&quotas.Items[i], req.resource(), write.Old, write.New, time.Now()); refusal != nil {
			violations = append(violations, policy.Violation{Detail: fmt.Sprintf("exceeded quota: the ResourceQuota %q has no room (%v)", stored.Name, refusal)})
		}
	}
	return violations, nil
}

// overdrawn starts as Kubernetes' own refusal does, since some controllers look for those words.
func overdrawn(b *budget.Budget, exceeded *quota.ExceededError) []policy.Violation {
	parts := make([]string, len(exceeded.Excesses))
	for i, excess := range exceeded.Excesses {
		reserved, projected := exceeded.Reserved[excess.Resource], excess.Used.DeepCopy()
		projected.Add(excess.Requested)
		over := projected.DeepCopy()
		over.Sub(excess.Limit)
		parts[i] = fmt.Sprintf("%s: %s more on top of %s in use makes %s, which is %s over the limit of %s",
			excess.Resource, &excess.Requested, &excess.Used, &projected, &over, &excess.Limit)
		if !reserved.IsZero() {
			parts[i] += fmt.Sprintf(", with %s reserved by writes in flight", &reserved)
		}
	}
	return []policy.Violation{{Detail: fmt.Sprintf("exceeded quota: %s has no room (%s); free some or ask for a higher limit", b.Title, strings.Join(parts, "; "))}}
}
