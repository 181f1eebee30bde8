package attest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/tokens"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/money"
)

// What one quarantine keeps: this many calls, and this many bytes of each.
const (
	MaxCaptured      = 200
	maxCapturedBytes = 16 << 10
)

// CapturedCall is a call that a quarantine kept from having any effect.
type CapturedCall struct {
	ID string `json:"id"`
	// Quarantined is the short name of the caller, or of the ancestor whose quarantine stopped it.
	Quarantined string `json:"quarantined"`
	Caller      string `json:"caller"`
	Tool        string `json:"tool"`
	// Arguments is JSON without tokens, unless it was Cut. An agent wrote it: show it only as text.
	Arguments string    `json:"arguments"`
	Cut       bool      `json:"cut,omitzero"`
	At        time.Time `json:"at"`
	PurgeAt   time.Time `json:"purge_at"`
}

// Captured is for the board's eyes only. Its owner is Quarantined.
var Captured = store.Table[CapturedCall]{
	Kind: "captured_call",
	Index: func(c *CapturedCall) store.Meta {
		return store.Meta{ID: c.ID, Owner: c.Quarantined, PurgeAt: c.PurgeAt}
	},
}

var tokenText = regexp.MustCompile(`eyJ[\w-]+\.[\w.-]+|` + tokens.CredentialPrefix + `[\w-]+`)

func capture(c *govern.Call, line lineage, quarantined authority.Agent) error {
	stops := line[slices.IndexFunc(line, func(l link) bool { return l.Agent == quarantined })].Stops
	count := ledger.Add{Key: fmt.Sprintf("captured:%s:%d", quarantined, stops), Delta: money.FromInt(1), Max: new(money.FromInt(MaxCaptured))}
	if fits, err := c.Add(count); err != nil || !fits {
		return err
	}
	kept := c.Arguments[:min(len(c.Arguments), maxCapturedBytes)]
	return Captured.Insert(c.Tx, &CapturedCall{
		ID: store.NewID(), Quarantined: quarantined.String(), Caller: c.Caller().String(), Tool: c.Name,
		Arguments: tokenText.ReplaceAllLiteralString(strings.ToValidUTF8(string(kept), ""), "[token]"), Cut: len(kept) < len(c.Arguments),
		At: c.Now, PurgeAt: c.Now.Add(c.Policy.Attestation.KeepCaptured.Std()),
	})
}

// ListCaptured returns the newest calls that an agent's quarantines have captured.
func ListCaptured(c *govern.Call, name string) (store.Page[CapturedCall], error) {
	agent, err := Named(c, name)
	if err != nil {
		return store.Page[CapturedCall]{}, err
	}
	return Captured.List(c.Tx, store.Query{Owner: agent.String(), Limit: MaxCaptured})
}
