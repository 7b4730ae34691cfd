package directory

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenure-project/tenure/internal/netbird/management"
)

const interval = 30 * time.Second

type server struct {
	mu      sync.Mutex
	account account
	joined  bool
	failure error
	// usersFailure is for the list of users alone.
	usersFailure error
	calls        int
}

func (s *server) Peers(context.Context) ([]management.Peer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls++
	if s.joined {
		return []management.Peer{ownPeer, s.account.peer}, s.failure
	}
	return []management.Peer{ownPeer}, s.failure
}

func (s *server) Users(context.Context) ([]management.User, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return []management.User{s.account.user}, s.usersFailure
}

func (s *server) change(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// running gives the test a started directory, and a check of its answer for the laptop after some time.
func running(t *testing.T, test func(*testing.T, *server, func(after time.Duration, want error, calls int))) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &server{account: usualAccount()}
		d := New(s, prefixed, interval, func() netip.Addr { return own })
		go func() { _ = d.Start(t.Context()) }()
		test(t, s, func(after time.Duration, want error, calls int) {
			t.Helper()
			time.Sleep(after)
			synctest.Wait()
			_, err := d.Identify(t.Context(), netip.AddrFrom16(laptop.As16()))
			s.change(func() {
				if !errors.Is(err, want) || s.calls != calls {
					t.Errorf("got %v after %d calls, want %v after %d", err, s.calls, want, calls)
				}
			})
		})
	})
}

func TestAnUnknownAddressForcesFewRefreshes(t *testing.T) {
	running(t, func(_ *testing.T, s *server, expect func(time.Duration, error, int)) {
		expect(0, ErrUnknown, 1)
		s.change(func() { s.joined = true })
		expect(minRefresh-time.Second, ErrUnknown, 1)
		expect(time.Second, nil, 2)
		expect(2*minRefresh, nil, 2)
	})
}

func TestABlockShowsAtTheNextRefresh(t *testing.T) {
	running(t, func(_ *testing.T, s *server, expect func(time.Duration, error, int)) {
		expect(0, ErrUnknown, 1)
		s.change(func() { s.joined = true })
		expect(interval, nil, 2)
		s.change(func() { s.account.user.IsBlocked, s.account.peer.LoginExpired = true, true })
		expect(interval-time.Second, nil, 2)
		expect(time.Second, BarredError("the peer's login has expired, or its user is blocked; run netbird up"), 3)
		expect(usersRefresh, BarredError("the peer's user is blocked"), 13)
		s.change(func() { s.account = usualAccount() })
		expect(interval, nil, 14)
	})
}

func TestGoodPeersAreKeptWhileTheUsersFail(t *testing.T) {
	running(t, func(_ *testing.T, s *server, expect func(time.Duration, error, int)) {
		expect(0, ErrUnknown, 1)
		s.change(func() { s.joined, s.usersFailure = true, &management.Error{Status: 429} })
		expect(maxUsersAge, nil, 61)
		expect(maxAge+interval, ErrUnavailable, 66)
		s.change(func() { s.usersFailure = nil })
		expect(maxBackOff, nil, 68)
	})
}

func TestANewUserIsNotBarredByAnOldList(t *testing.T) {
	running(t, func(_ *testing.T, s *server, expect func(time.Duration, error, int)) {
		expect(0, ErrUnknown, 1)
		s.change(func() { s.joined, s.account.peer.UserID, s.usersFailure = true, "new", &management.Error{Status: 429} })
		expect(interval, ErrUnavailable, 2)
		s.change(func() { s.usersFailure = nil })
		expect(minRefresh, BarredError("the peer's user is not in the account"), 2)
		s.change(func() { s.account.peer.UserID, s.account.user.ID = "newer", "newer" })
		expect(interval, nil, 3)
	})
}

func TestATokenThatMayWriteIsRefused(t *testing.T) {
	for role, want := range map[string]error{"auditor": nil, "user": nil, "admin": ErrUnavailable, "owner": ErrUnavailable, "network_admin": ErrUnavailable} {
		s := &server{account: usualAccount(), joined: true}
		s.account.user.Role, s.account.user.IsCurrent = role, true
		if _, err := New(s, prefixed, interval, func() netip.Addr { return own }).Identify(t.Context(), laptop); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", role, err, want)
		}
	}
}

func TestAnOutageBacksOffAndThenRefuses(t *testing.T) {
	running(t, func(_ *testing.T, s *server, expect func(time.Duration, error, int)) {
		expect(0, ErrUnknown, 1)
		s.change(func() { s.joined = true })
		expect(interval, nil, 2)
		s.change(func() { s.failure = &management.Error{Status: 429} })
		// Attempts fail after 30, 35, 45, 65 and 105 seconds.
		expect(maxAge, nil, 7)
		expect(time.Second, ErrUnavailable, 7)
		s.change(func() { s.failure = nil })
		expect(maxBackOff, nil, 8)
	})
}

func TestAnUnknownAddressIsNotCalledUnknownDuringAnOutage(t *testing.T) {
	running(t, func(_ *testing.T, s *server, expect func(time.Duration, error, int)) {
		expect(0, ErrUnknown, 1)
		s.change(func() { s.failure = errors.New("unreachable") })
		expect(minRefresh, ErrUnavailable, 2)
	})
}
