package gateway

import (
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// Describe implements govern.Describer. It reads the pins, so it needs no connection to any server.
func (*Gateway) Describe(tx *store.Tx, into policy.Catalogue) error {
	all, err := Pins.All(tx, store.Query{})
	for _, pin := range all {
		schema := pin.Pinned.Definition.argumentSchema()
		if pin.Changed != nil { // a rule may be written before the change is accepted
			schema = pin.Changed.Definition.argumentSchema()
		}
		into[pin.Tool] = policy.ReadShape(schema)
	}
	return err
}

// DescribeSurveyed adds the tools that a survey found.
func DescribeSurveyed(servers []Surveyed, into policy.Catalogue) {
	for _, server := range servers {
		for _, tool := range server.Tools {
			into[tool.Name] = tool.shape
		}
	}
}

// isLocal reports whether the server runs on this machine, and so sees its files.
func (c Config) isLocal() bool {
	address, err := url.Parse(c.URL)
	if c.Command != "" || err != nil {
		return true
	}
	host := strings.TrimSuffix(strings.ToLower(address.Hostname()), ".")
	ip := net.ParseIP(host)
	if ip == nil {
		own, _ := os.Hostname()
		return host == "localhost" || strings.HasSuffix(host, ".localhost") || strings.EqualFold(host, own)
	}
	return ip.IsLoopback() || ip.IsUnspecified() || slices.ContainsFunc(ownAddresses(), func(address net.Addr) bool {
		own, ok := address.(*net.IPNet)
		return ok && own.IP.Equal(ip)
	})
}

var ownAddresses = sync.OnceValue(func() []net.Addr {
	addresses, _ := net.InterfaceAddrs() // without them, loopback still counts
	return addresses
})
