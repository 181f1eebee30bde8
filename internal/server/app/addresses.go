package app

import (
	"cmp"
	"net"
)

const (
	loopback          = "127.0.0.1"
	defaultBridgePort = "3031"
)

// BridgeAddr returns where the bridge listens.
func (s Settings) BridgeAddr() string {
	return cmp.Or(s["BRIDGE_ADDR"], net.JoinHostPort(loopback, cmp.Or(s["BRIDGE_PORT"], defaultBridgePort)))
}

// LocalURL returns the URL under which this machine reaches a listener.
func LocalURL(addr string) string {
	if host, port, err := net.SplitHostPort(addr); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		addr = net.JoinHostPort(loopback, port)
	}
	return "http://" + addr
}
