// Package directory turns an overlay address into a Kubernetes user and groups. It keeps one
// snapshot of the account, since a lookup for each caller would exhaust the server's rate limit.
package directory

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/netbird/management"
)

// Where NetBird's rate limit is on, a token gets 6 calls a minute. Three replicas make 5.1 at these intervals.
const (
	// DefaultRefresh is the interval for the peers.
	DefaultRefresh = 40 * time.Second
	// usersRefresh can be long, since the peers of a blocked user show an expired login.
	usersRefresh = 5 * time.Minute
)

const (
	// MaxRefresh leaves room for one failed refresh before the snapshot is too old.
	MaxRefresh = maxAge / 2

	maxAge      = 2 * time.Minute
	maxUsersAge = 30 * time.Minute
	// minRefresh is the shortest interval between refreshes caused by unknown addresses, and the first back-off.
	minRefresh = 5 * time.Second
	// addressPoll is how often to check whether the proxy has an overlay address yet.
	addressPoll = 250 * time.Millisecond
)

var (
	// ErrUnknown means that no peer has the address.
	ErrUnknown = errors.New("no NetBird peer has this address")
	// ErrUnavailable means that there is no recent enough snapshot.
	ErrUnavailable = errors.New("the proxy has no recent list of NetBird peers")
)

// Account is the part of the management API that the directory reads.
type Account interface {
	Peers(context.Context) ([]management.Peer, error)
	Users(context.Context) ([]management.User, error)
}

// Directory maps overlay addresses to callers.
type Directory struct {
	naming   Naming
	interval time.Duration
	// own returns the proxy's overlay address, which is not valid while it has none.
	own func() netip.Addr

	current atomic.Pointer[timedSnapshot]
	failing atomic.Bool
	// refreshing is a lock whose wait can be cancelled. It guards the fields below.
	refreshing chan struct{}
	peers      list[management.Peer]
	users      list[management.User]
	// refused are the users whom the list of users refused when it was taken, although they had a peer that was logged in.
	refused sets.Set[string]
}

type timedSnapshot struct {
	snapshot
	taken time.Time
}

// New returns a directory that Start refreshes at that interval.
func New(account Account, naming Naming, interval time.Duration, own func() netip.Addr) *Directory {
	d := &Directory{naming: naming, interval: interval, own: own, refreshing: make(chan struct{}, 1)}
	d.peers = list[management.Peer]{name: "peers", read: func(ctx context.Context) ([]management.Peer, error) {
		peers, err := account.Peers(ctx)
		return peers, cmp.Or(err, checkComplete(peers, own()))
	}}
	d.users = list[management.User]{name: "users", read: func(ctx context.Context) ([]management.User, error) {
		users, err := account.Users(ctx)
		return users, cmp.Or(err, management.CheckReadOnly(users))
	}}
	d.current.Store(&timedSnapshot{})
	return d
}

// Start keeps the snapshot current until the context ends.
func (d *Directory) Start(ctx context.Context) error {
	for wait := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
		wait = addressPoll
		if d.own().IsValid() {
			wait = time.Until(d.refresh(ctx, d.interval))
		}
	}
}

// Ready returns ErrUnavailable if the snapshot is missing or too old.
func (d *Directory) Ready() error {
	if time.Since(d.current.Load().taken) > maxAge {
		return ErrUnavailable
	}
	return nil
}

// Identify returns the caller at an address, or ErrUnknown, ErrUnavailable or a BarredError.
func (d *Directory) Identify(ctx context.Context, address netip.Addr) (tenancy.Caller, error) {
	address = address.Unmap()
	if _, known := d.current.Load().snapshot[address]; !known {
		// It may have joined a moment ago.
		d.refresh(ctx, minRefresh)
	}
	if err := d.Ready(); err != nil {
		return tenancy.Caller{}, err
	}
	switch found, known := d.current.Load().snapshot[address]; {
	case !known && d.failing.Load(), found.unsettled:
		return tenancy.Caller{}, ErrUnavailable
	case !known:
		return tenancy.Caller{}, ErrUnknown
	case found.barred != "":
		return tenancy.Caller{}, found.barred
	default:
		return found.caller, nil
	}
}

// refresh takes the lists that are due, and returns when the next is. gap is the least time since the last list of peers.
func (d *Directory) refresh(ctx context.Context, gap time.Duration) time.Time {
	select {
	case d.refreshing <- struct{}{}:
		defer func() { <-d.refreshing }()
	case <-ctx.Done():
		return time.Now()
	}
	// Peers come first, so that a new peer's user is in the second list.
	retriesUsers := d.peers.backOff == 0 && d.users.backOff > 0 && !time.Now().Before(d.users.due(0))
	changed := d.peers.refresh(ctx, gap)
	d.failing.Store(d.peers.backOff > 0)
	if !changed && !retriesUsers {
		return d.next(gap)
	}
	usersGap := usersRefresh
	if len(d.unsettled()) > 0 {
		usersGap = 0
	}
	if d.users.refresh(ctx, usersGap) {
		d.refused = refusedUsers(d.peers.items, d.users.items)
	}
	if time.Since(d.users.taken) <= maxUsersAge {
		d.current.Store(&timedSnapshot{newSnapshot(d.peers.items, d.users.items, d.unsettled(), d.naming), d.peers.taken})
	}
	return d.next(gap)
}

// next retries a failed list of users by itself. Otherwise that list is taken along with the peers.
func (d *Directory) next(gap time.Duration) time.Time {
	if d.peers.backOff == 0 && d.users.backOff > 0 && d.users.due(0).Before(d.peers.due(gap)) {
		return d.users.due(0)
	}
	return d.peers.due(gap)
}

// unsettled returns the users who may have been added, approved or unblocked since the list of users was taken.
func (d *Directory) unsettled() sets.Set[string] {
	return refusedUsers(d.peers.items, d.users.items).Difference(d.refused)
}
