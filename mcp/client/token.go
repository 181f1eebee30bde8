package client

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/bylaw/bylaw/mcp/wire"
)

const tokenTimeout = 2 * time.Minute

// The codes of the refusals that a client acts on.
const (
	codeBusy            = "BUSY"
	codeUnauthenticated = "UNAUTHENTICATED"
)

// Refusal is the error in bylaw's envelope.
type Refusal struct {
	Code       string `json:"code"`
	Reason     string `json:"reason"`
	Hint       string `json:"hint"`
	ProposalID string `json:"proposal_id"`
}

func (r *Refusal) Error() string {
	if r.Hint == "" {
		return r.Code + ": " + r.Reason
	}
	return fmt.Sprintf("%s: %s (%s)", r.Code, r.Reason, r.Hint)
}

// currentToken exchanges the key for a new token once half of the last one's life is over.
func (r *Remote) currentToken(ctx context.Context) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.key == "" || time.Now().Before(r.renewAt) {
		return r.token, nil
	}
	ctx, stop := context.WithTimeout(ctx, tokenTimeout)
	defer stop()
	address := r.endpoint.ResolveReference(&url.URL{Path: "token"})
	response, err := r.do(ctx, address, r.key, http.Header{}, []byte("{}"))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var envelope struct {
		Grant struct {
			Token     string `json:"token"`
			ExpiresIn int64  `json:"expires_in"`
		} `json:"result"`
		Error *Refusal `json:"error"`
	}
	err = json.UnmarshalRead(io.LimitReader(response.Body, maxResponseSize), &envelope)
	if envelope.Error != nil {
		return "", envelope.Error
	}
	if err != nil || envelope.Grant.Token == "" {
		return "", fmt.Errorf("%s answered %s, which is not how bylaw answers", address.Redacted(), response.Status)
	}
	// Round drops the monotonic clock, which stops while a laptop sleeps.
	r.token, r.renewAt = envelope.Grant.Token, time.Now().Round(0).Add(time.Duration(envelope.Grant.ExpiresIn)*time.Second/2)
	return r.token, nil
}

func (r *Remote) expireToken(token string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.token == token {
		r.renewAt = time.Time{}
	}
}

// isUnauthenticated reports whether bylaw itself refused the token. An upstream tool
// may use the same words, but then the call has run, and has _meta or is a JSON-RPC error.
func isUnauthenticated(request *wire.Request, reply []byte) bool {
	if !bytes.Contains(reply, []byte(codeUnauthenticated)) {
		return false
	}
	var response struct {
		Result struct {
			Meta     map[string]any `json:"_meta"`
			Envelope struct {
				Error Refusal `json:"error"`
			} `json:"structuredContent"`
		} `json:"result"`
		Error wire.Error `json:"error"`
	}
	if json.Unmarshal(reply, &response) != nil || response.Result.Meta["audit_id"] != nil {
		return false
	}
	return response.Result.Envelope.Error.Code == codeUnauthenticated ||
		!request.Is(wire.CallTool) && strings.HasPrefix(response.Error.Message, codeUnauthenticated)
}
