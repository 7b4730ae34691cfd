package proxy

import (
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"

	authorizationv1 "k8s.io/api/authorization/v1"

	"k8s.io/streaming/pkg/httpstream"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/proxy/audit"
	"github.com/tenure-project/tenure/internal/proxy/authn"
)

// streamingSubresources have no natural end.
var streamingSubresources = sets.New("attach", "exec", "log", "portforward", "proxy")

// call is an authenticated request.
type call struct {
	w    http.ResponseWriter
	r    *http.Request
	info *request.RequestInfo
	// who has the groups that the proxy lends for this request, which the record's caller lacks.
	who    *authn.Identity
	record *audit.Entry
}

// action returns what an authorizer is asked about the call.
func (c call) action() authorizationv1.ResourceAttributes {
	return authorizationv1.ResourceAttributes{
		Verb: c.info.Verb, Group: c.info.APIGroup, Version: c.info.APIVersion, Resource: c.info.Resource, Subresource: c.info.Subresource,
		Namespace: c.info.Namespace, Name: c.info.Name,
	}
}

// isSession also covers the streams of aggregated APIs, such as a virtual machine's console.
func (c call) isSession() bool {
	return streamingSubresources.Has(c.info.Subresource) || c.info.Subresource != "" && httpstream.IsUpgradeRequest(c.r)
}

// routeOf returns one of a few patterns, so that no caller can add series to the metrics.
func routeOf(info *request.RequestInfo) string {
	if !info.IsResourceRequest {
		if slices.Contains([]string{healthPath, "/api", "/apis", "/version"}, info.Path) {
			return info.Path
		}
		return "/{path}"
	}
	route := "/apis/{group}/{version}"
	if info.APIGroup == "" {
		route = "/api/{version}"
	}
	switch {
	case info.APIGroup == "" && info.Resource == access.Namespaces.Resource:
		route += "/namespaces"
	case info.Namespace != "":
		route += "/namespaces/{namespace}/{resource}"
	default:
		route += "/{resource}"
	}
	if len(info.Parts) > 1 {
		route += "/{name}"
	}
	if info.Subresource != "" {
		route += "/{subresource}"
	}
	return route
}
