package overlay_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/tenure-project/tenure/test/harness"
)

// host is a network namespace with its own /etc/hosts. It is held by one thread, and goes with it.
type host struct {
	jobs   chan func()
	thread int
}

func newHost(t *testing.T, hosts string) *host {
	t.Helper()
	hostsFile := filepath.Join(t.TempDir(), "hosts")
	harness.Must(t, os.WriteFile(hostsFile, []byte(hosts), 0o600))

	h, entered := &host{jobs: make(chan func())}, make(chan error)
	ended := make(chan struct{})
	go func() {
		// It is never unlocked, so no other goroutine ever runs in the namespace.
		runtime.LockOSThread()
		h.thread = unix.Gettid()
		entered <- unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWNS)
		for {
			select {
			case job := <-h.jobs:
				job()
			case <-ended:
				return
			}
		}
	}()
	t.Cleanup(func() { close(ended) })
	if err := <-entered; errors.Is(err, unix.EPERM) {
		t.Skip("making a network namespace needs root, with CAP_SYS_ADMIN")
	} else {
		harness.Must(t, err)
	}
	h.must(t, func() error {
		if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
			return err
		}
		return unix.Mount(hostsFile, "/etc/hosts", "", unix.MS_BIND, "")
	})
	h.configure(t, "lo", netip.Prefix{})
	return h
}

// do runs a job inside the host. Sockets and processes that it makes stay there.
func (h *host) do(job func() error) error {
	done := make(chan error)
	h.jobs <- func() { done <- job() }
	return <-done
}

func (h *host) must(t *testing.T, job func() error) {
	t.Helper()
	harness.Must(t, h.do(job))
}

// configure brings an interface up, with the address if that is valid.
func (h *host) configure(t *testing.T, name string, address netip.Prefix) {
	t.Helper()
	h.must(t, func() error {
		link, err := netlink.LinkByName(name)
		if err == nil && address.IsValid() {
			err = netlink.AddrAdd(link, &netlink.Addr{IPNet: ipNet(address)})
		}
		if err != nil {
			return err
		}
		return netlink.LinkSetUp(link)
	})
}

// route sends what is for one address through an interface.
func (h *host) route(t *testing.T, to netip.Addr, name string) {
	t.Helper()
	h.must(t, func() error {
		link, err := netlink.LinkByName(name)
		if err != nil {
			return err
		}
		return netlink.RouteAdd(&netlink.Route{LinkIndex: link.Attrs().Index, Dst: ipNet(netip.PrefixFrom(to, 32))})
	})
}

func ipNet(prefix netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), 32)}
}

func (h *host) dialFrom(source netip.Addr) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: source.AsSlice()}}
		err = h.do(func() error {
			conn, err = dialer.DialContext(ctx, network, address)
			return err
		})
		return conn, err
	}
}

func (h *host) listen(t *testing.T, address string) (listener net.Listener) {
	t.Helper()
	h.must(t, func() (err error) {
		listener, err = net.Listen("tcp", address)
		return err
	})
	t.Cleanup(func() { listener.Close() })
	return listener
}

// forwardLoopback makes a loopback address of the machine answer inside the host too.
func (h *host) forwardLoopback(t *testing.T, address string) {
	t.Helper()
	listener := h.listen(t, address)
	pipe := func(to, from net.Conn) {
		defer to.Close()
		_, _ = io.Copy(to, from)
	}
	go func() {
		for {
			inside, err := listener.Accept()
			if err != nil {
				return
			}
			outside, err := net.Dial("tcp", address)
			if err != nil {
				inside.Close()
				continue
			}
			go pipe(inside, outside)
			go pipe(outside, inside)
		}
	}()
}

// start runs a program inside the host. It has no way out, so an HTTP proxy would only be in the way.
func (h *host) start(t *testing.T, command *exec.Cmd) {
	t.Helper()
	command.Env = append(command.Environ(), "NO_PROXY=*", "no_proxy=*")
	command.SysProcAttr = &unix.SysProcAttr{Pdeathsig: unix.SIGKILL}
	h.must(t, command.Start)
}
