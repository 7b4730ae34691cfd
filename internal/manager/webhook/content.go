package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

func (w *Webhooks) validateContent(ctx context.Context, req *request) (admission.Response, error) {
	if err := w.catchUp(ctx, []string{req.Namespace, req.caller.Home()}, req.old); err != nil {
		return admission.Response{}, err
	}
	write := tenancy.Write{
		Caller:       req.caller,
		Resource:     req.resource(),
		Subresource:  req.SubResource,
		Namespace:    req.Namespace,
		Cordoned:     req.cordoned,
		Old:          req.old,
		New:          req.updated,
		OnlyReleases: req.caller.IsGarbageCollector() && req.onlyReleases(),
	}
	judge := func(m *model.Model) tenancy.Verdict { return m.ValidateWrite(write) }
	verdict := model.Ask(w.Model, judge)

	// The namespace may have begun to terminate a moment ago, which would lift the refusal.
	if !verdict.Allowed() && req.updated == nil {
		if err := w.Model.CatchUp(ctx, w.Live, req.Namespace, &corev1.Namespace{}); err != nil {
			return admission.Response{}, err
		}
		verdict = model.Ask(w.Model, judge)
	}
	warnings, err := w.applyGuardrails(ctx, req, &verdict)
	if err != nil {
		return admission.Response{}, err
	}
	return w.respond(req, verdict).WithWarnings(warnings...), nil
}

// onlyTouchesOwnership reports whether an update changes nothing but owner references and finalizers.
func (r *request) onlyTouchesOwnership() bool {
	if r.old == nil || r.updated == nil {
		return false
	}
	rest := *r.updated
	rest.OwnerReferences, rest.Finalizers, rest.ManagedFields = r.old.OwnerReferences, r.old.Finalizers, r.old.ManagedFields
	if !equality.Semantic.DeepEqual(&rest, r.old) {
		return false
	}
	old, updated, err := decodeBoth[map[string]json.RawMessage](r)
	if err != nil || old == nil || updated == nil {
		return false
	}
	delete(*old, "metadata")
	delete(*updated, "metadata")
	return maps.EqualFunc(*old, *updated, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) })
}

// onlyReleases reports whether an update does nothing but remove owner references and finalizers.
func (r *request) onlyReleases() bool {
	// In foreground deletion the collector also unblocks references, so only their targets are compared.
	added := func(reference metav1.OwnerReference) bool {
		return !slices.ContainsFunc(r.old.OwnerReferences, func(stored metav1.OwnerReference) bool { return stored.UID == reference.UID })
	}
	return r.onlyTouchesOwnership() && !slices.ContainsFunc(r.updated.OwnerReferences, added) && sets.New(r.old.Finalizers...).HasAll(r.updated.Finalizers...)
}
