package webhook

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// request is an admission request with the metadata of its objects decoded.
type request struct {
	admission.Request
	caller tenancy.Caller
	// old is nil on create, and updated on delete.
	old, updated *metav1.ObjectMeta
	// cordoned says that the API server saw the cordon label on the namespace.
	cordoned bool
}

func decode(raw admission.Request) (*request, error) {
	req := &request{Request: raw, caller: tenancy.Caller{Name: raw.UserInfo.Username, Groups: raw.UserInfo.Groups}}
	old, updated, err := decodeBoth[metav1.PartialObjectMetadata](req)
	if old != nil {
		req.old = &old.ObjectMeta
	}
	if updated != nil {
		req.updated = &updated.ObjectMeta
	}
	return req, err
}

// decodeBoth returns the stored and the submitted object, each nil if the request has none.
func decodeBoth[T any](req *request) (old, updated *T, err error) {
	if old, err = decodeObject[T](req.OldObject); err == nil {
		updated, err = decodeObject[T](req.Object)
	}
	return old, updated, err
}

func decodeObject[T any](raw runtime.RawExtension) (*T, error) {
	var object *T
	if len(raw.Raw) > 0 {
		// Case-sensitively, as the API server does: a field named "Metadata" must not count.
		if err := utiljson.Unmarshal(raw.Raw, &object); err != nil {
			return nil, fmt.Errorf("decoding the object: %w", err)
		}
	}
	return object, nil
}

func (r *request) resource() schema.GroupResource {
	return schema.GroupResource{Group: r.Resource.Group, Resource: r.Resource.Resource}
}

func (r *request) dryRun() bool { return ptr.Deref(r.DryRun, false) }

func (r *request) object() *metav1.ObjectMeta {
	if r.updated != nil {
		return r.updated
	}
	return r.old
}

// metadataPatch admits the request with the changes made to r.updated, and no others.
func (r *request) metadataPatch() (admission.Response, error) {
	submitted, err := decodeObject[metav1.PartialObjectMetadata](r.Object)
	if err != nil || submitted == nil {
		return admission.Allowed(""), err
	}
	before, err := json.Marshal(submitted)
	if err != nil {
		return admission.Response{}, fmt.Errorf("encoding the object: %w", err)
	}
	after, err := json.Marshal(metav1.PartialObjectMetadata{TypeMeta: submitted.TypeMeta, ObjectMeta: *r.updated})
	if err != nil {
		return admission.Response{}, fmt.Errorf("encoding the object: %w", err)
	}
	return admission.PatchResponseFromRaw(before, after), nil
}
