package policy

import (
	"net/netip"
	"strings"
)

// ParseNetwork reads a bare address as one host. Its result is invalid if the text is.
func ParseNetwork(text string) netip.Prefix {
	text = strings.TrimSpace(text)
	network, _ := netip.ParsePrefix(text)
	if address, err := netip.ParseAddr(text); err == nil {
		network = netip.PrefixFrom(address, address.BitLen())
	}
	// Otherwise ::ffff:10.0.0.1 would slip past a rule about 10.0.0.0/8.
	network = network.Masked()
	if network.Addr().Is4In6() {
		const mappingBits = 96
		return netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-mappingBits)
	}
	return network
}
