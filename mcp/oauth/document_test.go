package oauth

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Nothing here is dialled.
func TestWhichAddressesArePublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: `1.2.3.4 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 ::ffff:1.2.3.4 2001:200::1 2a00::1`,
		false: `0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.127.255.255 127.0.0.1 127.9.9.9 169.254.1.1 172.16.0.0 172.31.255.255 192.0.0.8 192.0.2.1
			192.168.1.1 198.19.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 ::ffff:127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1
			2001::1 2001:db8::1 2002:a00:1::1 2a00::1%eth0 fc00::1 fd00::1 fe80::1 fec0::1 ff02::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			require.Equal(t, want, isPublic(netip.MustParseAddr(address)), address)
		}
	}
}
