// Package loopback hands out addresses that only this machine can reach.
package loopback

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
)

// Host is the address that every local server listens on.
const Host = "127.0.0.1"

// Port is a TCP port of Host.
type Port int

// String returns the number.
func (p Port) String() string { return strconv.Itoa(int(p)) }

// Address returns host:port.
func (p Port) Address() string { return net.JoinHostPort(Host, p.String()) }

// HTTPS returns the URL of a TLS server on the port.
func (p Port) HTTPS() string { return "https://" + p.Address() }

// Listen takes the port, or a free one if it is zero.
func (p Port) Listen() (net.Listener, Port, error) {
	listener, err := net.Listen("tcp", p.Address())
	if err != nil {
		return nil, 0, err
	}
	address, err := netip.ParseAddrPort(listener.Addr().String())
	return listener, Port(address.Port()), err
}

// CheckReady returns nil if a plain HTTP server on the port answers /readyz with 200.
func (p Port) CheckReady(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.Address()+"/readyz", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/readyz answers %s", response.Status)
	}
	return nil
}

// assigned holds the ports handed out so far. The kernel may offer one again before its server has started.
var assigned sync.Map

// Assign sets each of the ports to one that is free.
func Assign(ports ...*Port) error {
	for len(ports) > 0 {
		listener, port, err := Port(0).Listen()
		if err != nil {
			return fmt.Errorf("finding a free port: %w", err)
		}
		if err := errors.Join(linger(listener), listener.Close()); err != nil {
			return err
		}
		_, repeated := assigned.LoadOrStore(port, true)
		if !repeated {
			*ports[0], ports = port, ports[1:]
		}
	}
	return nil
}

// linger leaves a closed connection on the port. For a minute the kernel then offers it to no other process, while a server can take it.
func linger(listener net.Listener) error {
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	accepted, err := listener.Accept()
	if err == nil {
		err = accepted.Close()
	}
	return errors.Join(err, client.Close())
}
