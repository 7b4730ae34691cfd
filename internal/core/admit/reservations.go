package admit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/quota/native"
	"github.com/tenure-project/tenure/internal/core/served"
)

// The subresources that change what an object uses.
const resize, scale = "resize", "scale"

// planReservations finds what a write takes from, or gives back to, each budget that binds it.
func planReservations(a *admission) {
	budgets, namespace := a.budgets()
	// A sketch of a change says nothing of how much it takes.
	if len(budgets) == 0 || a.result.Concealed || a.Sketch && (a.Old != nil || a.Subresource != "") {
		return
	}
	kind, writes := a.kindWritten(), map[budget.Form]budget.Write{}
	for _, b := range budgets {
		if kind.Empty() && b.IsCustom() {
			a.denyUnserved(b, fmt.Errorf("the kind of %s is not among those served", a.Resource))
		}
		form, reads := b.Evaluator.Reads(a.Resource, kind.GroupKind())
		if !reads || a.Subresource == scale && form != budget.Unstructured {
			continue
		}
		if _, decoded := writes[form]; !decoded {
			writes[form], a.err = a.writeAs(form, kind)
		}
		if a.err != nil {
			return
		}
		a.charge(budget.Reservation{Budget: b, Write: writes[form], Namespace: namespace}, kind)
	}
	a.predictNativeQuotas()
}

// budgets returns those that bind the write, with its namespace if it has one.
func (a *admission) budgets() (budgets []*budget.Budget, namespace *metav1.ObjectMeta) {
	var namesake *metav1.ObjectMeta
	a.state.Read(func(m *model.Model) {
		if a.InNamespace() {
			namespace = m.Namespace(a.Namespace)
		} else if a.Resource == budget.Namespaces && a.Old == nil {
			namesake = m.Namespace(a.New.Name)
		}
		if a.Subresource == "" && !slices.Contains(policy.Events, a.Resource) {
			budgets = m.Budgets.OfWrites(a.result.Tenant, a.Resource, a.Namespace)
		}
		active := !a.InNamespace() || namespace != nil && namespace.DeletionTimestamp == nil
		if a.New != nil && active && slices.Contains([]string{"", resize, scale}, a.Subresource) {
			budgets = append(budgets, m.Budgets.Binding(namespace)...)
		}
	})
	// Such a create ends in the API server's own conflict. A terminating namespace may be gone by then.
	if namesake != nil && len(budgets) > 0 {
		if stored := a.cluster.Namespace(namesake.Name); stored != nil && stored.DeletionTimestamp == nil {
			return nil, nil
		}
	}
	return budgets, namespace
}

func (a *admission) charge(r budget.Reservation, kind schema.GroupVersionKind) {
	var fault error
	r.Charge, fault = r.Evaluator.Charge(cmp.Or(a.Context, context.Background()), r.Write, a.Time)
	switch {
	case fault != nil && a.Sketch:
		a.result.Requirements = append(a.result.Requirements, policy.Violation{Detail: fmt.Sprintf("%s must be able to measure it", r.Title)})
	case fault != nil:
		a.deny("", "%s cannot measure this %s: %v", r.Title, kind.Kind, fault)
	case r.Grows || r.Shrinks:
		r.Targets, fault = r.Evaluator.Targets(a.cluster.Served())
		if fault == nil {
			a.result.Reservations = append(a.result.Reservations, r)
		} else if r.Grows {
			a.denyUnserved(r.Budget, fault)
		}
	}
}

func (a *admission) denyUnserved(b *budget.Budget, fault error) {
	a.result.Violations, a.result.Unserved = append(a.result.Violations, b.UsageUnknown(fault)...), true
}

// kindWritten returns the kind of the stored object, which for the scale subresource is not that of the request.
func (a *admission) kindWritten() schema.GroupVersionKind {
	if a.Subresource != scale {
		return a.Kind
	}
	resource, _ := a.cluster.Served().Find(served.ByVersionedResource(a.Resource.WithVersion(a.Version)))
	return served.KindOf(resource)
}

func (a *admission) writeAs(form budget.Form, kind schema.GroupVersionKind) (budget.Write, error) {
	if a.Subresource == scale {
		return a.scaledWrite(kind)
	}
	write := budget.Write{Old: a.oldObject, New: a.newObject, Resizes: a.Subresource == resize}
	if form != budget.Unstructured {
		return write, nil
	}
	var oldErr, newErr error
	write.Old, oldErr = decodeInto(&unstructured.Unstructured{}, a.OldJSON)
	write.New, newErr = decodeInto(&unstructured.Unstructured{}, a.NewJSON)
	return write, errors.Join(oldErr, newErr)
}

// scaledWrite returns the update that a write of the scale subresource amounts to.
func (a *admission) scaledWrite(kind schema.GroupVersionKind) (budget.Write, error) {
	var wanted autoscalingv1.Scale
	if _, err := decodeInto(&wanted, a.NewJSON); err != nil {
		return budget.Write{}, err
	}
	stored := a.cluster.Object(kind, a.Namespace, wanted.Name)
	if stored == nil {
		return budget.Write{}, fmt.Errorf("the %s %q is gone", kind.Kind, wanted.Name)
	}
	path, err := a.replicasPath()
	if err != nil {
		return budget.Write{}, err
	}
	updated := stored.DeepCopy()
	return budget.Write{Old: stored, New: updated}, unstructured.SetNestedField(updated.Object, int64(wanted.Spec.Replicas), path...)
}

// replicasPath returns the field that the scale subresource writes. A CRD chooses its own.
func (a *admission) replicasPath() ([]string, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	if strings.Contains(a.Resource.Group, ".") {
		stored := a.cluster.Object(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"), "", a.Resource.String())
		if stored != nil {
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &crd); err != nil {
				return nil, err
			}
		}
	}
	for _, version := range crd.Spec.Versions {
		if version.Name == a.Version && version.Subresources != nil && version.Subresources.Scale != nil {
			return strings.Split(strings.TrimPrefix(version.Subresources.Scale.SpecReplicasPath, "."), "."), nil
		}
	}
	return []string{"spec", "replicas"}, nil
}

// predictNativeQuotas finds the denials that the namespace's ResourceQuotas have in store for a write that would reserve.
func (a *admission) predictNativeQuotas() {
	grows := slices.ContainsFunc(a.result.Reservations, func(r budget.Reservation) bool { return r.Grows })
	if !grows || !a.result.Reserves() || !a.InNamespace() || a.Old != nil && !native.ReadsContent(a.Resource) {
		return
	}
	for _, stored := range a.cluster.ResourceQuotas(a.Namespace) {
		if denial := native.Predict(&stored, a.Resource, a.oldObject, a.newObject, a.Time); denial != nil {
			detail := fmt.Sprintf("exceeded quota: the ResourceQuota %q has no room (%v)", stored.Name, denial)
			a.result.nativeDenials = append(a.result.nativeDenials, policy.Violation{Detail: detail})
		}
	}
}
