package questions_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/test/harness"
	"github.com/tenure-project/tenure/test/scenario"
)

// requester makes the request that a question is about. Writes are dry runs.
type requester struct {
	host   string
	client *http.Client
}

func newRequester(t *testing.T, user *harness.User) requester {
	t.Helper()
	client, err := rest.HTTPClientFor(user.Config)
	harness.Must(t, err)
	return requester{user.Config.Host, client}
}

type outcome struct {
	status  int
	message string
	// items are those of a list, or of the start of a watch.
	items []metav1.PartialObjectMetadata
}

func (o outcome) succeeded() bool { return o.status == http.StatusOK || o.status == http.StatusCreated }
func (o outcome) String() string {
	return fmt.Sprintf("%d with %d items %s", o.status, len(o.items), o.message)
}

func isCollection(q query.Question) bool { return q.Verb == access.List || q.Verb == access.Watch }

func (r requester) send(t *testing.T, q query.Question) (o outcome) {
	t.Helper()
	response, err := r.client.Do(r.request(t, q))
	harness.Must(t, err)
	defer response.Body.Close()
	o.status = response.StatusCode
	decoder := json.NewDecoder(response.Body)
	switch {
	case !o.succeeded():
		var status metav1.Status
		harness.Must(t, decoder.Decode(&status))
		o.message = status.Message
		if o.status != http.StatusForbidden && o.status != http.StatusNotFound {
			t.Fatalf("%s: want 2xx, 403 or 404, got %s", q, o)
		}
	case q.Verb == access.List:
		var list metav1.PartialObjectMetadataList
		harness.Must(t, decoder.Decode(&list))
		o.items = list.Items
	case q.Verb == access.Watch:
		o.items = initialEvents(t, decoder)
	default:
		_, err = io.Copy(io.Discard, response.Body)
		harness.Must(t, err)
	}
	return o
}

func initialEvents(t *testing.T, stream *json.Decoder) (items []metav1.PartialObjectMetadata) {
	t.Helper()
	for {
		var event struct {
			Type   watch.EventType
			Object metav1.PartialObjectMetadata
		}
		harness.Must(t, stream.Decode(&event))
		if event.Object.Annotations[metav1.InitialEventsAnnotationKey] != "" {
			return items
		}
		if event.Type == watch.Added {
			items = append(items, event.Object)
		}
	}
}

func (r requester) request(t *testing.T, q query.Question) *http.Request {
	t.Helper()
	route := path.Join("/apis", q.Resource.Group, q.Resource.Version)
	if q.Resource.Group == "" {
		route = "/api/v1"
	}
	if q.Namespace != "" {
		route = path.Join(route, "namespaces", q.Namespace)
	}
	route = path.Join(route, q.Resource.Name)
	if !slices.Contains([]string{access.List, access.Watch, "create"}, q.Verb) {
		route = path.Join(route, q.Name, q.Subresource)
	}

	query, format := url.Values{}, "application/json"
	method := map[string]string{
		"create": http.MethodPost, "update": http.MethodPut, "patch": http.MethodPatch,
		"delete": http.MethodDelete, "deletecollection": http.MethodDelete,
	}[q.Verb]
	switch q.Verb {
	case "patch":
		format = "application/merge-patch+json"
	case access.Watch:
		query = url.Values{
			"watch": {"true"}, "sendInitialEvents": {"true"}, "allowWatchBookmarks": {"true"}, "resourceVersionMatch": {"NotOlderThan"},
		}
	}
	if isCollection(q) && q.Name != "" {
		query.Set("fieldSelector", "metadata.name="+q.Name)
	}
	if method != "" {
		query.Set("dryRun", metav1.DryRunAll)
	}
	address := r.host + route + "?" + query.Encode()
	request, err := http.NewRequestWithContext(t.Context(), cmp.Or(method, http.MethodGet), address, strings.NewReader(bodyOf(t, q)))
	harness.Must(t, err)
	request.Header.Set("Content-Type", format)
	return request
}

// bodyOf returns the body that explain assumes: a bare Namespace, or else an object or a change that no rule denies.
func bodyOf(t *testing.T, q query.Question) string {
	t.Helper()
	switch {
	case q.Verb == "patch" && q.Subresource == "scale":
		return `{"spec": {"replicas": 1}}`
	case q.Verb == "patch":
		return `{"metadata": {"annotations": {"example.com/changed": "true"}}}`
	case q.Verb != "create" && q.Verb != "update":
		return ""
	case q.Resource.Namespaced:
		body, err := json.Marshal(scenario.CompliantBody(q.Resource.Name, q.Name))
		harness.Must(t, err)
		return string(body)
	case q.Tenant != "":
		return fmt.Sprintf(`{"metadata": {"name": %q, "labels": {%q: %q}}}`, q.Name, v1beta2.TenantLabel, q.Tenant)
	}
	return fmt.Sprintf(`{"metadata": {"name": %q}}`, q.Name)
}
