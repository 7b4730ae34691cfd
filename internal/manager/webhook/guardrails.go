package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/policy/classic"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/events"
)

// guarded is a request with the checks of its namespace.
type guarded struct {
	policy.Request
	checks policy.Checks
	tenant *tenancy.Tenant
}

// guard returns nil for a request that no check is about. The model must have caught up with its namespace.
func (w *Webhooks) guard(req *request) (*guarded, error) {
	if slices.Contains(policy.Events, req.resource()) ||
		req.SubResource != "" && (req.resource() != pods || !slices.Contains(policy.GuardedPodSubresources, req.SubResource)) {
		return nil, nil
	}
	g := &guarded{Request: policy.Request{Kind: schema.GroupVersionKind(req.Kind), Subresource: req.SubResource}}
	w.Model.Read(func(m *model.Model) {
		if g.checks, g.tenant = m.ChecksIn(req.Namespace); g.tenant != nil {
			g.Requester = m.RequesterOf(req.caller, g.tenant)
		}
	})
	if g.tenant == nil {
		return nil, nil
	}
	g.Releasing = req.old != nil && (req.old.DeletionTimestamp != nil || req.onlyTouchesOwnership())

	decode := func(raw []byte) (metav1.Object, error) {
		if len(raw) == 0 {
			return nil, nil
		}
		object := policy.NewObject(g.Kind.GroupKind())
		if err := utiljson.Unmarshal(raw, object); err != nil {
			return nil, fmt.Errorf("decoding the %s: %w", g.Kind.Kind, err)
		}
		return object, nil
	}
	var oldErr, newErr error
	g.Old, oldErr = decode(req.OldObject.Raw)
	g.New, newErr = decode(req.Object.Raw)
	return g, errors.Join(oldErr, newErr)
}

// mutateContent patches only what the checks changed, so fields that their types lack survive.
func (w *Webhooks) mutateContent(ctx context.Context, req *request) (admission.Response, error) {
	if err := w.catchUp(ctx, []string{req.Namespace}); err != nil {
		return admission.Response{}, err
	}
	g, err := w.guard(req)
	if g == nil || err != nil {
		return admission.Allowed(""), err
	}
	before, err := json.Marshal(g.New)
	if err != nil {
		return admission.Response{}, err
	}
	cluster := w.lookUp(ctx, false)
	g.Cluster = cluster
	if g.checks.Mutate(&g.Request); w.LabelObjects {
		classic.Stamp[metav1.Object](v1beta2.Metadata{Labels: g.tenant.Labels()}).Mutate(&g.Request)
	}
	after, err := json.Marshal(g.New)
	response := admission.PatchResponseFromRaw(before, after)
	addIntoSpec(&response, req.Object.Raw)
	return response, errors.Join(err, cluster.failure)
}

// addIntoSpec spares a spec that has only fields which its type lacks, and so looked absent.
func addIntoSpec(response *admission.Response, object []byte) {
	for i, operation := range response.Patches {
		fields, isObject := operation.Value.(map[string]any)
		var submitted struct{ Spec map[string]json.RawMessage }
		if operation.Path != "/spec" || !isObject || json.Unmarshal(object, &submitted) != nil || submitted.Spec == nil {
			continue
		}
		response.Patches = slices.Delete(response.Patches, i, i+1)
		for name, value := range fields {
			operation.Path, operation.Value = "/spec/"+name, value
			response.Patches = append(response.Patches, operation)
		}
		return
	}
}

// applyGuardrails adds the Tenant's checks and reservations to a verdict, and returns warnings.
func (w *Webhooks) applyGuardrails(ctx context.Context, req *request, verdict *tenancy.Verdict) ([]string, error) {
	g, err := w.guard(req)
	if err != nil {
		return nil, err
	}
	if g == nil {
		return nil, w.reserve(ctx, req, nil, verdict)
	}
	if g.New == nil {
		w.release(ctx, req, g)
		return nil, nil
	}

	outcome, cluster := w.judge(ctx, g, false)
	if len(outcome.Violations) > 0 && cluster.usedCache {
		// The class or volume may have been labelled a moment ago.
		outcome, cluster = w.judge(ctx, g, true)
	}
	if cluster.failure != nil {
		return nil, cluster.failure
	}
	verdict.Tenant, verdict.Violations = g.tenant, append(verdict.Violations, outcome.Violations...)
	w.recordAudits(req, g.tenant, outcome.Audits)
	if verdict.Allowed() && !g.Releasing {
		for _, violation := range g.checks.Foresee(&g.Request) {
			outcome.Warn("", fmt.Sprintf("tenant %q would refuse the Pods: %s", g.tenant.Name, violation))
		}
	}
	return outcome.Warnings.Strings(), w.reserve(ctx, req, g, verdict)
}

func (w *Webhooks) judge(ctx context.Context, g *guarded, live bool) (policy.Outcome, *lookups) {
	cluster := w.lookUp(ctx, live)
	g.Cluster = cluster
	return g.checks.Validate(&g.Request), cluster
}

func (w *Webhooks) recordAudits(req *request, tenant *tenancy.Tenant, audits []policy.Violation) {
	for _, audit := range audits {
		w.record(req, events.Event{Type: corev1.EventTypeNormal, Action: "RuleAudit", Reason: audit.Reason, Note: audit.String(), Tenant: tenant})
	}
}
