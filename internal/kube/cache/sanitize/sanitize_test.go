package sanitize

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

func TestFix(t *testing.T) {
	for name, test := range map[string]struct {
		kind, document, want string
		fields               []string
	}{
		"sound":                {kind: "CustomQuota", document: `{"spec": {"limit": "1e3"}}`},
		"a huge-looking name":  {kind: "CustomQuota", document: `{"metadata": {"name": "123e45678"}}`},
		"no object":            {kind: "CustomQuota", document: `[`},
		"an unknown kind":      {kind: "Other", document: `{"spec": {"limit": "1e1.5"}}`},
		"a quantity":           {"CustomQuota", `{"spec":{"limit":"1e1.5"}}`, `{"spec":{"limit":0}}`, []string{"spec.limit"}},
		"a huge exponent":      {"CustomQuota", `{"spec":{"limit":"1e-999999999"}}`, `{"spec":{"limit":0}}`, []string{"spec.limit"}},
		"a duration":           {"TenantResource", `{"spec":{"resyncPeriod":"soon"}}`, `{"spec":{"resyncPeriod":"0"}}`, []string{"spec.resyncPeriod"}},
		"an object for a list": {"Tenant", `{"spec":{"owners":{"a":1}}}`, `{"spec":{"owners":null}}`, []string{"spec.owners"}},
		"two among sound ones": {
			"Tenant", `{"spec":{"resourceQuotas":{"items":[{"hard":{"a":"1"}},{"hard":{"a":"1e.5","b":"2","c":"1e1.5"}}]}}}`,
			`{"spec":{"resourceQuotas":{"items":[{"hard":{"a":"1"}},{"hard":{"a":0,"b":"2","c":0}}]}}}`,
			[]string{"spec.resourceQuotas.items[1].hard.a", "spec.resourceQuotas.items[1].hard.c"},
		},
		"a date in the status": {
			"Tenant", `{"status":{"conditions":[{"lastTransitionTime":"2026-01-01t00:00:00z"}]}}`,
			`{"status":{"conditions":[{"lastTransitionTime":"1970-01-01T00:00:00Z"}]}}`, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			fixed, problems := Fix(v1beta2.GroupVersion.WithKind(test.kind), []byte(test.document))
			var fields []string
			for _, problem := range problems {
				fields = append(fields, problem.Field)
			}
			if test.want == "" {
				test.want = test.document
			}
			if difference := cmp.Diff(test.want, string(fixed)) + cmp.Diff(test.fields, fields); difference != "" {
				t.Error(difference)
			}
		})
	}
}

func TestManyErrorsLeaveAReadableObject(t *testing.T) {
	items := strings.Repeat(`{"hard":{"pods":"1e1.5"}},`, 10*maxErrors)
	document := `{"spec":{"cordoned":true,"resourceQuotas":{"items":[` + items + `{}]},"preventDeletion":true,"serviceOptions":{}}}`
	fixed, problems := Fix(v1beta2.GroupVersion.WithKind("Tenant"), []byte(document))
	var tenant v1beta2.Tenant
	if err := utiljson.Unmarshal(fixed, &tenant); err != nil || len(problems) != maxErrors || !tenant.Spec.Cordoned || tenant.Spec.ServiceOptions == nil {
		t.Errorf("%d problems, error %v, spec %+v", len(problems), err, tenant.Spec)
	}
}

func TestBoundQuantities(t *testing.T) {
	const form = `{"apiVersion":"capsule.clastix.io/v1beta2","kind":"CustomQuota","metadata":{"name":"1e99999"},"spec":{"limit":%q}}`
	for limit, want := range map[string]string{"1": "1", "1e-999999999": "huge"} {
		if difference := cmp.Diff(fmt.Sprintf(form, want), string(BoundQuantities(fmt.Appendf(nil, form, limit)))); difference != "" {
			t.Error(difference)
		}
	}
}

type fakeTransport string

func (a fakeTransport) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(string(a)))}, nil
}

func fetch(t *testing.T, path, answer string) []byte {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, path, nil)
	response, err := Transport(fakeTransport(answer)).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func TestTransportMarksOnlyTheUnreadable(t *testing.T) {
	const (
		path = "/apis/capsule.clastix.io/v1beta2/resourcepoolclaims"
		form = `{"apiVersion":"capsule.clastix.io/v1beta2","kind":"ResourcePoolClaim","metadata":{"name":"a"},"spec":{"claim":{"pods":%q}}}`
	)
	good, bad := fmt.Sprintf(form, "3"), fmt.Sprintf(form, "1e1.5")
	var list v1beta2.ResourcePoolClaimList
	err := utiljson.Unmarshal(fetch(t, path, `{"apiVersion":"capsule.clastix.io/v1beta2","kind":"ResourcePoolClaimList","items":[`+good+","+bad+`]}`), &list)
	if err != nil {
		t.Fatal(err)
	}
	claims := list.Items
	for line := range strings.Lines(string(fetch(t, path+"?watch=true", `{"type":"ADDED","object":`+good+`}{"type":"MODIFIED","object":`+bad+`}`))) {
		var event struct {
			Object v1beta2.ResourcePoolClaim `json:"object"`
		}
		if err := utiljson.Unmarshal([]byte(line), &event); err != nil {
			t.Fatal(err)
		}
		claims = append(claims, event.Object)
	}

	var got []string
	for _, claim := range claims {
		pods := claim.Spec.Claim[corev1.ResourcePods]
		got = append(got, claim.Name+" "+pods.String()+" "+Problem(&claim))
	}
	const invalid = `a 0 spec.claim.pods: Invalid value: "1e1.5": cannot be read`
	if difference := cmp.Diff([]string{"a 3 ", invalid, "a 3 ", invalid}, got); difference != "" {
		t.Error(difference)
	}
	if other := fetch(t, "/api/v1/configmaps", bad); string(other) != bad {
		t.Errorf("another group's answer became %s", other)
	}
	if len(validation.IsQualifiedName(problemAnnotation)) == 0 {
		t.Error("the mark could be stored, and so forged")
	}
}
