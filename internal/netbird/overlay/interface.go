package overlay

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"
)

// Interface is the Device of that name on this machine.
type Interface string

// Attachment implements Device.
func (i Interface) Attachment() (Attachment, error) {
	link, err := net.InterfaceByName(string(i))
	if err != nil {
		return Attachment{}, fmt.Errorf("finding %s: %w", i, err)
	}
	own, ownErr := link.Addrs()
	all, allErr := net.InterfaceAddrs()
	if err := errors.Join(ownErr, allErr); err != nil {
		return Attachment{}, fmt.Errorf("reading the addresses of %s: %w", i, err)
	}
	prefixes := prefixesOf(own)
	first := slices.IndexFunc(prefixes, func(prefix netip.Prefix) bool { return prefix.Addr().Is4() })
	if first < 0 {
		return Attachment{}, fmt.Errorf("%s has no IPv4 address", i)
	}
	attachment := Attachment{Index: link.Index, Prefix: prefixes[first]}
	for _, prefix := range prefixesOf(all) {
		attachment.Local = append(attachment.Local, prefix.Addr())
	}
	return attachment, nil
}

func prefixesOf(addresses []net.Addr) []netip.Prefix {
	var prefixes []netip.Prefix
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}

// Listen implements Device. Binding the address is not enough, because Linux accepts packets for it on any interface.
func (i Interface) Listen(ctx context.Context, address netip.AddrPort) (net.Listener, error) {
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
		var bindErr error
		err := socket.Control(func(descriptor uintptr) { bindErr = bindToDevice(int(descriptor), string(i)) })
		return errors.Join(err, bindErr)
	}}
	config.SetMultipathTCP(false)
	return config.Listen(ctx, "tcp4", address.String())
}
