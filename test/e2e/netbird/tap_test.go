package netbird

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/tenure-project/tenure/test/fakes/fakenetbird"
)

// tap passes the manager's requests to the account. It records them, and can fail them or withhold their answers.
type tap struct {
	url     string
	forward *httputil.ReverseProxy

	lock sync.Mutex
	// requests and withheld are spelled as "POST groups".
	requests, withheld []string
	toWithhold         []string
	failure            int
}

func newTap(to account) (*tap, error) {
	address, err := url.Parse(to.url)
	if err != nil {
		return nil, err
	}
	// The manager has only the stand-in's tokens, so a failed run keeps no real one in its folder.
	tokens := map[string]string{"Token " + fakenetbird.WriteToken: to.token, "Token " + fakenetbird.ReadToken: to.proxyToken}
	t := &tap{forward: &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(address)
		if token, known := tokens[r.In.Header.Get("Authorization")]; known {
			r.Out.Header.Set("Authorization", "Token "+token)
		}
	}}}
	t.url = httptest.NewServer(t).URL
	return t, nil
}

func (t *tap) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	collection, _, _ := strings.Cut(strings.TrimPrefix(path.Clean(r.URL.Path), "/api/"), "/")
	request := r.Method + " " + collection
	t.lock.Lock()
	t.requests = append(t.requests, request)
	failure, withhold := t.failure, slices.Contains(t.toWithhold, request)
	t.lock.Unlock()

	switch {
	case failure != 0:
		http.Error(w, "injected", failure)
	case withhold:
		answer := httptest.NewRecorder()
		t.forward.ServeHTTP(answer, r)
		if answer.Code == http.StatusOK {
			t.change(func() { t.withheld = append(t.withheld, request) })
		}
		<-r.Context().Done()
	default:
		t.forward.ServeHTTP(w, r)
	}
}

func (t *tap) change(change func()) {
	t.lock.Lock()
	defer t.lock.Unlock()
	change()
}

func (t *tap) fail(status int) { t.change(func() { t.failure = status }) }

// withhold lets these requests take effect, and never answers them.
func (t *tap) withhold(requests ...string) {
	t.change(func() { t.toWithhold, t.withheld = requests, nil })
}

func (t *tap) withheldSoFar() (requests []string) {
	t.change(func() { requests = slices.Sorted(slices.Values(t.withheld)) })
	return requests
}

// record returns a function that lists the requests made since.
func (t *tap) record() func() []string {
	var start int
	t.change(func() { start = len(t.requests) })
	return func() (requests []string) {
		t.change(func() { requests = slices.Clone(t.requests[start:]) })
		return requests
	}
}

func writesAmong(requests []string) []string {
	return slices.DeleteFunc(requests, func(request string) bool { return strings.HasPrefix(request, http.MethodGet) })
}
