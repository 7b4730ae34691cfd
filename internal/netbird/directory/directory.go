// Package directory turns an overlay address into a Kubernetes user and groups. It keeps one
// snapshot of the account, since a lookup for each caller would exhaust the server's rate limit.
package directory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/netbird/management"
)

const (
	// MaxRefresh leaves room for one failed refresh before the snapshot is too old.
	MaxRefresh = maxAge / 2

	maxAge = 2 * time.Minute
	// minRefresh is the shortest interval between refreshes caused by unknown addresses, and the first back-off.
	minRefresh   = 5 * time.Second
	maxBackOff   = time.Minute
	fetchTimeout = 10 * time.Second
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
	account  Account
	naming   Naming
	interval time.Duration
	// own returns the proxy's overlay address, which is not valid while it has none.
	own func() netip.Addr

	current atomic.Pointer[timedSnapshot]
	failing atomic.Bool
	// refreshing is a lock whose wait can be cancelled. It guards the fields below.
	refreshing chan struct{}
	attempted  time.Time
	backOff    time.Duration
}

type timedSnapshot struct {
	snapshot
	taken time.Time
}

// New returns a directory that Start refreshes at that interval.
func New(account Account, naming Naming, interval time.Duration, own func() netip.Addr) *Directory {
	d := &Directory{account: account, naming: naming, interval: interval, own: own, refreshing: make(chan struct{}, 1)}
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
	case !known && d.failing.Load():
		return tenancy.Caller{}, ErrUnavailable
	case !known:
		return tenancy.Caller{}, ErrUnknown
	case found.barred != "":
		return tenancy.Caller{}, found.barred
	default:
		return found.caller, nil
	}
}

// refresh takes a snapshot unless the last attempt is too recent, and returns when the next is due.
// After a failure the back-off takes the place of the gap.
func (d *Directory) refresh(ctx context.Context, gap time.Duration) time.Time {
	select {
	case d.refreshing <- struct{}{}:
		defer func() { <-d.refreshing }()
	case <-ctx.Done():
		return time.Now()
	}
	due := func() time.Time { return d.attempted.Add(cmp.Or(d.backOff, gap)) }
	if time.Now().Before(due()) {
		return due()
	}

	d.attempted = time.Now()
	// One caller's cancellation must not fail the refresh for the others.
	taken, err := d.fetch(context.WithoutCancel(ctx))
	d.failing.Store(err != nil)
	if err != nil {
		d.backOff = min(max(minRefresh, 2*d.backOff), maxBackOff)
		logr.FromContextOrDiscard(ctx).Error(err, "Could not refresh the NetBird peers", "retryIn", d.backOff.String())
		return due()
	}
	d.backOff = 0
	d.current.Store(&timedSnapshot{taken, d.attempted})
	return due()
}

func (d *Directory) fetch(ctx context.Context) (snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	// List peers first, so that a new peer's user is in the second list.
	peers, err := d.account.Peers(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing peers: %w", err)
	}
	users, err := d.account.Users(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing users: %w", err)
	}
	return newSnapshot(peers, users, d.own(), d.naming)
}
