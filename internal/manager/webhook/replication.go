package webhook

import (
	"context"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache"
)

// validateReplication protects replicated objects, and the authorship of TenantResources.
func (w *Webhooks) validateReplication(ctx context.Context, req *request) (admission.Response, error) {
	if req.SubResource != "" {
		return admission.Allowed(""), nil
	}
	response, err := w.protectReplica(ctx, req)
	if err != nil || !response.Allowed || req.resource() != tenantResources || req.updated == nil {
		return response, err
	}
	return w.validateAuthor(ctx, req)
}

func (w *Webhooks) protectReplica(ctx context.Context, req *request) (admission.Response, error) {
	labelled := func(object *metav1.ObjectMeta) bool {
		return object != nil && object.Labels[v1beta2.CreatedByLabel] == v1beta2.ByReplications
	}
	if req.old == nil || !labelled(req.old) && !labelled(req.updated) {
		return admission.Allowed(""), nil
	}
	write := replication.ProtectedWrite{
		Caller: req.caller, Delete: req.updated == nil, Deleting: req.old.DeletionTimestamp != nil,
		Object: replication.Key{GroupKind: schema.GroupKind{Group: req.Kind.Group, Kind: req.Kind.Kind}, Namespace: req.old.Namespace, Name: req.old.Name},
		FinalizerOnly: req.onlyTouchesOwnership() &&
			(equality.Semantic.DeepEqual(req.old.OwnerReferences, req.updated.OwnerReferences) || req.caller.IsGarbageCollector() && req.onlyReleases()),
	}
	trackers, err := cache.Trackers(ctx, w.Cached, write.Object)
	if err != nil {
		return admission.Response{}, err
	}
	if name := write.Object.Namespace; write.Delete && name != "" && write.Validate(trackers) != nil {
		// The namespace may have begun to terminate a moment ago.
		if err := w.Model.CatchUp(ctx, w.Live, name, &corev1.Namespace{}); err != nil {
			return admission.Response{}, err
		}
		namespace := model.Ask(w.Model, func(m *model.Model) *metav1.ObjectMeta { return m.Namespace(name) })
		write.Deleting = namespace == nil || namespace.DeletionTimestamp != nil
	}
	if refusal := write.Validate(trackers); refusal != nil {
		return admission.Denied(refusal.Error()), nil
	}
	return admission.Allowed(""), nil
}

func (w *Webhooks) authorship(req *request) (*v1beta2.TenantResource, replication.Authorship, error) {
	old, updated, err := decodeBoth[v1beta2.TenantResource](req)
	if err != nil {
		return nil, replication.Authorship{}, err
	}
	class := model.Ask(w.Model, func(m *model.Model) tenancy.Class { return m.Classify(req.caller) })
	authorship, err := replication.AuthorshipOf(old, updated, req.UserInfo, class)
	return updated, authorship, err
}

// recordAuthor sets the author annotation, and then treats the TenantResource like any other object.
func (w *Webhooks) recordAuthor(ctx context.Context, req *request) (admission.Response, error) {
	updated, authorship, err := w.authorship(req)
	// What does not decode has yet to meet its schema, which refuses it in better words.
	if err != nil || authorship.RecordedIn(updated) {
		return w.mutateContent(ctx, req)
	}
	// Untyped, so that the patch touches nothing else.
	object, submitted := &unstructured.Unstructured{}, req.Object.Raw
	if err := object.UnmarshalJSON(submitted); err != nil {
		return admission.Response{}, fmt.Errorf("decoding the object: %w", err)
	}
	if delete(updated.Annotations, v1beta2.AuthorAnnotation); authorship.Record != nil {
		metav1.SetMetaDataAnnotation(&updated.ObjectMeta, v1beta2.AuthorAnnotation, *authorship.Record)
	}
	object.SetAnnotations(updated.Annotations)
	if req.Object.Raw, err = object.MarshalJSON(); err != nil {
		return admission.Response{}, fmt.Errorf("encoding the object: %w", err)
	}
	response := admission.PatchResponseFromRaw(submitted, req.Object.Raw)
	rest, err := w.mutateContent(ctx, req)
	response.Patches = slices.Concat(response.Patches, rest.Patches)
	return response, err
}

func (w *Webhooks) validateAuthor(ctx context.Context, req *request) (admission.Response, error) {
	updated, authorship, err := w.authorship(req)
	switch {
	case err != nil:
		return admission.Response{}, err
	case !authorship.RecordedIn(updated):
		return admission.Denied(fmt.Sprintf("metadata.annotations[%s] must name whoever last changed the spec, but another webhook has altered one of them",
			v1beta2.AuthorAnnotation)), nil
	case !authorship.Taken || updated.Spec.ServiceAccount == nil:
		return admission.Allowed(""), nil
	}

	account, writer := updated.Spec.ServiceAccount.Name, req.UserInfo
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: writer.Username, UID: writer.UID, Groups: writer.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "impersonate", Resource: serviceAccounts.Resource, Namespace: req.Namespace, Name: account},
	}}
	for key, values := range writer.Extra {
		review.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	if err := w.Reviews.Create(ctx, review); err != nil {
		return admission.Response{}, fmt.Errorf("reviewing the right to impersonate: %w", err)
	}
	if !review.Status.Allowed {
		return admission.Denied(fmt.Sprintf("spec.serviceAccount.name: %q may not impersonate the ServiceAccount %q in the namespace %q; name one that it may, or none",
			writer.Username, account, req.Namespace)), nil
	}
	return admission.Allowed(""), nil
}
