package forwarding

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/test/harness"
)

const authenticated = "system:authenticated"

// call is one HTTP request, sent as written: nothing retries it or follows a redirect.
type call struct {
	method string
	path   string
	header http.Header
	body   io.Reader
}

type answer struct {
	code     int
	protocol string
	header   http.Header
	body     string
}

func get(path string, header http.Header) call { return call{path: path, header: header} }

func post(path, body string, header http.Header) call {
	return call{method: http.MethodPost, path: path, header: header, body: strings.NewReader(body)}
}

// whoAmI asks the API server whom it takes the caller for.
func whoAmI(header http.Header) call {
	return post("/apis/authentication.k8s.io/v1/selfsubjectreviews",
		`{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}`, header)
}

func (c call) open(t *testing.T, user *harness.User) (*http.Response, error) {
	t.Helper()
	transport, err := rest.TransportFor(user.Config)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(t.Context(), cmp.Or(c.method, http.MethodGet), user.Config.Host+c.path, c.body)
	if err != nil {
		return nil, err
	}
	// Go would otherwise encode some characters of the path.
	request.URL.Opaque, _, _ = strings.Cut(c.path, "?")
	if c.body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(request.Header, c.header)
	return transport.RoundTrip(request)
}

func (c call) try(t *testing.T, user *harness.User) (answer, error) {
	t.Helper()
	response, err := c.open(t, user)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return answer{code: response.StatusCode, protocol: response.Proto, header: response.Header, body: string(body)}, err
}

func (c call) as(t *testing.T, user *harness.User) answer {
	t.Helper()
	got, err := c.try(t, user)
	harness.Must(t, err)
	return got
}

// overHTTP1 is needed for headers that HTTP/2 forbids.
func overHTTP1(t *testing.T, user *harness.User) *harness.User {
	t.Helper()
	return user.With(t, func(config *rest.Config) { config.NextProtos = []string{"http/1.1"} })
}

func (a answer) hasCode(code int) error {
	if a.code != code {
		return fmt.Errorf("want status %d, got %d: %.500s", code, a.code, a.body)
	}
	return nil
}

func (a answer) want(t *testing.T, code int) answer {
	t.Helper()
	harness.Must(t, a.hasCode(code))
	return a
}

// wantStatus requires the body to be one Status and nothing more, with the code of the response.
func (a answer) wantStatus(t *testing.T, code int) metav1.Status {
	t.Helper()
	status := decode[metav1.Status](t, a.want(t, code))
	harness.WantEqual(t, []string{status.APIVersion, status.Kind, status.Status}, []string{"v1", "Status", metav1.StatusFailure})
	harness.WantEqual(t, int(status.Code), code)
	harness.WantContains(t, a.header.Get("Content-Type"), "application/json")
	return status
}

// identity reads the answer to whoAmI, with the groups sorted.
func (a answer) identity(t *testing.T) authenticationv1.UserInfo {
	t.Helper()
	identity := decode[authenticationv1.SelfSubjectReview](t, a.want(t, http.StatusCreated)).Status.UserInfo
	slices.Sort(identity.Groups)
	return identity
}

func decode[T any](t *testing.T, a answer) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(a.body), &value); err != nil {
		t.Fatalf("%v in: %.500s", err, a.body)
	}
	return value
}

// audited returns what the API server has recorded of requests whose URI contains the text.
func audited(t *testing.T, text string) []auditv1.Event {
	t.Helper()
	return slices.DeleteFunc(cluster.AuditLog(t), func(event auditv1.Event) bool { return !strings.Contains(event.RequestURI, text) })
}

func awaitAudited(t *testing.T, text string) (events []auditv1.Event) {
	t.Helper()
	harness.Eventually(t, func() error {
		events = audited(t, text)
		if len(events) == 0 {
			return fmt.Errorf("the audit log has no request for %s", text)
		}
		return nil
	})
	return events
}

// uniquePath names an object that does not exist, so that the audit log shows whether a request for it arrived.
func uniquePath() string {
	return "/api/v1/namespaces/default/configmaps/" + harness.UniqueName("trace")
}

// wantNeverForwarded first waits for a later request to be recorded, since the audit log lags behind.
func wantNeverForwarded(t *testing.T, path string) {
	t.Helper()
	later := uniquePath()
	get(later, nil).as(t, proxied(t, cluster.Administrator)).wantStatus(t, http.StatusNotFound)
	awaitAudited(t, later)
	harness.WantEqual(t, audited(t, path), nil)
}

// wantRejected requires the proxy itself to reject a request that has those headers.
func wantRejected(t *testing.T, user *harness.User, header http.Header, code int) metav1.Status {
	t.Helper()
	path := uniquePath()
	status := get(path, header).as(t, user).wantStatus(t, code)
	wantNeverForwarded(t, path)
	return status
}
