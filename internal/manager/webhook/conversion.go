package webhook

import (
	"encoding/json"
	"net/http"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenure-project/tenure/internal/core/conversion"
	"github.com/tenure-project/tenure/internal/kube/cache/sanitize"
)

// maxReviewBytes is generous, since a list comes as one review.
const maxReviewBytes = 256 << 20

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
