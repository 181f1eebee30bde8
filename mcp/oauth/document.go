package oauth

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bylaw/bylaw/internal/server/outgoing"
)

const (
	fetchTimeout = 10 * time.Second
	maxFetches   = 16
)

// PublicOnly returns a client that connects to public addresses alone. It judges each address
// as it is dialled, so no DNS answer gets round it, and it uses no proxy, which would.
func PublicOnly() *http.Client {
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		if target, err := netip.ParseAddrPort(address); err != nil || !isPublic(target.Addr()) {
			return errors.New("its address is not a public one")
		}
		return nil
	}}
	return &http.Client{Transport: &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10}}
}

var (
	// globalIPv6 leaves out NAT64's prefixes, among others.
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	// special are IANA's special-purpose ranges that netip takes for global.
	special = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("192.0.2.0/24"), netip.MustParsePrefix("192.88.99.0/24"), netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("198.51.100.0/24"), netip.MustParsePrefix("203.0.113.0/24"), netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("2001::/23"), netip.MustParsePrefix("2001:db8::/32"), netip.MustParsePrefix("2002::/16"), netip.MustParsePrefix("3fff::/20"),
	}
)

func isPublic(address netip.Addr) bool {
	address = address.Unmap()
	return address.IsGlobalUnicast() && !address.IsPrivate() && (address.Is4() || globalIPv6.Contains(address)) &&
		!slices.ContainsFunc(special, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

// isDocumentURL reports whether a client's id is the address of its metadata document.
func isDocumentURL(clientID string) bool {
	address := parseURL(clientID)
	return address != nil && address.Scheme == "https" && len(address.Path) > 1 &&
		!slices.ContainsFunc(strings.Split(address.Path, "/"), func(segment string) bool { return segment == "." || segment == ".." })
}

// findClient returns a client's metadata, from its registration or its document.
func (s *Server) findClient(ctx context.Context, clientID string) (*metadata, error) {
	if !isDocumentURL(clientID) {
		found, err := findRegistration(s.Engine.Store().Begin(ctx), clientID)
		if err != nil {
			return nil, err
		}
		return &found.metadata, nil
	}
	select {
	case s.fetching <- struct{}{}:
		defer func() { <-s.fetching }()
	default:
		return nil, &apiError{http.StatusTooManyRequests, "temporarily_unavailable", "too many clients are signing in: try again in a moment"}
	}
	text, err := s.fetch(ctx, clientID)
	if err != nil {
		// The cause would tell a stranger which names exist inside the network.
		s.Log.Info("a client's document could not be fetched", "client_id", clientID, "error", err)
		return nil, badRequest("invalid_client", "the client's metadata document could not be fetched from a public address; bylaw's log says why")
	}
	return readDocument(text, clientID)
}

func (s *Server) fetch(ctx context.Context, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	client := *s.Documents
	client.CheckRedirect = outgoing.NoRedirects
	response, err := client.Do(request)
	if err != nil {
		return nil, outgoing.Cause(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered HTTP %d", response.StatusCode)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxRequestSize+1))
}

func readDocument(text []byte, address string) (*metadata, error) {
	var document struct {
		metadata
		// AuthMethods lets a client that prefers to sign its requests do without.
		AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
	}
	switch {
	case len(text) > maxRequestSize || json.Unmarshal(text, &document) != nil:
		return nil, badRequest("invalid_client", "the client's document must be a JSON object of at most %d KiB", maxRequestSize>>10)
	case document.ClientID != address || document.Name == "":
		return nil, badRequest("invalid_client", "the client's document must have a client_name, and its own address as client_id")
	case document.AuthMethod != "" && document.AuthMethod != publicClient && !slices.Contains(document.AuthMethods, publicClient):
		return nil, badRequest("invalid_client", `the client's document must allow the token_endpoint_auth_method "none"`)
	}
	return &document.metadata, document.clean()
}
