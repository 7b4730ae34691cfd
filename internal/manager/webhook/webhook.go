// Package webhook answers the API server's webhook calls: it decodes a request, looks up what the model lacks, calls
// admit, makes the reservations and responds.
package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/admit"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/kube/cache/sanitize"
	"github.com/tenure-project/tenure/internal/kube/discovery"
	"github.com/tenure-project/tenure/internal/kube/events"
	"github.com/tenure-project/tenure/internal/manager/ledger"
	"github.com/tenure-project/tenure/internal/manager/routing"
)

// Webhooks answers admission requests.
type Webhooks struct {
	Model *cache.Model
	// Live passes over the caches, which are Cached, Classes, HostnameIndex and Discovery.
	Live          client.Client
	Cached        client.Reader
	Classes       *discovery.Classes
	HostnameIndex *discovery.Hostnames
	Discovery     *discovery.Discovery
	Reservations  *ledger.Store
	Events        *events.Recorder
}

// Register serves the webhooks at the paths that the routing names.
func (w *Webhooks) Register(server ctrlwebhook.Server) {
	server.Register(routing.ConvertPath, http.HandlerFunc(serveConversion))
	for _, path := range []string{routing.MutatePath, routing.ValidatePath, routing.CordonedPath} {
		handler := func(ctx context.Context, raw admission.Request) admission.Response {
			// Leave time to say what went wrong before the API server gives up.
			ctx, cancel := context.WithTimeout(ctx, routing.Timeout-2*time.Second)
			defer cancel()
			response, err := w.answer(ctx, path, raw)
			if err != nil {
				return failure(apierrors.NewServiceUnavailable("Tenure could not decide: " + err.Error()))
			}
			return response
		}
		server.Register(path, &admission.Webhook{Handler: admission.HandlerFunc(handler)})
	}
}

func (w *Webhooks) answer(ctx context.Context, path string, raw admission.Request) (admission.Response, error) {
	request, unreadable, err := decode(raw)
	if err != nil {
		return admission.Response{}, err
	}
	request.Context, request.Cordoned = ctx, path == routing.CordonedPath
	step := admit.Validate
	if path == routing.MutatePath {
		step = admit.Mutate
	} else if len(unreadable) > 0 {
		// Not at mutation, since the schema is checked after that and has better words for what it denies.
		return admission.Denied(fmt.Sprintf("%s %q is invalid: %v", raw.Kind.Kind, raw.Name, unreadable.ToAggregate())), nil
	}
	if err := w.catchUp(ctx, request); err != nil {
		return admission.Response{}, err
	}
	result, err := w.decide(ctx, request, step)
	if err != nil {
		return admission.Response{}, err
	}
	violations, err := w.Reservations.Reserve(ctx, result.Reservations, !result.Reserves())
	switch taken := errors.Is(err, budget.ErrNameTaken); {
	case taken && result.Allowed():
		return failure(apierrors.NewAlreadyExists(request.Resource, request.New.Name)), nil
	case errors.Is(err, quota.ErrTooManyReservations):
		// With a time to retry after, the API server's clients would wait and say nothing.
		return failure(apierrors.NewTooManyRequests(err.Error(), 0)), nil
	case !taken && err != nil:
		return admission.Response{}, err
	}
	result.Reserved(violations)
	if result.HoldsName && result.Allowed() {
		// A deletion must not wait for this. The controller tries again.
		if err := w.Reservations.BeginHold(ctx, request.Old); err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Could not hold back the name of a namespace")
		}
	}
	w.record(raw, request, result)
	response := admission.Patched("", result.Patch...)
	if !result.Allowed() {
		response = admission.Denied(result.Message())
	}
	return response.WithWarnings(result.WarningTexts()...), nil
}

func failure(cause apierrors.APIStatus) admission.Response {
	return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: new(cause.Status())}}
}

// A request waits this long for the manager to carry out an edit that came just before it.
const settleTimeout, settlePause = 5 * time.Second, 50 * time.Millisecond

// decide confirms a denial that rests on a cache, since the class, the volume, the route or the kind may have changed a moment
// ago, or the namespace may have begun to terminate.
func (w *Webhooks) decide(ctx context.Context, request *admit.Request, step admit.Step) (*admit.Result, error) {
	cluster := &lookups{Webhooks: w, ctx: ctx}
	result, err := step(w.Model, cluster, request)
	for began := time.Now(); err == nil && result.Unsettled && time.Since(began) < settleTimeout; {
		time.Sleep(settlePause)
		result, err = step(w.Model, cluster, request)
	}
	if err := cmp.Or(cluster.failure, err); err != nil || result.Allowed() {
		return result, err
	}
	switch {
	case result.Unserved:
		err = w.Discovery.Refresh(ctx)
	case request.New == nil && request.InNamespace():
		err = w.Model.CatchUp(ctx, w.Live, request.Namespace, &corev1.Namespace{})
	case !cluster.usedCache:
		return result, nil
	}
	if err != nil {
		return nil, err
	}
	cluster.live = true
	result, err = step(w.Model, cluster, request)
	return result, cmp.Or(cluster.failure, err)
}

// catchUp makes sure that what the model lacks does not exist. It looks for the namespaces of the request and of its
// caller, and for the Tenants that those and the objects name.
func (w *Webhooks) catchUp(ctx context.Context, request *admit.Request) error {
	if err := w.Model.WaitForSync(ctx); err != nil {
		return err
	}
	names, objects := []string{request.Caller().Home()}, []*metav1.ObjectMeta{request.Old}
	if request.InNamespace() {
		names = append(names, request.Namespace)
	} else if request.Resource == budget.Namespaces {
		objects = append(objects, request.New)
	}
	for _, name := range names {
		lookUp := func(m *model.Model) *metav1.ObjectMeta { return m.Namespace(name) }
		if name != "" && model.Ask(w.Model, lookUp) == nil {
			if err := w.Model.CatchUp(ctx, w.Live, name, &corev1.Namespace{}); err != nil {
				return err
			}
		}
		objects = append(objects, model.Ask(w.Model, lookUp))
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

func (w *Webhooks) record(raw admission.Request, request *admit.Request, result *admit.Result) {
	for _, event := range result.Events() {
		object := request.Object()
		regarding := corev1.ObjectReference{
			APIVersion: request.Kind.GroupVersion().String(), Kind: request.Kind.Kind, Namespace: object.Namespace, Name: object.Name,
			UID: object.UID,
		}
		if event.OfTenant {
			tenant := result.Tenant.OwnerReference()
			regarding = corev1.ObjectReference{APIVersion: tenant.APIVersion, Kind: tenant.Kind, Name: tenant.Name, UID: tenant.UID}
		}
		// A controller tries again and again, each time under a new name.
		owner := metav1.GetControllerOfNoCopy(object)
		ofWorkload := owner != nil && request.Old == nil && event.Type == corev1.EventTypeWarning && !event.OfTenant &&
			request.Caller().IsKubernetes()
		if ofWorkload {
			regarding.APIVersion, regarding.Kind, regarding.Name, regarding.UID = owner.APIVersion, owner.Kind, owner.Name, owner.UID
		}
		w.Events.Record(events.Event{
			Type: event.Type, Action: event.Action, Reason: event.Reason, Note: event.Note,
			Regarding: regarding, Tenant: result.Tenant, RequestUID: string(raw.UID), Username: raw.UserInfo.Username, OfWorkload: ofWorkload,
		})
	}
}

// decode zeroes the values that Go cannot read, so that an object which was stored with one can be fixed or deleted.
// unreadable names those that the write brings in.
func decode(raw admission.Request) (_ *admit.Request, unreadable field.ErrorList, _ error) {
	request := &admit.Request{
		Kind:     schema.GroupVersionKind(raw.Kind),
		Resource: schema.GroupVersionResource(raw.Resource).GroupResource(), Subresource: raw.SubResource, Namespace: raw.Namespace,
		Version: raw.Resource.Version, SentVersion: ptr.Deref(raw.RequestResource, raw.Resource).Version,
		User: raw.UserInfo, DryRun: ptr.Deref(raw.DryRun, false), Time: time.Now(),
	}
	var stored, submitted tenancy.Findings
	request.OldJSON, stored.Problems = sanitize.Fix(request.Kind, raw.OldObject.Raw)
	request.NewJSON, submitted.Problems = sanitize.Fix(request.Kind, raw.Object.Raw)
	if err := request.Decode(); err != nil {
		return nil, nil, err
	}
	if request.New != nil && request.New.Name == "" && request.New.GenerateName != "" {
		request.GeneratedName = names.SimpleNameGenerator.GenerateName(request.New.GenerateName)
	}
	return request, submitted.NewSince(stored), nil
}
