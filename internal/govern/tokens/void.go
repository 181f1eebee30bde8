package tokens

import (
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

// voiding ends every token and session from before a time.
type voiding struct {
	// Before is in whole seconds, as a token's time of issue is.
	Before time.Time `json:"before"`
}

const voidingID = "00000000-0000-8000-8000-766f69640001"

var voidings = store.Table[voiding]{
	Kind: "token_voiding", Unlisted: true, Governing: true,
	Index: func(*voiding) store.Meta { return store.Meta{ID: voidingID} },
}

// VoidAll stages the end of every token, session and credential made so far.
func VoidAll(c *govern.Call) error {
	active, err := Credentials.All(c.Tx, store.Query{States: []string{Active}})
	for i := 0; err == nil && i < len(active); i++ {
		active[i].State, active[i].Voided = Revoked, true
		err = Credentials.Put(c.Tx, active[i])
	}
	if err != nil {
		return err
	}
	return voidings.Put(c.Tx, &voiding{Before: c.Now.Truncate(time.Second)})
}

func checkVoiding(tx *store.Tx, claims *Claims) error {
	void, err := voidings.Cached(tx, voidingID)
	if void != nil && (claims.IssuedAt == nil || claims.IssuedAt.Before(void.Before)) {
		return refuse("the token is void: its iat is not after the database was last restored")
	}
	return err
}
