package authn

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/tenure-project/tenure/internal/proxy/reply"
)

func reviewedBy(review func() (authenticationv1.TokenReviewStatus, error)) Method {
	clients := &fake.Clientset{}
	clients.AddReactor("create", "tokenreviews", func(clienttesting.Action) (bool, runtime.Object, error) {
		status, err := review()
		return true, &authenticationv1.TokenReview{Status: status}, err
	})
	return BearerToken(clients.AuthenticationV1().TokenReviews())
}

func bearing(token string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/api", nil)
	r.Header.Set("Authorization", "Bearer "+token)
	return r
}

func accepted(name string) authenticationv1.TokenReviewStatus {
	return authenticationv1.TokenReviewStatus{Authenticated: true, User: authenticationv1.UserInfo{Username: name}}
}

func TestOnlyAnAuthenticatedNameCounts(t *testing.T) {
	for name, test := range map[string]struct {
		status  authenticationv1.TokenReviewStatus
		failure error
		want    int32
	}{
		"authenticated":            {status: accepted("alice"), want: http.StatusOK},
		"named, not authenticated": {status: authenticationv1.TokenReviewStatus{User: accepted("alice").User}, want: http.StatusUnauthorized},
		"no name":                  {status: accepted(""), want: http.StatusUnauthorized},
		"anonymous":                {status: accepted("system:anonymous"), want: http.StatusUnauthorized},
		"unreachable":              {failure: errors.New("connection refused"), want: http.StatusServiceUnavailable},
		"the proxy is refused":     {failure: apierrors.NewUnauthorized(""), want: http.StatusServiceUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			method := reviewedBy(func() (authenticationv1.TokenReviewStatus, error) { return test.status, test.failure })
			got := int32(http.StatusOK)
			if _, err := method(bearing("token")); err != nil {
				got = reply.StatusOf(err).Code
			}
			if got != test.want {
				t.Errorf("got %d, want %d", got, test.want)
			}
		})
	}
}

func TestAReviewIsBelievedUntilItIsOldOrTheTokenExpires(t *testing.T) {
	for _, lifetime := range []time.Duration{3 * time.Second, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			claims := fmt.Sprintf(`{"exp":%d}`, time.Now().Add(lifetime).Unix())
			request := bearing("e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".signature")
			status := accepted("alice")
			method := reviewedBy(func() (authenticationv1.TokenReviewStatus, error) { return status, nil })
			if _, err := method(request); err != nil {
				t.Fatal(err)
			}

			status.Authenticated = false
			time.Sleep(min(lifetime, successTTL) - time.Millisecond)
			if _, err := method(request); err != nil {
				t.Errorf("a token of %s was reviewed again too early: %v", lifetime, err)
			}
			time.Sleep(2 * time.Millisecond)
			if _, err := method(request); !apierrors.IsUnauthorized(err) {
				t.Errorf("a token of %s is still believed: %v", lifetime, err)
			}
		})
	}
}

func FuzzTokenOf(f *testing.F) {
	f.Add("Bearer a.eyJleHAiOjF9.c", "")
	f.Add("", tokenProtocolPrefix+"c2VjcmV0, v5.channel.k8s.io")
	f.Fuzz(func(t *testing.T, authorization, protocols string) {
		r := httptest.NewRequest(http.MethodGet, "/api", nil)
		r.Header = http.Header{"Authorization": {authorization}, "Connection": {"Upgrade"}, "Upgrade": {"websocket"}, ProtocolHeader: {protocols}}
		token, err := tokenOf(r)
		if r.Header.Get("Authorization") != authorization || r.Header.Get(ProtocolHeader) != protocols {
			t.Error("the request was changed, so an open watch could not be identified again")
		}
		if err != nil && (token != "" || !apierrors.IsUnauthorized(err)) {
			t.Errorf("got the token %q with the error %v", token, err)
		}
		if slices.ContainsFunc(Protocols(r.Header), func(protocol string) bool { return strings.HasPrefix(protocol, tokenProtocolPrefix) }) {
			t.Error("a token would be passed on as a subprotocol")
		}
		if expiry := expiryOf(token); !expiry.IsZero() && expiry.Unix() < 1 {
			t.Errorf("the expiry overflowed to %s", expiry)
		}
	})
}
