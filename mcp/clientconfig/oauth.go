package clientconfig

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"
)

// OAuth is what an entry says of its login. All may be empty.
type OAuth struct {
	Disabled                                   bool
	ClientID, ClientSecret, Scope, RedirectURL string
}

// oauthFields is an entry's "oauth", as any client writes it.
type oauthFields struct {
	Enabled      *bool    `json:"enabled"`
	ClientID     scalar   `json:"clientId"`
	ClientSecret string   `json:"clientSecret"`
	Scope        wordList `json:"scope"`
	Scopes       wordList `json:"scopes"`
	CallbackPort scalar   `json:"callbackPort"`
	CallbackURL  string   `json:"callback_url"`
	RedirectURI  string   `json:"redirectUri"`
	// Other holds the members that have no effect, as bylaw discovers a server's endpoints.
	Other map[string]jsontext.Value `json:",embed"`
}

func (f *oauthFields) UnmarshalJSON(text []byte) error {
	if kind := jsontext.Value(text).Kind(); kind == 't' || kind == 'f' {
		return json.Unmarshal(text, &f.Enabled)
	}
	type object oauthFields
	return json.Unmarshal(text, (*object)(f), anyCase)
}

// wordList is written as a list, or as one text with spaces.
type wordList []string

func (w *wordList) UnmarshalJSON(text []byte) error {
	if jsontext.Value(text).Kind() == '"' {
		*w = wordList{""}
		return json.Unmarshal(text, &(*w)[0])
	}
	return json.Unmarshal(text, (*[]string)(w))
}

// readOAuth only notes what it cannot read, as the server may need no login.
func (x *expander) readOAuth(s *Server) {
	var f oauthFields
	read := func(name string, text jsontext.Value, into any) {
		if text != nil && json.Unmarshal(text, into) != nil {
			s.note("no effect in bylaw: %s, as it is written", name)
		}
	}
	read("scopes", x.fields.Scopes, &f.Scopes)
	read("auth", x.fields.Auth, &f)
	read("oauth", x.fields.OAuth, &f)
	if len(f.Other) > 0 {
		s.note("no effect in bylaw's login: %.200s", strings.Join(sortedKeys(f.Other), ", "))
	}
	redirect := cmp.Or(f.RedirectURI, f.CallbackURL)
	if redirect == "" && f.CallbackPort != "" {
		redirect = "http://localhost:" + string(f.CallbackPort) + "/callback"
	}
	s.OAuth = OAuth{
		Disabled: f.Enabled != nil && !*f.Enabled, ClientID: x.expand(string(f.ClientID)), ClientSecret: x.expand(f.ClientSecret),
		Scope: x.expand(strings.Join(slices.Concat(f.Scope, f.Scopes), " ")), RedirectURL: x.expand(redirect),
	}
}
