package gateway

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/bylaw/bylaw/mcp/oauth/login"
)

// WithLogins returns the config of a server that is sent the token of its login, if it has one.
func (c Config) WithLogins(logins *login.Keeper) Config {
	if target, err := c.LoginTarget(); err == nil && logins != nil {
		c.login = logins.Source(target)
	}
	return c
}

// LoginTarget returns what to log in to, or why the server has no login.
func (c Config) LoginTarget() (login.Target, error) {
	if c.URL == "" {
		return login.Target{}, fmt.Errorf("%s is a program on this machine, and only a remote server has a login", c.Name)
	}
	if c.OAuth.Disabled {
		return login.Target{}, fmt.Errorf(`the entry of %s turns "oauth" off`, c.Name)
	}
	for name := range c.Headers {
		if strings.EqualFold(name, "Authorization") {
			return login.Target{}, fmt.Errorf("the entry of %s has an Authorization header: take that out to log in", c.Name)
		}
	}
	return login.NewTarget(c.Name, c.URL, login.Options{
		ClientID: c.OAuth.ClientID, ClientSecret: c.OAuth.ClientSecret, Scope: c.OAuth.Scope, RedirectURL: c.OAuth.RedirectURL,
	}), nil
}

// FindConfig returns the server that has this name in the file, or in bylaw.
func FindConfig(configs []Config, name string) (Config, error) {
	for _, config := range configs {
		if config.Name == serverName(name) {
			return config, nil
		}
	}
	return Config{}, fmt.Errorf("the file has no server named %.64q", name)
}

// ServerName returns the name that bylaw gives a server of the config.
func ServerName(given string) string { return serverName(given) }

const needsLogin = "it needs a login: an operator runs `bylaw upstreams login "

// NeedsLogin reports whether the server could not be listed for want of a login.
func (s Surveyed) NeedsLogin() bool { return strings.HasPrefix(s.Problem, needsLogin) }

// authorizer sends a server its token, and replaces one that it refuses.
type authorizer struct {
	next   http.RoundTripper
	server string
	// source is nil where there is no database to keep a login in.
	source *login.Source
	// retry is called when a login has come.
	retry func()
}

func authorized(next http.RoundTripper, config Config, retry func()) http.RoundTripper {
	if _, err := config.LoginTarget(); err != nil {
		return next
	}
	return authorizer{next, config.Name, config.login, retry}
}

var errNotRenewed = &linkError{reason: "its login could not be read or renewed, and bylaw's log says why", unprocessed: true}

func (a authorizer) RoundTrip(request *http.Request) (_ *http.Response, err error) {
	var token string
	if a.source != nil {
		if token, err = a.source.Token(request.Context()); err != nil {
			return nil, errNotRenewed
		}
	}
	response, err := a.send(request, token)
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	replacement, err := "", login.ErrNeeded
	if a.source != nil {
		replacement, err = a.source.Replace(request.Context(), token)
	}
	if _, challenged := login.Challenge(response.Header); err != nil && token == "" && !challenged {
		a.awaitLogin()
		return response, nil // it may want a key in a header
	}
	_ = response.Body.Close()
	if errors.Is(err, login.ErrNeeded) {
		return nil, a.loginNeeded("")
	} else if err != nil {
		return nil, errNotRenewed
	}
	return a.resend(request, replacement)
}

// resend is safe, as a server that answers 401 has not acted.
func (a authorizer) resend(request *http.Request, token string) (_ *http.Response, err error) {
	request = request.Clone(request.Context())
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	response, err := a.send(request, token)
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	_ = response.Body.Close()
	a.source.Refused(token)
	return nil, a.loginNeeded("")
}

// plainScope matches scopes that are safe to show in a command.
var plainScope = regexp.MustCompile(`^[\w:./ -]{1,200}$`)

func (a authorizer) send(request *http.Request, token string) (*http.Response, error) {
	if token != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := a.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusForbidden {
		return response, err
	}
	params, _ := login.Challenge(response.Header)
	if params["error"] != "insufficient_scope" || !plainScope.MatchString(params["scope"]) {
		return response, nil
	}
	_ = response.Body.Close()
	refusal := a.loginNeeded(" --scope '" + params["scope"] + "'")
	refusal.lost = false // its other tools still work
	return nil, refusal
}

func (a authorizer) loginNeeded(flags string) *linkError {
	a.awaitLogin()
	return &linkError{reason: needsLogin + a.server + flags + "`", unprocessed: true, lost: true}
}

func (a authorizer) awaitLogin() {
	if a.source != nil {
		a.source.OnLogin(a.retry)
	}
}
