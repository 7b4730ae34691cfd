package proxy

import (
	"slices"

	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/tenure-project/tenure/internal/core/access"
)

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
