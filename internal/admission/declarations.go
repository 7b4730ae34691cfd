package admission

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/check/declaration"
	"github.com/tenure-project/tenure/internal/events"
	"github.com/tenure-project/tenure/internal/tenancy"
)

// validateDeclaration checks Tenure's own kinds, and admits any other.
func (w *Webhooks) validateDeclaration(ctx context.Context, req *request) (admission.Response, error) {
	kind, own := declaration.Kinds[schema.GroupKind{Group: req.Kind.Group, Kind: req.Kind.Kind}]
	if !own {
		return admission.Allowed(""), nil
	}
	old, err := decodeDeclaration(kind, req.OldObject)
	if err != nil {
		return admission.Response{}, err
	}
	updated, err := decodeDeclaration(kind, req.Object)
	if err != nil {
		return admission.Response{}, err
	}

	before, _ := old.(*v1beta2.Tenant)
	after, _ := updated.(*v1beta2.Tenant)
	if updated == nil && before != nil && before.Spec.PreventDeletion {
		return admission.Denied(fmt.Sprintf("tenant %q: spec.preventDeletion is true; set it to false before deleting the Tenant", before.Name)), nil
	}
	response := judge(req, kind, old, updated)
	if response.Allowed {
		if problems, err := w.judgePoolChange(ctx, req, old, updated); err != nil || len(problems) > 0 {
			return admission.Denied(fmt.Sprintf("%s %q: %v", req.Kind.Kind, req.object().Name, problems.ToAggregate())), err
		}
	}
	if response.Allowed && before != nil && after != nil && before.Spec.Cordoned != after.Spec.Cordoned {
		w.record(req, cordonEvent(after))
	}
	return response, nil
}

// decodeDeclaration returns nil if the request has no such object.
func decodeDeclaration(kind declaration.Kind, raw runtime.RawExtension) (runtime.Object, error) {
	if len(raw.Raw) == 0 {
		return nil, nil
	}
	object := kind.New()
	if err := utiljson.Unmarshal(raw.Raw, object); err != nil {
		return nil, fmt.Errorf("decoding the object: %w", err)
	}
	return object, nil
}

// judge refuses the problems that a write introduces.
func judge(req *request, kind declaration.Kind, old, updated runtime.Object) admission.Response {
	response := admission.Allowed("")
	if updated == nil {
		return response
	}
	findings := kind.Check(updated)
	if problems := findings.NewSince(kind.Check(old)); len(problems) > 0 {
		response = admission.Denied(fmt.Sprintf("%s %q is invalid: %v", req.Kind.Kind, req.updated.Name, problems.ToAggregate()))
	}
	return response.WithWarnings(findings.Warnings...)
}

func cordonEvent(tenant *v1beta2.Tenant) events.Event {
	event := events.Event{
		Type: corev1.EventTypeNormal, Reason: tenancy.ReasonCordoned, Tenant: tenancy.CompileTenant(tenant),
		Action: "UnCordoned", Note: "The Tenant was uncordoned",
	}
	if tenant.Spec.Cordoned {
		event.Action, event.Note = "Cordoned", "The Tenant was cordoned"
	}
	return event
}
