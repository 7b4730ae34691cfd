package serve_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/tenure-project/tenure/internal/kube/serve"
)

func TestAScraperOutlastsAnOutageButNotItsRight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var outage error
		allowed, clients := true, &fake.Clientset{}
		clients.AddReactor("create", "tokenreviews", func(clienttesting.Action) (bool, runtime.Object, error) {
			return true, &authenticationv1.TokenReview{Status: authenticationv1.TokenReviewStatus{Authenticated: true}}, outage
		})
		clients.AddReactor("create", "subjectaccessreviews", func(clienttesting.Action) (bool, runtime.Object, error) {
			return true, &authorizationv1.SubjectAccessReview{Status: authorizationv1.SubjectAccessReviewStatus{Allowed: allowed}}, nil
		})
		handler := serve.RequireToken(clients, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		want := func(token string, status int) {
			t.Helper()
			w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/metrics", nil)
			r.Header.Set("Authorization", "Bearer "+token)
			handler.ServeHTTP(w, r)
			if w.Code != status {
				t.Errorf("%s: got %d, want %d", token, w.Code, status)
			}
		}

		want("scraper", http.StatusOK)
		outage = errors.New("connection refused")
		time.Sleep(30 * time.Minute)
		want("scraper", http.StatusOK)
		want("newcomer", http.StatusServiceUnavailable)

		outage, allowed = nil, false
		want("scraper", http.StatusForbidden)
		time.Sleep(time.Minute)
		for i := range 10 {
			want(strconv.Itoa(i), http.StatusForbidden)
		}
		want("flood", http.StatusTooManyRequests)
	})
}
