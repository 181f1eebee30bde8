package tokens

import (
	"context"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

// List returns every credential, for members and operators.
func List(tx *store.Tx) (page store.Page[Credential], err error) {
	page.Items, err = Credentials.All(tx, store.Query{})
	return page, err
}

// RevokeOrder returns the order by which any one member ends a credential, or all that have a name.
// To sign it, a client needs no engine.
func RevokeOrder(engine *govern.Engine) *board.Order {
	order := board.DefineOrder("revoke_credential", "/credentials/{id}/revoke", func(c *govern.Call, what string, _ govern.NoInput) (Revocation, error) {
		c.Record.EventType = "REVOCATION"
		return revokeCredentials(c, what)
	})
	order.Then = func(ctx context.Context, _ authority.Agent, what string) (any, error) {
		credentials, err := findCredentials(engine.Store().Begin(ctx), what)
		if err != nil {
			return nil, err
		}
		revocation := Revocation{Credentials: credentials}
		for _, credential := range credentials {
			revocation.origins = append(revocation.origins, credential.ID)
		}
		revocation.Proposals, err = board.WithdrawRevoked(ctx, engine, revocation.origins)
		return revocation, err
	}
	return order
}
