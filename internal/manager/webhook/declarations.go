package webhook

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/events"
)

const discoveryPatience = 10 * time.Second

var ruleStatuses = ownResource("rulestatuses")

// validateDeclaration checks Tenure's own kinds, and admits any other.
func (w *Webhooks) validateDeclaration(ctx context.Context, req *request) (admission.Response, error) {
	kind := model.KindNamed(schema.GroupKind{Group: req.Kind.Group, Kind: req.Kind.Kind})
	if kind == nil || kind.Check == nil {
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
	if before != nil && after == nil {
		return w.respond(req, tenancy.CompileTenant(before).ValidateDelete()), nil
	}
	if response, err := judgePreserved(req, after); err != nil || !response.Allowed {
		return response, err
	}
	response := w.judgeDeclaration(req, kind, old, updated)
	if !response.Allowed && (req.resource() == ruleStatuses || (after != nil && len(after.Spec.Rules) > 0)) {
		// A kind that a rule names may have been installed a moment ago.
		ctx, cancel := context.WithTimeout(ctx, discoveryPatience)
		defer cancel()
		if err := w.Discovery.Refresh(ctx); err != nil {
			return admission.Response{}, err
		}
		response = w.judgeDeclaration(req, kind, old, updated)
	}
	if response.Allowed {
		if problems, err := w.judgePoolChange(ctx, req, old, updated); err != nil || len(problems) > 0 {
			return admission.Denied(fmt.Sprintf("%s %q: %v", req.Kind.Kind, req.object().Name, problems.ToAggregate())), err
		}
	}
	return response, nil
}

// recordCordon is for an admitted request.
func (w *Webhooks) recordCordon(req *request) error {
	if req.resource() != tenants {
		return nil
	}
	before, after, err := decodeBoth[v1beta2.Tenant](req)
	if before != nil && after != nil && before.Spec.Cordoned != after.Spec.Cordoned {
		w.record(req, cordonEvent(after))
	}
	return err
}

// decodeDeclaration returns nil if the request has no such object.
func decodeDeclaration(kind *model.Kind, raw runtime.RawExtension) (runtime.Object, error) {
	if len(raw.Raw) == 0 {
		return nil, nil
	}
	object := kind.New()
	if err := utiljson.Unmarshal(raw.Raw, object); err != nil {
		return nil, fmt.Errorf("decoding the object: %w", err)
	}
	return object, nil
}

// findingsOf adds what depends on the cluster to what is wrong with an object by itself.
func (w *Webhooks) findingsOf(kind *model.Kind, object runtime.Object) tenancy.Findings {
	if object == nil {
		return tenancy.Findings{}
	}
	return kind.Check(object.(model.Object), model.Environment{Configuration: model.Ask(w.Model, (*model.Model).Configuration), Served: w.Discovery.Snapshot().All()})
}

// judgeDeclaration refuses the problems that a write introduces.
func (w *Webhooks) judgeDeclaration(req *request, kind *model.Kind, old, updated runtime.Object) admission.Response {
	response := admission.Allowed("")
	if updated == nil {
		return response
	}
	findings := w.findingsOf(kind, updated)
	if problems := findings.NewSince(w.findingsOf(kind, old)); len(problems) > 0 {
		response = admission.Denied(fmt.Sprintf("%s %q is invalid: %v", req.Kind.Kind, req.updated.Name, problems.ToAggregate()))
	}
	return response.WithWarnings(findings.Warnings.Strings()...)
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
