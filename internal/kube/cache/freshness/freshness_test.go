package freshness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
)

// behaviour is how the server treats a resumed watch.
type behaviour string

const (
	sound   behaviour = "ends on time"
	hangs   behaviour = "hangs"
	cutLate behaviour = "is cut when it should end"
	early   behaviour = "ends at once"
	refused behaviour = "is refused"
	expired behaviour = "has expired"
	absent  behaviour = "finds no such resource"
)

// server has one namespace, or none, and nothing ever changes.
type server struct {
	empty     bool
	behaviour atomic.Value
	lists     atomic.Int64
}

func (s *server) RoundTrip(request *http.Request) (*http.Response, error) {
	const object = `{"type":%q,"object":{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"a","resourceVersion":"7","annotations":{%s}}}}`
	answer := func(code int, body io.Reader) (*http.Response, error) {
		return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(body)}, nil
	}
	if request.URL.Query().Has("sendInitialEvents") {
		s.lists.Add(1)
		list := fmt.Sprintf(object, "BOOKMARK", `"k8s.io/initial-events-end":"true"`)
		if !s.empty {
			list = fmt.Sprintf(object, "ADDED", "") + list
		}
		return answer(http.StatusOK, strings.NewReader(list))
	}
	seconds, _ := strconv.Atoi(request.URL.Query().Get("timeoutSeconds"))
	nextTimeout, end := time.Duration(seconds)*time.Second, io.EOF
	switch s.behaviour.Load() {
	case hangs:
		nextTimeout = time.Hour
	case cutLate:
		end = io.ErrUnexpectedEOF
	case early:
		nextTimeout = 0
	case refused:
		return nil, errors.New("no route")
	case expired:
		return answer(http.StatusGone, http.NoBody)
	case absent:
		return answer(http.StatusNotFound, http.NoBody)
	}
	body, writer := io.Pipe()
	time.AfterFunc(nextTimeout, func() { writer.CloseWithError(end) })
	context.AfterFunc(request.Context(), func() { writer.CloseWithError(request.Context().Err()) })
	return answer(http.StatusOK, body)
}

func follow(t *testing.T, s *server) *Set {
	t.Helper()
	s.behaviour.Store(sound)
	client, err := corev1client.NewForConfigAndClient(&rest.Config{QPS: -1}, &http.Client{Transport: Transport(s)})
	if err != nil {
		t.Fatal(err)
	}
	source := toolscache.NewListWatchFromClient(client.RESTClient(), "namespaces", "", fields.Everything())
	informer, _ := (&Informers{Bound: DefaultBound}).New(source, &corev1.Namespace{}, 0, nil).(*Informer)
	set := &Set{}
	set.Add(informer)
	if !set.Stale() {
		t.Error("an informer that has not started counts as current")
	}
	go informer.RunWithContext(logr.NewContext(t.Context(), logr.Discard()))
	time.Sleep(time.Second / 2)
	if set.Stale() || !informer.HasSynced() {
		t.Fatal("the first list did not count")
	}
	return set
}

func changesWithin(set *Set, limit time.Duration) bool {
	select {
	case <-set.Changed():
		return true
	case <-time.After(limit):
		return false
	}
}

func TestFaultsMakeAViewStaleUntilTheyEnd(t *testing.T) {
	const renewal = DefaultBound / 3
	for fault, limit := range map[behaviour]time.Duration{
		hangs: DefaultBound + renewal, cutLate: 2*renewal + brokenGrace, early: renewal + brokenGrace, refused: renewal + brokenGrace, absent: renewal + brokenGrace,
	} {
		t.Run("a watch that "+string(fault), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{}
				set := follow(t, s)
				if changesWithin(set, time.Hour) {
					t.Fatal("an idle cluster looks stale")
				}
				s.behaviour.Store(fault)
				if !changesWithin(set, limit) || !set.Stale() || set.Age() > DefaultBound {
					t.Fatalf("stale is %v at the age of %s", set.Stale(), set.Age())
				}
				if changesWithin(set, time.Hour) {
					t.Fatal("it recovered while the fault lasted")
				}
				s.behaviour.Store(sound)
				if !changesWithin(set, renewal+4*time.Second) || s.lists.Load() != 1 {
					t.Errorf("stale is %v after %d lists", set.Stale(), s.lists.Load())
				}
			})
		})
	}
}

func TestWhatDoesNotMakeAViewStale(t *testing.T) {
	for name, test := range map[string]struct {
		fault behaviour
		lasts time.Duration
		empty bool
	}{
		"one hung watch":                {hangs, DefaultBound / 3, false},
		"a deleted CRD with no objects": {absent, time.Hour, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{empty: test.empty}
				set := follow(t, s)
				s.behaviour.Store(test.fault)
				time.AfterFunc(test.lasts, func() { s.behaviour.Store(sound) })
				if changesWithin(set, 2*time.Hour) {
					t.Error("the view went stale")
				}
			})
		})
	}
}

func TestLostHistoryIsListedAnew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		set := follow(t, s)
		s.behaviour.Store(expired)
		time.Sleep(DefaultBound)
		if !set.Stale() || s.lists.Load() < 2 {
			t.Fatalf("stale is %v after %d lists, though no watch has followed one", set.Stale(), s.lists.Load())
		}
		s.behaviour.Store(sound)
		if !changesWithin(set, time.Minute) {
			t.Error("it did not recover")
		}
	})
}

func TestCheckBound(t *testing.T) {
	for bound, valid := range map[time.Duration]bool{0: false, 2 * time.Second: false, minBound: true, DefaultBound: true, time.Hour: false} {
		if err := CheckBound(bound); (err == nil) != valid {
			t.Errorf("%s gives %v", bound, err)
		}
	}
}
