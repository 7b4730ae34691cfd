package authz

import (
	"net/http"
	"path"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/tenure-project/tenure/internal/core/access"
)

// Read is a get, list or watch of a resource, with no subresource.
type Read struct {
	Verb     string
	Resource schema.GroupVersionResource
	// Namespace comes from the path. Name may also come from a field selector.
	Namespace, Name              string
	LabelSelector, FieldSelector string
}

// ReadOf returns the request as a Read, if it is one. It rejects unusual paths, such as those with ".." or an encoded slash, so
// that the path that is authorized is the path that is sent.
func ReadOf(r *http.Request, info *request.RequestInfo) (Read, bool) {
	read := Read{
		Verb: info.Verb, Resource: schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource},
		Namespace: info.Namespace, Name: info.Name, LabelSelector: info.LabelSelector, FieldSelector: info.FieldSelector,
	}
	invalid := func(segment string) bool { return segment == "" || len(content.IsPathSegmentName(segment)) > 0 }
	return read, info.IsResourceRequest && info.Subresource == "" && access.IsReadVerb(info.Verb) &&
		(r.Method == http.MethodGet || r.Method == http.MethodHead) &&
		!slices.ContainsFunc(strings.Split(strings.Trim(r.URL.Path, "/"), "/"), invalid) &&
		!strings.Contains(strings.ToUpper(r.URL.RawPath), "%2F")
}

// InNamespace reports whether the read is of objects in one namespace. A get of the Namespace itself is not.
func (r Read) InNamespace() bool {
	return r.Namespace != "" && (r.Resource.GroupResource() != access.Namespaces || r.Name != r.Namespace)
}

// Path returns the path of the collection, within a namespace if one is given.
func (r Read) Path(namespace string) string {
	root := path.Join("/apis", r.Resource.Group, r.Resource.Version)
	if r.Resource.Group == "" {
		root = path.Join("/api", r.Resource.Version)
	}
	if namespace != "" {
		root = path.Join(root, "namespaces", namespace)
	}
	return path.Join(root, r.Resource.Resource)
}

// Action returns the read's attributes for an access review.
func (r Read) Action() authorizationv1.ResourceAttributes {
	action := authorizationv1.ResourceAttributes{
		Verb: r.Verb, Group: r.Resource.Group, Version: r.Resource.Version, Resource: r.Resource.Resource,
		Namespace: r.Namespace, Name: r.Name,
	}
	if r.LabelSelector != "" {
		action.LabelSelector = &authorizationv1.LabelSelectorAttributes{RawSelector: r.LabelSelector}
	}
	if r.FieldSelector != "" {
		action.FieldSelector = &authorizationv1.FieldSelectorAttributes{RawSelector: r.FieldSelector}
	}
	return action
}

func (r Read) rbacRequest() access.Request {
	return access.Request{Verb: r.Verb, Resource: r.Resource.GroupResource(), Name: r.Name}
}
