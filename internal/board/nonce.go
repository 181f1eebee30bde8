package board

import (
	"crypto/rand"
	"regexp"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
)

var anyNoncePrefix = regexp.MustCompile(`^gap-[0-9a-f]{8}\.`)

// NoncePrefix names the ledger's last gap. A restore forgets which nonces were
// spent, so a request whose nonce starts with this is good only until the next.
func NoncePrefix(c *govern.Call) (string, error) {
	last, err := lastGap(c)
	return "gap-" + canon.Hash([]byte(last.ID))[:8] + ".", err
}

// NewNonce returns a nonce that starts with the prefix.
func NewNonce(prefix string) string { return prefix + rand.Text() }

type usedNonce struct {
	ID        string    `json:"id"`
	ExpiresAt time.Time `json:"expires_at"`
}

// usedNonces are kept for good, as a clock that goes back revives a request that had expired.
var usedNonces = store.Table[usedNonce]{
	Kind: "nonce", Unlisted: true,
	Index: func(n *usedNonce) store.Meta { return store.Meta{ID: n.ID} },
}

// spendNonce makes a signed request good for one use, even if that use is then
// refused: the same request might succeed later, when its signer no longer wants it to.
func spendNonce(c *govern.Call, request authority.Request) error {
	if err := request.CheckForm(c.Now); err != nil {
		return govern.Refuse(govern.Invalid, "%v", err)
	}
	if prefix, err := NoncePrefix(c); err != nil {
		return err
	} else if anyNoncePrefix.MatchString(request.Nonce) && !strings.HasPrefix(request.Nonce, prefix) {
		return govern.Refuse(govern.Conflict, "this request was signed before the ledger lost records, so it may have been used").WithHint("Sign it again.")
	}
	c.Before(request.ExpiresAt)
	id := usedNonces.NamedID(c.Caller().URN(), request.Nonce)
	if used, err := usedNonces.Find(c.Tx, id); err != nil {
		return err
	} else if used != nil {
		return govern.Refuse(govern.Conflict, "this signed request has already been used").WithHint("Sign it again with a new nonce.")
	}
	if err := usedNonces.Put(c.Tx, &usedNonce{ID: id, ExpiresAt: request.ExpiresAt}); err != nil {
		return err
	}
	c.CommitEvenIfRefused()
	c.Prove(request)
	return nil
}
