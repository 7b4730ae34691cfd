// Package webhook answers the API server's webhook calls: it decodes a request, asks the pure
// packages, and reports their verdict.
package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/events"
	"github.com/tenure-project/tenure/internal/manager/ledger"
	"github.com/tenure-project/tenure/internal/manager/routing"
)

// Webhooks answers admission requests.
type Webhooks struct {
	Model *cache.Model
	// Reviews asks what a caller may do.
	Reviews client.Writer
	// Live settles cache misses.
	Live         client.Reader
	Reservations *ledger.Store
	Events       *events.Recorder
	// Cached, Classes and Discovery find the objects that checks ask about.
	Cached    client.Reader
	Classes   *discovery.Classes
	Discovery *discovery.Discovery
	// LabelObjects puts the Tenant's name on every object that is written in its namespaces.
	LabelObjects bool
}

type answer func(context.Context, *request) (admission.Response, error)

// Register serves the webhooks at the paths that their entries name.
func (w *Webhooks) Register(server webhook.Server) {
	server.Register(routing.ConvertPath, http.HandlerFunc(serveConversion))
	server.Register(routing.MutatePath, w.serve(w.mutate))
	server.Register(routing.ValidatePath, w.serve(w.validate))
	server.Register(routing.ReplicaPath, w.serve(w.protectReplica))
	server.Register(routing.CordonedPath, w.serve(func(ctx context.Context, req *request) (admission.Response, error) {
		req.cordoned = true
		return w.validate(ctx, req)
	}))
}

func (w *Webhooks) serve(answer answer) *admission.Webhook {
	return &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, raw admission.Request) admission.Response {
		// Leave time to say what went wrong before the API server gives up.
		ctx, cancel := context.WithTimeout(ctx, routing.Timeout-2*time.Second)
		defer cancel()

		var response admission.Response
		req, err := decode(raw)
		if err == nil {
			err = w.Model.WaitForSync(ctx)
		}
		if err == nil {
			response, err = answer(ctx, req)
		}
		if err != nil {
			status := apierrors.NewServiceUnavailable("Tenure could not decide: " + err.Error()).Status()
			if taken := (nameTakenError{}); errors.As(err, &taken) {
				status = apierrors.NewAlreadyExists(taken.resource, taken.name).Status()
			}
			response = admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: &status}}
		}
		return response
	})}
}

func (w *Webhooks) mutate(ctx context.Context, req *request) (admission.Response, error) {
	switch req.resource() {
	case namespaces:
		if err := w.prepareNamespace(ctx, req); err != nil {
			return admission.Response{}, err
		}
		w.markNamespace(req)
	case tenants:
		return mutateTenant(req)
	case resourcePools:
		return mutatePool(req)
	case poolClaims:
		return w.mutateClaim(ctx, req)
	case tenantResources:
		return w.recordAuthor(ctx, req)
	default:
		return w.mutateContent(ctx, req)
	}
	return req.metadataPatch()
}

func (w *Webhooks) validate(ctx context.Context, req *request) (admission.Response, error) {
	if response, err := w.validateReplication(ctx, req); err != nil || !response.Allowed {
		return response, err
	}
	if req.resource() == namespaces {
		return w.validateNamespace(ctx, req)
	}
	response, err := w.validateObject(ctx, req)
	if err != nil || !response.Allowed {
		return response, err
	}
	if problems, err := w.judgeBudgetEdit(ctx, req); err != nil || len(problems) > 0 {
		return admission.Denied(fmt.Sprintf("%s %q: %v", req.Kind.Kind, req.object().Name, problems.ToAggregate())), err
	}
	if req.clusterScoped() {
		if charged, err := w.chargeCluster(ctx, req); err != nil || !charged.Allowed {
			return charged, err
		}
	}
	return response, w.recordCordon(req)
}

// chargeCluster claims a cluster-scoped object's share of the budgets that count such objects.
func (w *Webhooks) chargeCluster(ctx context.Context, req *request) (admission.Response, error) {
	var verdict tenancy.Verdict
	err := w.reserve(ctx, req, nil, &verdict)
	return w.respond(req, verdict), err
}

func (w *Webhooks) validateObject(ctx context.Context, req *request) (admission.Response, error) {
	switch {
	case req.resource() == nodes:
		return w.validateNode(ctx, req)
	case req.Namespace == "":
		return w.validateDeclaration(ctx, req)
	}
	content, err := w.validateContent(ctx, req)
	if err != nil || !content.Allowed {
		return content, err
	}
	declaration, err := w.validateDeclaration(ctx, req)
	return declaration.WithWarnings(content.Warnings...), err
}

func (w *Webhooks) validateNode(ctx context.Context, req *request) (admission.Response, error) {
	if err := w.catchUp(ctx, []string{req.caller.Home()}); err != nil {
		return admission.Response{}, err
	}
	return w.respond(req, model.Ask(w.Model, func(m *model.Model) tenancy.Verdict { return m.ValidateNode(req.caller, req.old, req.updated) })), nil
}

// respond turns a verdict into the answer, and records its refusals.
func (w *Webhooks) respond(req *request, verdict tenancy.Verdict) admission.Response {
	if verdict.Allowed() {
		return admission.Allowed("")
	}
	for _, violation := range verdict.Violations {
		if violation.Reason != "" {
			w.record(req, events.Event{
				Type: corev1.EventTypeWarning, Action: "ValidationDenied", Reason: violation.Reason, Note: violation.String(), Tenant: verdict.Tenant,
			})
		}
	}
	return admission.Denied(verdict.Message())
}

func (w *Webhooks) record(req *request, event events.Event) {
	if req.dryRun() {
		return
	}
	object := req.object()
	event.Regarding = cmp.Or(event.Regarding, corev1.ObjectReference{
		APIVersion: schema.GroupVersion{Group: req.Kind.Group, Version: req.Kind.Version}.String(),
		Kind:       req.Kind.Kind, Namespace: object.Namespace, Name: object.Name, UID: object.UID,
	})
	event.RequestUID, event.Username = string(req.UID), req.UserInfo.Username
	w.Events.Record(event)
}

// catchUp makes sure that what the model lacks does not exist. It looks for the namespaces, and for
// the Tenants that they and the objects name.
func (w *Webhooks) catchUp(ctx context.Context, namespaceNames []string, objects ...*metav1.ObjectMeta) error {
	for _, name := range namespaceNames {
		lookup := func(m *model.Model) *metav1.ObjectMeta { return m.Namespace(name) }
		if name != "" && model.Ask(w.Model, lookup) == nil {
			if err := w.Model.CatchUp(ctx, w.Live, name, &corev1.Namespace{}); err != nil {
				return err
			}
		}
		objects = append(objects, model.Ask(w.Model, lookup))
	}
	for _, object := range objects {
		for _, name := range model.Ask(w.Model, func(m *model.Model) []string { return m.Unknown(object) }) {
			if len(validation.IsDNS1123Subdomain(name)) > 0 {
				continue
			}
			if err := w.Model.CatchUp(ctx, w.Live, name, &v1beta2.Tenant{}); err != nil {
				return err
			}
		}
	}
	return nil
}
