package attest

import (
	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

const driftSeen, driftUnseen = "seen", "unseen"

// UnseenDrift returns the agents whose drift no member has marked as seen, the oldest first.
func UnseenDrift(c *govern.Call, limit int) (store.Page[authority.Agent], error) {
	page, err := driftHistories.List(c.Tx, store.Query{States: store.In(driftUnseen), OldestFirst: true, Limit: limit})
	return store.MapPage(page, func(h *driftHistory) *authority.Agent { return &h.Unseen }), err
}

// HasUnseenDrift reports whether UnseenDrift would list the agent.
func HasUnseenDrift(c *govern.Call, agent authority.Agent) (bool, error) {
	past, err := driftHistoryOf(c, agent)
	return past.Unseen == agent, err
}

// SeenOrder says that a member has seen an agent's drift. It frees nobody.
var SeenOrder = board.DefineOrder("seen", "/agents/{id}/seen", func(c *govern.Call, name string, _ govern.NoInput) (struct{}, error) {
	agent, err := Named(c, name)
	if err != nil {
		return struct{}{}, err
	}
	past, err := driftHistoryOf(c, agent)
	if err != nil {
		return struct{}{}, err
	}
	past.Unseen = authority.Agent{}
	c.About(PortalID(agent))
	return struct{}{}, driftHistories.Put(c.Tx, past)
})
