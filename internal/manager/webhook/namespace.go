package webhook

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/storage/names"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/events"
	"github.com/tenure-project/tenure/internal/manager/ledger"
)

func (w *Webhooks) prepareNamespace(ctx context.Context, req *request) error {
	if err := w.catchUp(ctx, []string{req.caller.Home()}, req.old, req.updated); err != nil {
		return err
	}
	submitted, err := decodeObject[corev1.Namespace](req.Object)
	if err != nil {
		return err
	}
	w.Model.Read(func(m *model.Model) {
		if req.old != nil {
			m.MutateNamespaceUpdate(req.caller, req.old, req.updated)
			return
		}
		if m.RetainRestored(req.caller, submitted) {
			req.updated = &submitted.ObjectMeta
			return
		}
		// The API server generates names only after this hook, and the metadata may contain the name.
		named := req.updated.DeepCopy()
		if named.Name == "" && named.GenerateName != "" {
			named.Name = names.SimpleNameGenerator.GenerateName(named.GenerateName)
		}
		if m.MutateNamespaceCreate(req.caller, named) {
			req.updated = named
		}
	})
	return nil
}

func (w *Webhooks) validateNamespace(ctx context.Context, req *request) (admission.Response, error) {
	if w.dropsMark(req) {
		return admission.Denied(fmt.Sprintf(`metadata.labels[%s]: must stay "true", since a shared budget depends on it`, v1beta2.BudgetedLabel)), nil
	}
	req.hideMark()
	if err := w.catchUp(ctx, []string{req.caller.Home()}, req.old, req.updated); err != nil {
		return admission.Response{}, err
	}
	verdict := model.Ask(w.Model, func(m *model.Model) tenancy.Verdict {
		switch req.Operation {
		case admissionv1.Create:
			return m.ValidateNamespaceCreate(req.caller, req.updated)
		case admissionv1.Update:
			return m.ValidateNamespaceUpdate(req.caller, req.SubResource, req.old, req.updated)
		default:
			return m.ValidateNamespaceDelete(req.caller, req.old)
		}
	})

	claims, err := w.reserveNamespace(ctx, req, &verdict)
	if err != nil {
		return admission.Response{}, err
	}
	if w.recordAudits(req, verdict.Tenant, verdict.Audits); !verdict.Allowed() {
		return w.respond(req, verdict).WithWarnings(verdict.Warnings.Strings()...), nil
	}
	if charged, err := w.chargeCluster(ctx, req); err != nil || !charged.Allowed {
		takeBack(ctx, claims)
		return charged, err
	}
	if joined := tenancy.ReferenceOf(req.updated); verdict.Tenant != nil && joined != tenancy.ReferenceOf(req.old) {
		w.record(req, events.Event{
			Type: corev1.EventTypeNormal, Action: "Mutated", Reason: "TenantAssigned", Tenant: verdict.Tenant,
			Note: fmt.Sprintf("The namespace was assigned to the Tenant %s", joined.Name),
		})
	}
	return w.respond(req, verdict).WithWarnings(verdict.Warnings.Strings()...), nil
}

// reserveNamespace adds the namespace quota to the verdict.
func (w *Webhooks) reserveNamespace(ctx context.Context, req *request, verdict *tenancy.Verdict) (claims []ledger.Undo, _ error) {
	if req.Operation != admissionv1.Create || verdict.Tenant == nil {
		return nil, nil
	}
	budget, limited := w.Reservations.NamespaceBudget(verdict.Tenant)
	if !limited {
		return nil, nil
	}
	if taken, err := w.nameIsTaken(ctx, req.updated.Name); taken || err != nil {
		return nil, err
	}

	// A request that is refused anyway still hears of the quota, but claims nothing.
	undo, err := w.Reservations.Claim(ctx, budget, req.updated.Name, ledger.NamespaceUsage(req.updated), req.dryRun() || !verdict.Allowed())
	if undo != nil {
		claims = append(claims, undo)
	}
	exceeded, is := errors.AsType[*quota.ExceededError](err)
	if !is {
		return claims, err
	}
	verdict.Violations = append(verdict.Violations, policy.Violation{
		Reason: tenancy.ReasonOverprovisioned,
		Field:  "spec.namespaceOptions.quota",
		Detail: fmt.Sprintf("the namespace quota is exceeded (%v); delete a namespace or ask for a higher quota", exceeded),
	})
	return nil, nil
}

// nameIsTaken reports whether the create is bound to end in the API server's own conflict. A
// terminating namespace does not count, since it may be gone by the time the create is stored.
func (w *Webhooks) nameIsTaken(ctx context.Context, name string) (bool, error) {
	if model.Ask(w.Model, func(m *model.Model) *metav1.ObjectMeta { return m.Namespace(name) }) == nil {
		return false, nil
	}
	var stored corev1.Namespace
	if err := w.Live.Get(ctx, client.ObjectKey{Name: name}, &stored); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return stored.DeletionTimestamp == nil, nil
}
