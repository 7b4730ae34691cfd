package directory

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenure-project/tenure/internal/netbird/management"
	"github.com/tenure-project/tenure/test/fakes/fakenetbird"
)

// inProcess calls the fake without a socket, which would stop the test's clock.
type inProcess struct {
	*fakenetbird.Server
	limited atomic.Int32
}

func get[Item any](a *inProcess, path string) (items []Item, _ error) {
	request, answer := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "Token "+fakenetbird.ReadToken)
	a.ServeHTTP(answer, request)
	if answer.Code != http.StatusOK {
		a.limited.Add(1)
		return nil, &management.Error{Status: answer.Code}
	}
	return items, json.Unmarshal(answer.Body.Bytes(), &items)
}

func (a *inProcess) Peers(context.Context) ([]management.Peer, error) {
	return get[management.Peer](a, "/api/peers")
}

func (a *inProcess) Users(context.Context) ([]management.User, error) {
	return get[management.User](a, "/api/users")
}

func TestThreeReplicasFitNetBirdsRateLimit(t *testing.T) {
	for refresh, fits := range map[time.Duration]bool{DefaultRefresh: true, 20 * time.Second: false} {
		synctest.Test(t, func(t *testing.T) {
			account := &inProcess{Server: fakenetbird.New()}
			account.LimitRate()
			account.SetUser(usualAccount().user)
			account.SetPeer(management.Peer{ID: "laptop", IP: laptop.String(), UserID: usualAccount().user.ID})
			account.SetPeer(management.Peer{ID: "proxy", IP: own.String()})
			var replicas [3]*Directory
			for i := range replicas {
				replicas[i] = New(account, prefixed, refresh, func() netip.Addr { return own })
				go func() { _ = replicas[i].Start(t.Context()) }()
			}
			for range 24 * 60 {
				time.Sleep(time.Minute)
				for _, replica := range replicas {
					if _, err := replica.Identify(t.Context(), laptop); err != nil && fits {
						t.Fatal(err)
					}
				}
			}
			if limited := account.limited.Load(); (limited == 0) != fits {
				t.Errorf("at %s, %d calls of a day were refused", refresh, limited)
			}
		})
	}
}
