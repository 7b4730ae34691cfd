package filtering

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/test/harness"
)

const (
	jsonType     = "application/json"
	yamlType     = "application/yaml"
	protobufType = "application/vnd.kubernetes.protobuf"
)

// request is sent as it stands: nothing cleans its path, retries it or unpacks its answer.
type request struct {
	method, target, body   string
	accept, acceptEncoding string
}

type reply struct {
	code   int
	header http.Header
	body   []byte
}

type list = metav1.PartialObjectMetadataList

func (r request) start(ctx context.Context, user *harness.User) (*http.Response, error) {
	config := rest.CopyConfig(user.Config)
	config.DisableCompression = true
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, config.Host+r.target, strings.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	outgoing.Header.Set("Accept", cmp.Or(r.accept, jsonType))
	if r.acceptEncoding != "" {
		outgoing.Header.Set("Accept-Encoding", r.acceptEncoding)
	}
	if r.method == http.MethodPatch {
		outgoing.Header.Set("Content-Type", "application/merge-patch+json")
	} else if r.body != "" {
		outgoing.Header.Set("Content-Type", jsonType)
	}
	return transport.RoundTrip(outgoing)
}

func (r request) do(ctx context.Context, user *harness.User) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	response, err := r.start(ctx, user)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, body}, err
}

func send(t *testing.T, user *harness.User, r request) reply {
	t.Helper()
	answer, err := r.do(t.Context(), user)
	harness.Must(t, err)
	return answer
}

func get(t *testing.T, user *harness.User, target string) reply {
	t.Helper()
	return send(t, user, request{target: target})
}

func (r reply) is(code int) error {
	if r.code != code {
		return fmt.Errorf("got status %d, want %d: %.2000s", r.code, code, r.body)
	}
	return nil
}

// failure checks that the reply is exactly one Status with that code, and returns it.
func (r reply) failure(t *testing.T, code int) metav1.Status {
	t.Helper()
	harness.Must(t, r.is(code))
	status := decode[metav1.Status](t, r.body)
	harness.WantEqual(t, status.Kind, "Status")
	harness.WantEqual(t, int(status.Code), code)
	return status
}

func decode[T any](t *testing.T, body []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(body, &value); err != nil {
		t.Fatalf("%v in: %.2000s", err, body)
	}
	return value
}

func fetchList(ctx context.Context, user *harness.User, target string) (found list, err error) {
	answer, err := request{target: target}.do(ctx, user)
	if err == nil {
		err = answer.is(http.StatusOK)
	}
	if err == nil {
		err = json.Unmarshal(answer.body, &found)
	}
	if err != nil {
		return found, fmt.Errorf("listing %s: %w", target, err)
	}
	return found, nil
}

func mustList(t *testing.T, user *harness.User, target string) list {
	t.Helper()
	found, err := fetchList(t.Context(), user, target)
	harness.Must(t, err)
	return found
}

func keysOf(items []metav1.PartialObjectMetadata) []string {
	var keys []string
	for _, item := range items {
		keys = append(keys, keyOf(&item))
	}
	return keys
}

func listKeys(t *testing.T, user *harness.User, target string) []string {
	t.Helper()
	return keysOf(mustList(t, user, target).Items)
}

func awaitKeys(t *testing.T, user *harness.User, target string, want ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		found, err := fetchList(t.Context(), user, target)
		if err != nil {
			return err
		}
		return harness.Equal(keysOf(found.Items), want)
	})
}

func awaitStatus(t *testing.T, user *harness.User, target string, code int) {
	t.Helper()
	harness.Eventually(t, func() error { return get(t, user, target).is(code) })
}

// canI asks about one object, or about the whole collection if the key is empty.
func canI(ctx context.Context, user *harness.User, verb string, k kind, key string) (bool, error) {
	namespace, name := splitKey(key)
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: verb, Group: k.group, Version: k.version, Resource: k.resource, Namespace: namespace, Name: name,
	}
	review, err := user.Clientset.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return false, err
	}
	return review.Status.Allowed && !review.Status.Denied, nil
}
