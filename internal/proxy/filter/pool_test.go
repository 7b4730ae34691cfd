package filter

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

// fakeTransport answers with its name as the status.
type fakeTransport string

func (c fakeTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path == "/refused" {
		return nil, errors.New("refused")
	}
	return &http.Response{Status: string(c), Body: http.NoBody}, nil
}

func TestAConnectionIsFreedHoweverItsRequestEnds(t *testing.T) {
	for name, end := range map[string]func(*http.Response, context.CancelFunc){
		"closed":    func(response *http.Response, _ context.CancelFunc) { _ = response.Body.Close() },
		"abandoned": func(_ *http.Response, cancel context.CancelFunc) { cancel() },
		"hung":      func(*http.Response, context.CancelFunc) { time.Sleep(connectionTimeout) },
	} {
		synctest.Test(t, func(t *testing.T) {
			l := newConnectionPool(fakeTransport("own"), fakeTransport("shared"))
			send := func(ctx context.Context, path, want string) *http.Response {
				response, err := l.RoundTrip(httptest.NewRequestWithContext(ctx, http.MethodGet, path, nil))
				if (err != nil) != (want == "") || (err == nil && response.Status != want) {
					t.Fatalf("%s: got %+v and %v, want %q", name, response, err, want)
				}
				return response
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			first := send(ctx, "/", "own")    //nolint:bodyclose // The case ends it.
			send(t.Context(), "/refused", "") //nolint:bodyclose // There is none.
			for range maxConnections - 1 {
				defer send(t.Context(), "/", "own").Body.Close()
			}
			defer send(t.Context(), "/", "shared").Body.Close()
			end(first, cancel)
			synctest.Wait()
			defer send(t.Context(), "/", "own").Body.Close()
		})
	}
}
