package login

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/bylaw/bylaw/internal/server/outgoing"
)

// renewAhead is how long before its end a token is replaced, unless that is most of its life.
const renewAhead = time.Minute

// grant is a login: its tokens, and all that renewing them takes. It is replaced, never changed.
type grant struct {
	// URL is the Target's that it was made for.
	URL          string           `json:"url"`
	Resource     string           `json:"resource"`
	Scope        string           `json:"scope,omitzero"`
	TokenURL     string           `json:"token_url"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitzero"`

	AccessToken  string    `json:"access_token"`
	RefreshToken string    `json:"refresh_token,omitzero"`
	RenewAt      time.Time `json:"renew_at,omitzero"`
	ExpiresAt    time.Time `json:"expires_at,omitzero"`
}

func (g *grant) take(token *oauth2.Token) {
	g.AccessToken, g.ExpiresAt, g.RenewAt = token.AccessToken, token.Expiry, time.Time{}
	if token.RefreshToken != "" {
		g.RefreshToken = token.RefreshToken
	}
	if !token.Expiry.IsZero() && g.RefreshToken != "" {
		g.RenewAt = token.Expiry.Add(-min(renewAhead, time.Until(token.Expiry)/4))
	}
	if scope, _ := token.Extra("scope").(string); scope != "" {
		g.Scope = scope
	}
}

func (g *grant) due() bool { return !g.RenewAt.IsZero() && time.Now().After(g.RenewAt) }

// finalErrors are those of RFC 6749 after which no retry helps.
var finalErrors = []string{"invalid_grant", "invalid_client", "unauthorized_client"}

// renew spends the refresh token. It returns ErrNeeded if the login has ended.
func (g grant) renew(ctx context.Context) (*grant, error) {
	if g.RefreshToken == "" {
		return nil, ErrNeeded
	}
	// This is the one request of the library's that takes further parameters, and MCP requires the resource.
	request := clientcredentials.Config{
		ClientID: g.ClientID, ClientSecret: g.ClientSecret, TokenURL: g.TokenURL, AuthStyle: g.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.RefreshToken}, "resource": {g.Resource}},
	}
	if g.ClientSecret == "" {
		request.AuthStyle = oauth2.AuthStyleInParams
	} else if g.AuthStyle == oauth2.AuthStyleAutoDetect {
		request.AuthStyle = oauth2.AuthStyleInHeader // detecting it would send the token twice
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if slices.Contains(finalErrors, refusal.ErrorCode) {
			return nil, ErrNeeded
		}
		return nil, fmt.Errorf("its token endpoint answered HTTP %d", refusal.Response.StatusCode) // the body may quote the token
	} else if err != nil {
		return nil, fmt.Errorf("its token endpoint gave no token: %w", outgoing.Cause(err))
	}
	g.take(token)
	return &g, nil
}
