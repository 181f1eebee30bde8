package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/mcp/wire"
)

// newSessionID carries what a client declares in initialize, so that no replica has to remember it. It grants nothing.
func newSessionID(initialize *wire.Request) string {
	return rand.Text() + declared(initialize.Params.Capabilities.Text) + "." + initialize.Params.ClientInfo.Client().String()
}

// splitSessionID returns the random text with its capabilities, and the client.
func splitSessionID(r *http.Request) (words, client string) {
	words, client, _ = strings.Cut(r.Header.Get(wire.SessionHeader), ".")
	return words, client
}

// withClient has the call's records name its client, by what this request says or else by what the handshake did.
func withClient(r *http.Request, meta wire.Meta) context.Context {
	words, encoded := splitSessionID(r)
	session, _, _ := strings.Cut(words, "-")
	header, handshake := wire.ParseClient(r.Header.Get(wire.ClientHeader)), wire.ParseClient(encoded)
	info, turn := meta.ClientInfo.Client(), meta.CodexTurn.Client()
	return govern.WithClient(r.Context(),
		cmp.Or(info.Name, handshake.Name, header.Name), cmp.Or(info.Version, handshake.Version, header.Version),
		cmp.Or(turn.Model, header.Model), cmp.Or(turn.Session, header.Session, session))
}

// withoutCapabilities returns the request's session id as that of a client which takes no questions.
func withoutCapabilities(r *http.Request) string {
	words, client := splitSessionID(r)
	session, _, _ := strings.Cut(words, "-")
	return session + "." + client
}
