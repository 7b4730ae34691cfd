package admission

import (
	"fmt"
	"strconv"
	"strings"
)

// These functions spell the CEL of match conditions.

func either(conditions ...string) string { return "((" + strings.Join(conditions, ") || (") + "))" }

func both(a, b string) string { return "((" + a + ") && (" + b + "))" }

func byUser(names ...string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	return "request.userInfo.username in [" + strings.Join(quoted, ", ") + "]"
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
