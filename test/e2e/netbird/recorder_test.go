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

// recorder passes the manager's requests to the account. It records them, and can fail them or withhold their answers.
type recorder struct {
	url     string
	forward *httputil.ReverseProxy

	lock sync.Mutex
	// requests and withheld are spelled as "POST groups".
	requests, withheld []string
	toWithhold         []string
	failure            int
}

func newRecorder(to account) (*recorder, error) {
	address, err := url.Parse(to.url)
	if err != nil {
		return nil, err
	}
	// The manager has only the fake's tokens, so a failed run keeps no real one in its folder.
	tokens := map[string]string{"Token " + fakenetbird.WriteToken: to.token, "Token " + fakenetbird.ReadToken: to.proxyToken}
	tokens["Token "+fakenetbird.OtherAdminToken] = to.token
	rec := &recorder{forward: &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(address)
		if token, known := tokens[r.In.Header.Get("Authorization")]; known {
			r.Out.Header.Set("Authorization", "Token "+token)
		}
	}}}
	rec.url = httptest.NewServer(rec).URL
	return rec, nil
}

func (rec *recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	collection, _, _ := strings.Cut(strings.TrimPrefix(path.Clean(r.URL.Path), "/api/"), "/")
	request := r.Method + " " + collection
	rec.lock.Lock()
	rec.requests = append(rec.requests, request)
	failure, withhold := rec.failure, slices.Contains(rec.toWithhold, request)
	rec.lock.Unlock()

	switch {
	case failure != 0:
		http.Error(w, "injected", failure)
	case withhold:
		answer := httptest.NewRecorder()
		rec.forward.ServeHTTP(answer, r)
		if answer.Code == http.StatusOK {
			rec.change(func() { rec.withheld = append(rec.withheld, request) })
		}
		<-r.Context().Done()
	default:
		rec.forward.ServeHTTP(w, r)
	}
}

func (rec *recorder) change(change func()) {
	rec.lock.Lock()
	defer rec.lock.Unlock()
	change()
}

func (rec *recorder) fail(status int) { rec.change(func() { rec.failure = status }) }

// withhold lets these requests take effect, and never answers them.
func (rec *recorder) withhold(requests ...string) {
	rec.change(func() { rec.toWithhold, rec.withheld = requests, nil })
}

func (rec *recorder) withheldSoFar() (requests []string) {
	rec.change(func() { requests = slices.Sorted(slices.Values(rec.withheld)) })
	return requests
}

// record returns a function that lists the requests made since.
func (rec *recorder) record() func() []string {
	var start int
	rec.change(func() { start = len(rec.requests) })
	return func() (requests []string) {
		rec.change(func() { requests = slices.Clone(rec.requests[start:]) })
		return requests
	}
}

func writesAmong(requests []string) []string {
	return slices.DeleteFunc(requests, func(request string) bool { return strings.HasPrefix(request, http.MethodGet) })
}
