package webhook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"gomodules.xyz/jsonpatch/v2"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/conversion"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/core/validation"
	"github.com/tenure-project/tenure/internal/kube/cache/sanitize"
)

const (
	// maxReviewBytes is generous, since a list comes as one review.
	maxReviewBytes = 256 << 20
)

// serveConversion needs no model, and so does not wait for one.
func serveConversion(w http.ResponseWriter, r *http.Request) {
	var review apiextensionsv1.ConversionReview
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReviewBytes)).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "expected a ConversionReview with a request, of at most 256 MiB", http.StatusBadRequest)
		return
	}
	response := &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, object := range review.Request.Objects {
		converted, err := conversion.Convert(sanitize.BoundQuantities(object.Raw), review.Request.DesiredAPIVersion)
		if err != nil {
			response.Result, response.ConvertedObjects = metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}, nil
			break
		}
		response.ConvertedObjects = append(response.ConvertedObjects, runtime.RawExtension{Raw: converted})
	}
	w.Header().Set("Content-Type", "application/json")
	// A failure here means that the API server has left.
	_ = json.NewEncoder(w).Encode(apiextensionsv1.ConversionReview{TypeMeta: review.TypeMeta, Response: response})
}

// throughV1beta1 is about the caller's request. The webhooks get its objects as v1beta2 in any case.
func (r *request) throughV1beta1() bool {
	return r.resource() == tenants && r.RequestKind != nil && r.RequestKind.Version == v1beta1.GroupVersion.Version
}

// mutateTenant labels a Tenant, and puts back what an update through v1beta1 dropped.
func mutateTenant(req *request) (admission.Response, error) {
	tenancy.LabelTenant(req.updated)
	if !req.throughV1beta1() {
		return req.metadataPatch()
	}
	stored, submitted, err := decodeBoth[v1beta2.Tenant](req)
	if err != nil {
		return admission.Response{}, err
	}
	restored := submitted
	if stored != nil {
		if restored, err = conversion.Restore(submitted, stored); err != nil {
			return admission.Denied(fmt.Sprintf("Tenant %q: %v", stored.Name, err)), nil
		}
		// The API server would fill in the UID too, but only after conversion has taken the Tenant for a new one.
		req.updated.Annotations, req.updated.UID = restored.Annotations, cmp.Or(req.updated.UID, stored.UID)
	}
	response, err := req.metadataPatch()
	// Even where it changes nothing, a patch makes the API server convert the Tenant back. That fills in the
	// preserved fields, which the CRD asks for as proof, and by which an edited annotation advances the generation.
	response.Patches = append(response.Patches, jsonpatch.NewOperation("add", "/spec", restored.Spec))
	for i, owner := range restored.Spec.Owners {
		if !slices.Equal(owner.ClusterRoles, submitted.Spec.Owners[i].ClusterRoles) {
			response.Warnings = append(response.Warnings, fmt.Sprintf(
				"spec.owners[%d]: owners have moved, so the annotation of this position was not applied; %s has the roles %q", i, owner.Subject, owner.ClusterRoles))
		}
	}
	return response, err
}

// judgePreserved holds a Tenant that is created through v1beta1 to the schema of v1beta2, which the
// API server does not apply to it. An update cannot change the fields that only that schema covers.
func judgePreserved(req *request, tenant *v1beta2.Tenant) (admission.Response, error) {
	if !req.throughV1beta1() || req.old != nil {
		return admission.Allowed(""), nil
	}
	problems, err := validation.PreservedProblems(tenant)
	if err != nil || len(problems) > 0 {
		return admission.Denied(fmt.Sprintf("Tenant %q is invalid: %v", tenant.Name, problems)), err
	}
	return admission.Allowed(""), nil
}
