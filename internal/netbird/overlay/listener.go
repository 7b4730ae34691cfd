// Package overlay listens on a WireGuard interface, where a connection's source address is proof of
// its peer: the interface accepts from each peer only that peer's own addresses.
package overlay

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/ptr"
)

// pollInterval is how often the interface is checked. It appears only after registration, and a reconnect can recreate it.
const pollInterval = 500 * time.Millisecond

// Attachment is the state of the interface.
type Attachment struct {
	Index int
	// Prefix holds the interface's IPv4 address.
	Prefix netip.Prefix
	// Local holds the addresses of all interfaces.
	Local []netip.Addr
}

// admits reports whether a connection can have come through the tunnel. Local processes can reach the socket too.
func (a *Attachment) admits(source netip.Addr) bool {
	source = source.Unmap()
	return a.Prefix.Contains(source) && !source.IsLoopback() && source != a.Prefix.Addr() && !slices.Contains(a.Local, source)
}

// Device is an interface that can be listened on.
type Device interface {
	Attachment() (Attachment, error)
	// Listen accepts only what arrives through the device.
	Listen(ctx context.Context, address netip.AddrPort) (net.Listener, error)
}

// Listener is a net.Listener that rebinds when its device changes, and accepts nothing while it is not bound.
type Listener struct {
	// Ready, if set, keeps the port closed while it fails. NetBird's DNS ignores readiness, and a client
	// tries the next address only after a refused connection.
	Ready func() error

	device Device
	port   uint16

	address  atomic.Pointer[netip.Addr]
	bound    atomic.Pointer[Attachment]
	accepted chan net.Conn
	closed   chan struct{}
	close    func()
}

// NewListener returns a listener that binds once it is started.
func NewListener(device Device, port uint16) *Listener {
	l := &Listener{device: device, port: port, accepted: make(chan net.Conn), closed: make(chan struct{})}
	l.close = sync.OnceFunc(func() { close(l.closed) })
	return l
}

// Start follows the device until the listener is closed or the context ends.
func (l *Listener) Start(ctx context.Context) error {
	var lastError string
	for {
		if err := l.serveAttachment(ctx); err == nil {
			lastError = ""
		} else if err.Error() != lastError {
			lastError = err.Error()
			logr.FromContextOrDiscard(ctx).Info("Not listening on the overlay", "cause", lastError)
		}
		if !l.pause(ctx, nil) {
			return nil
		}
	}
}

// serveAttachment binds to the device as it is now, and returns when that changes.
func (l *Listener) serveAttachment(ctx context.Context) error {
	attachment, err := l.look()
	if err != nil {
		return err
	}
	socket, err := l.device.Listen(ctx, netip.AddrPortFrom(attachment.Prefix.Addr(), l.port))
	if err != nil {
		return err
	}
	defer socket.Close()
	defer l.bound.Store(nil)
	l.bound.Store(&attachment)
	logr.FromContextOrDiscard(ctx).Info("Listening on the overlay", "address", socket.Addr().String())

	failed := make(chan struct{})
	go func() {
		defer close(failed)
		l.acceptFrom(socket)
	}()
	for l.pause(ctx, failed) {
		now, err := l.look()
		if err != nil || now.Index != attachment.Index || now.Prefix != attachment.Prefix {
			return err
		}
		l.bound.Store(&now)
	}
	return nil
}

// look notes the device's address, and fails unless the port is to be open.
func (l *Listener) look() (Attachment, error) {
	attachment, err := l.device.Attachment()
	l.address.Store(new(attachment.Prefix.Addr()))
	if err == nil && l.Ready != nil {
		err = l.Ready()
	}
	return attachment, err
}

// pause reports whether to go on after the next interval.
func (l *Listener) pause(ctx context.Context, failed <-chan struct{}) bool {
	select {
	case <-time.After(pollInterval):
		return true
	case <-ctx.Done():
	case <-l.closed:
	case <-failed:
	}
	return false
}

func (l *Listener) acceptFrom(socket net.Listener) {
	for {
		conn, err := socket.Accept()
		if err != nil {
			return
		}
		source, err := netip.ParseAddrPort(conn.RemoteAddr().String())
		if attachment := l.bound.Load(); err != nil || attachment == nil || !attachment.admits(source.Addr()) {
			conn.Close()
			continue
		}
		select {
		case l.accepted <- conn:
		case <-l.closed:
			conn.Close()
		}
	}
}

// Address returns the device's address. It is not valid while there is none.
func (l *Listener) Address() netip.Addr { return ptr.Deref(l.address.Load(), netip.Addr{}) }

// Bound reports whether the port is open.
func (l *Listener) Bound() bool { return l.bound.Load() != nil }

// Accept implements net.Listener.
func (l *Listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Addr implements net.Listener.
func (l *Listener) Addr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(l.Address(), l.port))
}

// Close implements net.Listener.
func (l *Listener) Close() error {
	l.close()
	return nil
}
