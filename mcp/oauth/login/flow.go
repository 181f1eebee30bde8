package login

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/printable"
	"github.com/bylaw/bylaw/internal/server/outgoing"
	"github.com/bylaw/bylaw/internal/server/web"
)

const (
	requestTimeout  = 20 * time.Second
	maxDocumentSize = 1 << 20
)

// Options are what a config says of a server's login. All may be empty.
type Options struct {
	// ClientID takes the place of registering.
	ClientID     string `json:"client_id,omitzero"`
	ClientSecret string `json:"client_secret,omitzero"`
	// Scope, a list with spaces, takes the place of the scopes that the server asks for.
	Scope string `json:"scope,omitzero"`
	// RedirectURL is where the browser returns: by default, a free port of this machine.
	RedirectURL string `json:"redirect_url,omitzero"`
}

// Target is a server to log in to.
type Target struct {
	Server string `json:"server"`
	// URL is the server's, without a user or a query, which may hold secrets. Tokens go nowhere else.
	URL string `json:"url"`
	Options
}

// NewTarget returns the target for a server of the config.
func NewTarget(server, address string, options Options) Target {
	target := Target{Server: server, Options: options}
	if parsed, err := url.Parse(address); err == nil {
		target.URL = (&url.URL{Scheme: parsed.Scheme, Host: strings.ToLower(parsed.Host), Path: parsed.Path, RawPath: parsed.RawPath}).String()
	}
	return target
}

// client sets its own dialer, or the SDK would refuse a company's internal servers.
var client = &http.Client{Timeout: requestTimeout, CheckRedirect: sameOrigin, Transport: func() http.RoundTripper {
	transport := outgoing.Transport.Clone()
	transport.DialContext = new(net.Dialer).DialContext
	return transport
}()}

func sameOrigin(next *http.Request, via []*http.Request) error {
	if len(via) > 5 || next.URL.Scheme != via[0].URL.Scheme || next.URL.Host != via[0].URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

// Result describes a login.
type Result struct {
	Server string `json:"server"`
	Scope  string `json:"scope,omitzero"`
	// Renews is set if there is a refresh token. Without one, the login ends at ExpiresAt.
	Renews    bool      `json:"renews"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// Login has a person authorize bylaw, and stores the tokens. It adds moreScope to what it would ask for.
func (k *Keeper) Login(ctx context.Context, target Target, moreScope string, browser Browser) (Result, error) {
	// This also finds a missing key before the person has done anything.
	if err := k.noteTarget(ctx, authority.Operator, target); err != nil {
		return Result{}, err
	}
	if before, _ := k.Source(target).readLatest(ctx); before != nil && moreScope != "" { // one that cannot be read is replaced
		moreScope += " " + before.Scope
	}
	granted, err := authorize(ctx, target, moreScope, browser)
	if err != nil {
		return Result{}, fmt.Errorf("could not log in to %s: %s", target.Server, printable.Line(fmt.Sprintf("%.600v", err)))
	}
	item, err := k.seal(&grants, target.Server, granted)
	if err != nil {
		return Result{}, err
	}
	err = k.locked(ctx, target.Server, func() error { return k.put(ctx, authority.Operator, "upstream_login", &grants, item) })
	return Result{Server: target.Server, Scope: granted.Scope, Renews: granted.RefreshToken != "", ExpiresAt: granted.ExpiresAt}, err
}

func authorize(ctx context.Context, target Target, moreScope string, browser Browser) (*grant, error) {
	request, challenge, err := probe(ctx, target.URL)
	if err != nil {
		return nil, err
	}
	defer challenge.Body.Close()
	returns, err := listen(target.RedirectURL)
	if err != nil {
		return nil, err
	}
	defer returns.close()

	granted := &grant{URL: target.URL}
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: returns.url, Client: client, RequestRefreshToken: true, AcceptUnadvertisedIss: true,
		ScopeFilter: func(asked []string) []string {
			if target.Scope != "" {
				asked = strings.Fields(target.Scope)
			}
			return slices.Concat(asked, strings.Fields(moreScope))
		},
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			address, err := url.Parse(args.URL)
			if err != nil {
				return nil, err
			}
			granted.Resource = address.Query().Get("resource")
			return returns.await(ctx, address, browser)
		},
		NewTokenSource: func(_ context.Context, used *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			granted.ClientID, granted.ClientSecret, granted.Scope = used.ClientID, used.ClientSecret, strings.Join(used.Scopes, " ")
			granted.TokenURL, granted.AuthStyle = used.Endpoint.TokenURL, used.Endpoint.AuthStyle
			granted.take(token)
			return oauth2.StaticTokenSource(token), nil
		},
	}
	target.identify(config)
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return nil, err
	}
	err = handler.Authorize(ctx, request, challenge)
	if didNotStart := granted.Resource == ""; err != nil && didNotStart && target.ClientID == "" && strings.Contains(err.Error(), "regist") {
		err = fmt.Errorf(`%.400w; if its operator gives out client ids, put one in its entry as "oauth": {"clientId": "..."}`, err)
	}
	return granted, err
}

// identify has bylaw use its configured client id, or else register.
func (o Options) identify(config *auth.AuthorizationCodeHandlerConfig) {
	if o.ClientID == "" {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "bylaw", RedirectURIs: []string{config.RedirectURL}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
		return
	}
	config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: o.ClientID}
	if o.ClientSecret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: o.ClientSecret}
	}
}

// probe makes a request without a token. It returns that, addressed to the server's resource, and the challenge.
func probe(ctx context.Context, address string) (*http.Request, *http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	if err != nil {
		return nil, nil, errors.New("its url is malformed")
	}
	if request.URL.Scheme != "https" && !web.IsLoopback(request.URL.Host) {
		return nil, nil, errors.New("its url must start with https://, or its tokens would travel in the clear")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	response, err := client.Do(request)
	if err != nil {
		return nil, nil, fmt.Errorf("it cannot be reached: %w", outgoing.Cause(err))
	}
	_ = response.Body.Close()
	if resource := namedResource(ctx, response.Header); resource != nil && covers(resource, request.URL) {
		request.URL = resource
	}
	// A server may let a ping through and still need a login. Its metadata is then at the usual place.
	return request, &http.Response{StatusCode: http.StatusUnauthorized, Header: response.Header, Body: http.NoBody}, nil
}

// Challenge returns the parameters of a response's Bearer challenge, and whether it has one.
func Challenge(header http.Header) (map[string]string, bool) {
	challenges, _ := oauthex.ParseWWWAuthenticate(header.Values("WWW-Authenticate")) // a malformed one is none
	for _, challenge := range challenges {
		if challenge.Scheme == "bearer" {
			return challenge.Params, true
		}
	}
	return nil, false
}

// namedResource returns the resource of the metadata that a challenge points to. The Go SDK takes
// only the very URL that was called, while servers are written for the TypeScript one, which takes a prefix.
func namedResource(ctx context.Context, header http.Header) *url.URL {
	params, _ := Challenge(header)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, params["resource_metadata"], nil)
	if err != nil || request.URL.Scheme != "https" && !web.IsLoopback(request.URL.Host) {
		return nil
	}
	response, err := client.Do(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	var metadata oauthex.ProtectedResourceMetadata
	if json.UnmarshalRead(io.LimitReader(response.Body, maxDocumentSize), &metadata) != nil {
		return nil
	}
	resource, _ := url.Parse(metadata.Resource)
	return resource
}

func covers(resource, server *url.URL) bool {
	return resource.Scheme == server.Scheme && strings.EqualFold(resource.Host, server.Host) &&
		strings.HasPrefix(server.Path+"/", strings.TrimSuffix(resource.Path, "/")+"/")
}
