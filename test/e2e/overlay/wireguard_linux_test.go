package overlay_test

import (
	"crypto/ecdh"
	"crypto/rand"
	"fmt"
	"net/netip"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.zx2c4.com/wireguard/conn"
	"golang.zx2c4.com/wireguard/device"
	"golang.zx2c4.com/wireguard/tun"

	"github.com/tenure-project/tenure/test/harness"
)

const (
	cable         = "eth0"
	tunnel        = "wt0"
	wireGuardPort = 51820
)

// end is one end of a WireGuard link that runs over a veth pair.
type end struct {
	*host
	key               *ecdh.PrivateKey
	underlay, overlay netip.Addr
	device            *device.Device
}

func newEnd(t *testing.T, hosts, underlay string, overlay netip.Addr) *end {
	t.Helper()
	key, err := ecdh.X25519().GenerateKey(rand.Reader)
	harness.Must(t, err)
	return &end{host: newHost(t, hosts), key: key, underlay: netip.MustParseAddr(underlay), overlay: overlay}
}

func plug(t *testing.T, a, b *end) {
	t.Helper()
	a.must(t, func() error {
		pair := netlink.NewVeth(netlink.NewLinkAttrs())
		pair.Name, pair.PeerName, pair.PeerNamespace = cable, cable, netlink.NsPid(b.thread)
		return netlink.LinkAdd(pair)
	})
	for _, e := range []*end{a, b} {
		e.configure(t, cable, netip.PrefixFrom(e.underlay, 24))
	}
}

// connect makes the end's tunnel, anew if it has one. It accepts from the other end only that one's own address.
func (e *end) connect(t *testing.T, other *end) {
	t.Helper()
	if e.device != nil {
		e.device.Close()
	}
	e.must(t, func() error {
		link, err := tun.CreateTUN(tunnel, device.DefaultMTU)
		if err == nil {
			e.device = device.NewDevice(link, bindInside{conn.NewDefaultBind(), e.host}, device.NewLogger(device.LogLevelSilent, ""))
		}
		return err
	})
	t.Cleanup(e.device.Close)
	harness.Must(t, e.device.IpcSet(fmt.Sprintf("private_key=%x\nlisten_port=%d\npublic_key=%x\nendpoint=%s:%d\nallowed_ip=%s/32\n",
		e.key.Bytes(), wireGuardPort, other.key.PublicKey().Bytes(), other.underlay, wireGuardPort, other.overlay)))
	e.configure(t, tunnel, netip.PrefixFrom(e.overlay, 16))
	harness.Must(t, e.device.Up())
}

// bindInside opens WireGuard's UDP sockets in the host, whichever goroutine asks.
type bindInside struct {
	conn.Bind
	host *host
}

func (b bindInside) Open(port uint16) (receivers []conn.ReceiveFunc, actual uint16, err error) {
	err = b.host.do(func() error {
		receivers, actual, err = b.Bind.Open(port)
		return err
	})
	return receivers, actual, err
}
