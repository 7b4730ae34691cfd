package forward_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/tenure-project/tenure/internal/proxy/authn"
	"github.com/tenure-project/tenure/internal/proxy/forward"
)

// The caller's right has ended before the API server answers, which sends its body only once the client has the header.
func TestAWatchEndsOnlyOnceItHasBegun(t *testing.T) {
	for status, want := range map[int]string{http.StatusForbidden: "the refusal", http.StatusOK: ""} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			hasHeader := make(chan struct{})
			upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.WriteHeader(status)
				_ = http.NewResponseController(w).Flush()
				<-hasHeader
				if status == http.StatusOK {
					<-r.Context().Done()
				}
				_, _ = io.WriteString(w, "the refusal")
			}))
			defer upstream.Close()
			forwarder, err := forward.New(&rest.Config{Host: upstream.URL}, forward.Headers{})
			if err != nil {
				t.Fatal(err)
			}
			revoked, revoke := context.WithCancel(t.Context())
			revoke()
			proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				r, inspect := forward.Until(revoked, r)
				if err := forwarder.Forward(w, r, &authn.Identity{Principal: &authn.Principal{}, Credential: authn.Credential{Token: "token"}}, inspect); err != nil {
					t.Error(err)
				}
			}))
			defer proxy.Close()

			response, err := proxy.Client().Get(proxy.URL)
			close(hasHeader)
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			if body, err := io.ReadAll(response.Body); err != nil || response.StatusCode != status || string(body) != want {
				t.Errorf("got %d with %q and %v, want %d with %q", response.StatusCode, body, err, status, want)
			}
		})
	}
}
