package routing

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// These functions spell the CEL of match conditions.

func either(conditions ...string) string { return "((" + strings.Join(conditions, ") || (") + "))" }

func both(a, b string) string { return "((" + a + ") && (" + b + "))" }

func listOf(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = strconv.Quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func byUser(names ...string) string { return "request.userInfo.username in " + listOf(names) }

func onResources(resources ...schema.GroupResource) string {
	names := make([]string, len(resources))
	for i, resource := range resources {
		names[i] = resource.Resource + "." + resource.Group
	}
	return "request.resource.resource + '.' + request.resource.group in " + listOf(names)
}

func inGroup(group string) string {
	return fmt.Sprintf("has(request.userInfo.groups) && %q in request.userInfo.groups", group)
}

func hasLabel(object, key string) string {
	return fmt.Sprintf("%[1]s != null && has(%[1]s.metadata) && has(%[1]s.metadata.labels) && %[2]q in %[1]s.metadata.labels", object, key)
}

func labelIs(object, key, value string) string {
	return fmt.Sprintf("%s && %s.metadata.labels[%q] == %q", hasLabel(object, key), object, key, value)
}
