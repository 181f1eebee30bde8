package policy

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// Lists reports whether bylaw may contact an address. A host that is listed
// without a port is listed with every port.
func (h Hiring) Lists(address *url.URL) bool {
	usualPort := map[string]string{"http": "80", "https": "443"}[address.Scheme]
	return usualPort != "" && address.User == nil && slices.ContainsFunc(h.Hosts, func(host string) bool {
		listed := url.URL{Host: host}
		// Not EqualFold: it would match look-alikes from beyond ASCII, such as the long s.
		return strings.Map(lowerASCII, listed.Hostname()) == strings.Map(lowerASCII, address.Hostname()) &&
			(listed.Port() == "" || listed.Port() == cmp.Or(address.Port(), usualPort))
	})
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

// WithHiring returns the policy with other hosts and keys to hire under.
func (p *Policy) WithHiring(hiring Hiring) (*Policy, error) {
	document := p.Document
	document.Hiring = hiring
	return p.succeededBy(document)
}
