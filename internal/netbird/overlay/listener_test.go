package overlay

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyOtherPeersAreAdmitted(t *testing.T) {
	attachment := Attachment{Prefix: netip.MustParsePrefix("100.64.0.1/16"), Local: []netip.Addr{netip.MustParseAddr("100.64.7.7")}}
	for source, want := range map[string]bool{
		"100.64.0.12": true, "::ffff:100.64.0.12": true,
		"100.64.0.1": false, "100.64.7.7": false, "::ffff:100.64.7.7": false, "100.65.0.12": false, "127.0.0.1": false, "::1": false,
	} {
		if attachment.admits(netip.MustParseAddr(source)) != want {
			t.Errorf("%s: want %t", source, want)
		}
	}
}

// device has sockets that nobody connects to.
type device struct {
	mu         sync.Mutex
	attachment Attachment
	unbindable bool
	sockets    []*socket
}

type socket struct {
	address netip.AddrPort
	closed  chan struct{}
}

func (s *socket) Accept() (net.Conn, error) { <-s.closed; return nil, net.ErrClosed }
func (s *socket) Close() error              { close(s.closed); return nil }
func (s *socket) Addr() net.Addr            { return net.TCPAddrFromAddrPort(s.address) }

func (d *device) Attachment() (Attachment, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.attachment.Index == 0 {
		return Attachment{}, errors.New("no such interface")
	}
	return d.attachment, nil
}

func (d *device) Listen(_ context.Context, address netip.AddrPort) (net.Listener, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.unbindable {
		return nil, errors.New("not permitted")
	}
	d.sockets = append(d.sockets, &socket{address, make(chan struct{})})
	return d.sockets[len(d.sockets)-1], nil
}

func TestTheListenerFollowsItsDevice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &device{}
		listener := NewListener(d, 443)
		var stale atomic.Bool
		listener.Ready = func() error {
			if stale.Load() {
				return errors.New("stale")
			}
			return nil
		}
		go func() { _ = listener.Start(t.Context()) }()
		first, second := netip.MustParsePrefix("100.64.0.1/16"), netip.MustParsePrefix("100.64.0.2/16")

		for _, step := range []struct {
			what       string
			attachment Attachment
			unbindable bool
			stale      bool
			want       netip.Addr
			sockets    int
		}{
			{what: "absent"},
			{what: "cannot be bound", attachment: Attachment{Index: 3, Prefix: first}, unbindable: true},
			{what: "appears", attachment: Attachment{Index: 3, Prefix: first}, want: first.Addr(), sockets: 1},
			{what: "is made anew", attachment: Attachment{Index: 4, Prefix: first}, want: first.Addr(), sockets: 2},
			{what: "gets another address", attachment: Attachment{Index: 4, Prefix: second}, want: second.Addr(), sockets: 3},
			{what: "has a stale directory", attachment: Attachment{Index: 4, Prefix: second}, stale: true, sockets: 3},
			{what: "has a fresh one", attachment: Attachment{Index: 4, Prefix: second}, want: second.Addr(), sockets: 4},
			{what: "goes", sockets: 4},
		} {
			d.mu.Lock()
			d.attachment, d.unbindable = step.attachment, step.unbindable
			d.mu.Unlock()
			stale.Store(step.stale)
			time.Sleep(4 * pollInterval)
			synctest.Wait()

			if listener.Address() != step.attachment.Prefix.Addr() || listener.Bound() != step.want.IsValid() || len(d.sockets) != step.sockets {
				t.Errorf("%s: bound to %s after %d sockets", step.what, listener.Address(), len(d.sockets))
			}
			for i, s := range d.sockets {
				open := true
				select {
				case <-s.closed:
					open = false
				default:
				}
				if current := s.address.Addr() == step.want && i == len(d.sockets)-1; open != current {
					t.Errorf("%s: socket %d is open: %t", step.what, i, open)
				}
			}
		}
	})
}
