package wire

import (
	"encoding/json/v2"
	"net/url"
)

// ClientHeader carries a Client, for a hook or for any client that can set a header.
const ClientHeader = "Bylaw-Client"

// Client is what a client says of itself. It goes in the record, and grants nothing.
type Client struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Model   string `json:"model"`
	Session string `json:"session_id"`
}

// String spells the client as a URL's query, which a header can carry whatever its text.
func (c Client) String() string {
	query := url.Values{}
	for name, value := range map[string]string{"name": c.Name, "version": c.Version, "model": c.Model, "session": c.Session} {
		if value != "" {
			query.Set(name, value[:min(len(value), 100)])
		}
	}
	return query.Encode()
}

// ParseClient reads what it can of a Client's String.
func ParseClient(text string) Client {
	if text == "" {
		return Client{}
	}
	query, _ := url.ParseQuery(text)
	return Client{Name: query.Get("name"), Version: query.Get("version"), Model: query.Get("model"), Session: query.Get("session")}
}

// Client reads what it can of a field that describes one.
func (f Field) Client() (client Client) {
	if f.Text.Kind() == '{' {
		_ = json.Unmarshal(f.Text, &client, Lenient)
	}
	return client
}
